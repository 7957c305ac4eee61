// A finished message. Only whole header fields are ever added or removed, so that a signature over its content holds.

import { isUtf8 } from 'node:buffer';
import PostalMime, { decodeWords } from 'postal-mime';
import { isAscii } from '../text.js';
import { type Address, readAddresses } from './addresses.js';
import { type Attachment, bareCid } from './attachments.js';
import { headerLine } from './mime.js';

export interface Field {
  /** In lower case. */
  name: string;
  /** The whole field with its line end, one character for each byte. */
  text: string;
}

export interface RawMail {
  fields: Field[];
  /** From the empty line on. */
  body: Buffer;
  /** The lines that were meant as header, but come after one that is no field. */
  stranded?: string;
}

export const MAX_HEADER_SIZE = 256 * 1024;
const USUAL_FIELD = /^(from|to|cc|(resent-)?bcc|subject|date|message-id|mime-version|content-type|x-outbox-.*)$/;
const CRLF = Buffer.from('\r\n');

const [CR, LF] = [13, 10];

/** SMTP cannot carry a line that ends in CR or LF alone. Left until the send, one could hide a header field from the checks. */
export function withCrlf(given: Buffer): Buffer {
  // Windows makes CR CR LF of a CRLF that is written in text mode.
  const bytes = given.includes('\r\r\n')
    ? Buffer.from(given.toString('latin1').replaceAll('\r\r\n', '\r\n'), 'latin1')
    : given;
  const isBare = (at: number): boolean =>
    bytes[at] === LF ? bytes[at - 1] !== CR : bytes[at] === CR && bytes[at + 1] !== LF;
  let bare = 0;
  for (const end of [CR, LF])
    for (let at = bytes.indexOf(end); at >= 0; at = bytes.indexOf(end, at + 1)) if (isBare(at)) bare++;
  if (!bare) return bytes;
  const result = Buffer.allocUnsafe(bytes.length + bare);
  for (let from = 0, to = 0; from < bytes.length; from++) {
    if (isBare(from)) result[to++] = CR;
    result[to++] = isBare(from) ? LF : (bytes[from] ?? 0);
  }
  return result;
}

/** A message that was read from a file may begin with a byte-order mark, or with the first line of a mailbox. */
export function withoutFileMarks(bytes: Buffer): Buffer {
  const [marks = ''] =
    /^(\xef\xbb\xbf)?(From \S+ +[A-Z][a-z]{2} [A-Z][a-z]{2} .*\r\n)?/.exec(bytes.toString('latin1', 0, 500)) ?? [];
  return bytes.subarray(marks.length);
}

/** The header ends at the first line that is no field. Simple devices send no header, or no empty line after it. */
export function splitRaw(bytes: Buffer): RawMail {
  const blankLine = bytes.indexOf('\r\n\r\n');
  const head = bytes.toString('latin1', 0, Math.min(blankLine < 0 ? bytes.length : blankLine + 2, 2 * MAX_HEADER_SIZE));
  const found = [...head.matchAll(/([!-9;-~]+)[ \t]*:[^\n]*\n(?:[ \t][^\n]*\n)*/gy)].map(([text, name = '']) => ({
    name: name.toLowerCase(),
    text,
  }));
  // "ALARM: boiler 3" is text, although it has the form of a field.
  const fields = blankLine >= 0 || found.some(({ name }) => USUAL_FIELD.test(name)) ? found : [];
  const rest = bytes.subarray(headerSize(fields));
  if (rest.subarray(0, 2).equals(CRLF)) return { fields, body: rest };
  return { fields, body: Buffer.concat([CRLF, rest]), stranded: head.slice(headerSize(fields)) };
}

export const headerSize = (fields: Field[]): number => fields.reduce((size, { text }) => size + text.length, 0);

export const joinRaw = ({ fields, body }: RawMail): Buffer =>
  Buffer.concat([Buffer.from(fields.map(({ text }) => text).join(''), 'latin1'), body]);

/** `line` has its line end already. */
export const fieldOf = (line: string): Field => ({
  name: line.slice(0, line.indexOf(':')).toLowerCase(),
  text: Buffer.from(line).toString('latin1'),
});

const bytesAfterName = ({ text }: Field): string => text.slice(text.indexOf(':') + 1);

