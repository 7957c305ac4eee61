// Changes that HTML needs before mail programs show it as its author saw it.
import { detectExtension } from 'nodemailer/lib/mime-funcs';
import { sha256 } from '../text.js';
import type { Attachment } from './attachments.js';

const DECLARATION = /<(?:meta|\?xml)\s[^<>]*>/gi;
const DATA_IMAGE =
  /((?:\b(?:src|background)\s{0,9}=\s{0,9}|url\()["']?)data:(image\/[\w.+-]+)[\w;=.-]{0,100};base64,([a-z\d+/=\s]+)(?=["')>])/gi;

/** Bodies go out in UTF-8, and some programs believe the tag rather than the header. */
const declaringUtf8 = (html: string): string =>
  html.replace(DECLARATION, (tag) => tag.replace(/\b((?:charset|encoding) ?= ?["']?)[\w:-]+/i, '$1utf-8'));

/** Gmail and Outlook do not show `data:` images, so each becomes an inline part. */
export function fitForMail(given: string): { html: string; images: Attachment[] } {
  const images = new Map<string, Attachment>();
  const html = declaringUtf8(given).replace(DATA_IMAGE, (_, before: string, contentType: string, base64: string) => {
    const content = Buffer.from(base64, 'base64');
    const name = `image-${sha256(content).slice(0, 16)}`;
    const cid = `${name}@outbox`;
    images.set(cid, { filename: `${name}.${detectExtension(contentType)}`, content, contentType, cid });
    return `${before}cid:${cid}`;
  });
  return { html, images: [...images.values()] };
}
