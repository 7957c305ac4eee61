// Tells what a report says itself from the original that it quotes, whose words prove nothing.
import type { Attachment, Email } from 'postal-mime';
import { anyOf } from './patterns.js';

export interface Parts {
  /** The report's own words, for people. */
  notice: string;
  /** The fields of RFC 3464, if they come in a part of their own. */
  status: string;
  /** The original or its header, be it attached or pasted in. */
  returned: string;
  /** All the text, decoded, and then the body as it came: broken MIME hides the original's header from the parser. */
  whole: string;
}

const TRANSPORT_FIELD =
  /^[\s>|]{0,10}(received: ?(from|by|\(|$)|(return-path|x-received|dkim-signature|x-outbox-id|delivered-to):)/i;
const FROM_FIELD = /^\*?(from|od|von|寄件者|发件人) ?[:：]/i;
const ANY_FIELD = /^\*?[\p{L}-]{1,30} ?[:：]/u;
const COPY_BEGINS = anyOf(
  /^\W{0,80}((original|forwarded|unsent) (message|mail)|returned message)( (headers?|info|follows))?\W{0,80}$/,
  /^\W{0,80}(message (headers?|text) follows?|(wiadomość oryginalna|oryginalna wiadomość)|原始(郵件|邮件))[\s:：.|-]{0,80}$/,
  /^[ |]{0,10}-{2}.{0,80}(copy of|header of) (the|your) (original )?message/,
  /\b(wrote|pisze|napisał(a|\(a\))?):$|寫道[:：]$/,
);

function split(text: string): [own: string, copy: string] {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trimEnd());
  const found = lines.findIndex(
    (line, at) =>
      TRANSPORT_FIELD.test(line) ||
      COPY_BEGINS.test(line) ||
      (FROM_FIELD.test(line) && [lines[at - 1], lines[at + 1]].some((next) => ANY_FIELD.test(next ?? ''))),
  );
  const end = found < 0 ? lines.length : found;
  // ">>>" begins a command in an SMTP transcript; fewer begin a quotation.
  const own = lines.slice(0, end).filter((line) => !/^>{1,2}(?!>)/.test(line));
  return [own.join('\n'), lines.slice(end).join('\n')];
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', '#39': "'", '#43': '+', '#64': '@' };

/** The parser gives no text for a message that has only HTML. */
const withoutMarkup = (html: string): string =>
  html
    .replace(/<(style|title)\b[^<]*/gi, '')
    .replace(/<blockquote\b/gi, '\nOriginal message\n<p')
    .replace(/(<br ?\/?>)\r?\n/gi, '$1')
    .replace(/<\/?(?:br|p|div|tr|li|h\d)\b[^<>@]*>/gi, '\n')
    .replace(/<(?:\/?[a-z][\w:]{0,20}(?:\s[^<>]*|\/)?|![^<>]*)>/gi, ' ')
    .replace(/&(#?\w{1,8});/g, (_, name: string) => ENTITIES[name] ?? ' ')
    .replace(/^ +/gm, '');

export const bytesOf = ({ content }: Attachment): Buffer =>
  typeof content === 'string' ? Buffer.from(content) : Buffer.from(new Uint8Array(content));

export function partsOf(mail: Email, raw: Buffer): Parts {
  const textOf = (isWanted: (part: Attachment) => boolean): string =>
    mail.attachments
      .filter(isWanted)
      .map((part) => bytesOf(part).toString())
      .join('\n\n');
  const status = textOf(({ mimeType }) => mimeType.endsWith('delivery-status'));
  const attached = textOf(({ mimeType }) => /^(message|text)\/(rfc822|partial|global(-headers)?$)/.test(mimeType));
  // A malformed Content-Type turns the notice into a nameless attachment.
  const stray = textOf(({ mimeType, filename }) => mimeType.startsWith('text/plain') && !filename);
  const files = textOf(({ mimeType, filename }) => !!filename && /^text\/|^application\/octet-stream/.test(mimeType));
  const text = [stray, mail.text?.trim() || withoutMarkup(mail.html ?? '')].filter(Boolean).join('\n');
  const rawBody = raw.toString().replace(/^[\s\S]*?(\n\r?\n|$)/, '');
  // With a wrong boundary there are no parts at all.
  const body = text || (mail.attachments.length ? '' : rawBody);
  const [notice, pasted] = split(body);
  return {
    notice,
    status: split(status)[0],
    returned: [attached, pasted].join('\n\n').trim(),
    whole: [attached, body, status, files, rawBody.replace(/=\r?\n/g, '')].join('\n\n'),
  };
}