/** The values of the fields with this name, each on one line. Encoded words are left as they are. */
export const valuesOf = (fields: Field[], name: string): string[] =>
  fields.flatMap((field) =>
    field.name === name ? Buffer.from(bytesAfterName(field), 'latin1').toString().replaceAll('\r\n', '').trim() : [],
  );

export const addressesOfField = (fields: Field[], name: string): Address[] =>
  valuesOf(fields, name).flatMap((value) =>
    readAddresses(value).good.map(({ name: person, address }) => ({ name: decodeWords(person), address })),
  );

/** Nothing, unless From is exactly one address. */
export function authorOf(fields: Field[]): Address | undefined {
  const [value, second] = valuesOf(fields, 'from');
  const { good, bad } = readAddresses(value);
  return second === undefined && good.length === 1 && !bad.length ? good[0] : undefined;
}

/** The sender's name, in its own bytes, whatever their charset. It is quoted unless it plainly cannot be read as an address. */
function nameIn(from: Field | undefined): string {
  const value = from ? bytesAfterName(from).replaceAll('\r\n', '').slice(0, 600) : '';
  const [, phrase = '', comment = ''] = /^([^<]*)<|\(([^()]*)\)/.exec(value) ?? [];
  const name = (phrase || comment).replace(/^[ \t]+|[ \t]+$/g, '');
  // In Big5, the second byte of a character may be a backslash or a bracket.
  const isSafe = /^(([\x80-\xff][[\\\]]|[^()<>[\]:;@\\,"])*|"([^"\\]|\\.)*")$/.test(name);
  return isSafe ? name.replace(/^""$/, '') : `"${name.replace(/["\\]/g, '')}"`;
}

const mailboxField = (header: string, name: string, { address }: Address): Field => ({
  name: header.toLowerCase(),
  text: `${header}: ${name && `${name} `}<${Buffer.from(address).toString('latin1')}>\r\n`,
});

/** The fields with the account's address under the sender's name. Replies still go to the sender. */
export function underAddress(fields: Field[], account: Address): Field[] {
  const name = nameIn(fields.find((field) => field.name === 'from'));
  const replyTo = valuesOf(fields, 'reply-to').some(Boolean) ? undefined : authorOf(fields);
  const dropped = replyTo ? ['from', 'sender', 'reply-to'] : ['from', 'sender'];
  return [
    name ? mailboxField('From', name, account) : fieldOf(headerLine('From', account)),
    ...(replyTo ? [mailboxField('Reply-To', name, replyTo)] : []),
    ...fields.filter((field) => !dropped.includes(field.name)),
  ];
}

export interface RawContent {
  subject: string;
  html?: string;
  text?: string;
  attachments: Attachment[];
}

const storable = (text: string | undefined): string | undefined => text?.replaceAll('\0', '').toWellFormed();

/** Old programs write the subject in the charset of the body, and do not say so. */
function subjectInBodysCharset(bytes: Buffer, subject: string): string | undefined {
  if (isAscii(subject)) return undefined;
  const field = splitRaw(bytes).fields.find(({ name }) => name === 'subject');
  const value = Buffer.from(field ? bytesAfterName(field).replaceAll('\r\n', '') : '', 'latin1');
  const [, charset] = isUtf8(value)
    ? []
    : (/charset="?([\w-]+)/i.exec(bytes.toString('latin1', 0, MAX_HEADER_SIZE)) ?? []);
  return charset && !/^(utf-?8|us-ascii)$/i.test(charset)
    ? decodeWords(`=?${charset}?B?${value.toString('base64')}?=`).trim()
    : undefined;
}

/** What a person would see. A message that cannot be parsed is still sent, and shows as empty. */
export async function readRaw(bytes: Buffer): Promise<RawContent> {
  const mail = await PostalMime.parse(bytes).catch(() => undefined);
  return {
    subject: storable(subjectInBodysCharset(bytes, mail?.subject ?? '') ?? mail?.subject) ?? '',
    html: storable(mail?.html),
    text: storable(mail?.text),
    attachments: (mail?.attachments ?? []).map(({ filename, content, mimeType, contentId }) => ({
      filename: filename ?? '',
      content: Buffer.from(content as ArrayBuffer),
      contentType: mimeType,
      cid: contentId && bareCid(contentId),
    })),
  };
}
