import { buffer } from 'node:stream/consumers';
import DKIM from 'nodemailer/lib/dkim';
import MailComposer, { type MailComposerOptions } from 'nodemailer/lib/mail-composer';
import { detectMimeType, encodeWord } from 'nodemailer/lib/mime-funcs';
import type MimeNode from 'nodemailer/lib/mime-node';
import type { Address } from './addresses.js';
import type { DkimKey } from './transport.js';

export interface Attachment {
  filename: string;
  content: Buffer;
  contentType?: string | null;
  cid?: string | null;
}

export interface Mail {
  from: Address;
  to: Address[];
  cc: Address[];
  replyTo: Address[];
  subject: string;
  html?: string;
  text?: string;
  attachments: Attachment[];
  messageId: string;
  date: Date;
  headers?: Record<string, string>;
}

const body = (text: string | undefined): Buffer | undefined =>
  text ? Buffer.from(text.replace(/\r?\n/g, '\r\n')) : undefined;

/** MIME forbids base64 for these types, and any other encoding could change the file's bytes. */
function attachmentType({ contentType, filename }: Attachment): string {
  const type = contentType || detectMimeType(filename);
  return /^(message|multipart)\//i.test(type) ? 'application/octet-stream' : type;
}

export function composerOptions(mail: Mail): MailComposerOptions {
  return {
    ...mail,
    // A subject that looks like an encoded word would be decoded by the reader's program.
    subject: mail.subject.includes('=?') ? encodeWord(mail.subject, 'B', 52) : mail.subject,
    html: body(mail.html),
    text: body(mail.text) ?? (mail.html ? undefined : Buffer.from('\r\n')),
    attachments: mail.attachments.map((file) => ({
      ...file,
      contentType: attachmentType(file),
      cid: file.cid ?? undefined,
    })),
    textEncoding: 'base64',
    // Every part is base64, which cannot hold a boundary's dashes, so one boundary serves all mail.
    baseBoundary: 'outbox',
    disableFileAccess: true,
    disableUrlAccess: true,
  };
}

/** Text goes out as it is; bytes go out in base64. */
type Piece = string | Buffer;

function piecesOf(node: MimeNode): Piece[] {
  const head = `${node.buildHeaders()}\r\n\r\n`;
  if (!node.multipart) return [head, node.content as Buffer];
  const parts = node.childNodes.flatMap((child, index) => [
    `${index ? '\r\n' : ''}--${node.boundary}\r\n`,
    ...piecesOf(child),
  ]);
  return [head, ...parts, `\r\n--${node.boundary}--\r\n`];
}

const LINE = 76;
const BYTES_A_LINE = 57;
const BYTES_A_STEP = BYTES_A_LINE * 1024;

const encodedLength = (bytes: number): number =>
  Math.ceil(bytes / 3) * 4 + Math.max(Math.ceil(bytes / BYTES_A_LINE) - 1, 0) * 2;

/** Encodes in steps and folds in place, so that a large file is never held as a string. */
function writeBase64(content: Buffer, target: Buffer, start: number): number {
  let at = start;
  for (let from = 0; from < content.length; from += BYTES_A_STEP) {
    const step = Math.min(BYTES_A_STEP, content.length - from);
    if (from) at += target.write('\r\n', at, 'latin1');
    const length = target.write(content.toString('base64', from, from + step), at, 'latin1');
    for (let line = Math.ceil(length / LINE) - 1; line > 0; line--) {
      const to = at + line * (LINE + 2);
      target.copyWithin(to, at + line * LINE, at + Math.min((line + 1) * LINE, length));
      target[to - 2] = 13;
      target[to - 1] = 10;
    }
    at += encodedLength(step);
  }
  return at;
}

/** The bytes that nodemailer's `build()` gives, without its stream pipeline, which costs several times the rest. */
export function writeMime(mail: Mail): Buffer {
  const pieces = piecesOf(new MailComposer(composerOptions(mail)).compile());
  if (typeof pieces.at(-1) !== 'string') pieces.push('\r\n');
  const sizeOf = (piece: Piece): number =>
    typeof piece === 'string' ? Buffer.byteLength(piece) : encodedLength(piece.length);
  const message = Buffer.allocUnsafe(pieces.reduce((size, piece) => size + sizeOf(piece), 0));
  let at = 0;
  for (const piece of pieces)
    at = typeof piece === 'string' ? at + message.write(piece, at) : writeBase64(piece, message, at);
  return message;
}

export const signMime = (message: Buffer, key: DkimKey): Promise<Buffer> => buffer(new DKIM(key).sign(message));
