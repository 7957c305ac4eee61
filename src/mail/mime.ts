import { buffer } from 'node:stream/consumers';
import DKIM from 'nodemailer/lib/dkim';
import MailComposer, { type MailComposerOptions } from 'nodemailer/lib/mail-composer';
import { encodeWord, foldLines } from 'nodemailer/lib/mime-funcs';
import MimeNode, { type MimeNodeHeaderValue } from 'nodemailer/lib/mime-node';
import type { Address } from './addresses.js';
import { type Attachment, attachmentType } from './attachments.js';
import { encodedLength, writeBase64 } from './base64.js';
import type { DkimKey } from './transports/transport.js';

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

const PIECE_LENGTH = 64 * 1024;

/** A regular expression would keep a string for each of millions of short lines, and exhaust the heap. */
function body(text: string | undefined): Buffer | undefined {
  if (!text) return undefined;
  const pieces: Buffer[] = [];
  for (let from = 0, to = 0; from < text.length; from = to) {
    to = from + PIECE_LENGTH;
    // Neither a CRLF nor a character may be cut in two.
    if (/[\n\udc00-\udfff]/.test(text.charAt(to))) to++;
    pieces.push(Buffer.from(text.slice(from, to).replace(/\r\n?|\n/g, '\r\n')));
  }
  return pieces.length > 1 ? Buffer.concat(pieces) : pieces[0];
}

/** The mail as nodemailer takes it, less the headers that need no preparing. */
export function composerOptions(mail: Mail): MailComposerOptions {
  return {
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

const STAND_INS = { html: Buffer.from('html'), text: Buffer.from('text') };
const plainLayouts = new Map<string, Piece[]>();

/** What follows the Date header, with stand-ins for the bodies. Without attachments there are only three such layouts. */
function layoutOf(options: MailComposerOptions): Piece[] {
  const shape = options.attachments?.length ? undefined : `${Boolean(options.html)} ${Boolean(options.text)}`;
  const known = shape && plainLayouts.get(shape);
  if (known) return known;
  const bodies = { html: options.html && STAND_INS.html, text: options.text && STAND_INS.text };
  const [head, ...rest] = piecesOf(
    new MailComposer({ ...options, ...bodies, subject: undefined, messageId: '<0>' }).compile(),
  );
  const layout = [String(head).replace(/^(Message-ID|Date): .*\r\n/gm, ''), ...rest];
  if (typeof layout.at(-1) !== 'string') layout.push('\r\n');
  if (shape) plainLayouts.set(shape, layout);
  return layout;
}

const encoder = new MimeNode(false, { textEncoding: 'base64' });
const fromHeaders = new WeakMap<Address, string>();

/** RFC 5322 section 2.1.1. */
const LONGEST_LINE = 998;

/** Encoded words can be folded anywhere, where plain text needs a space. */
function inEncodedWords(name: string, value: MimeNodeHeaderValue): string {
  if (typeof value === 'string') return encodeWord(value, 'B', 52);
  const spell = ({ name: person, address }: Address): string =>
    `${person && encodeWord(person, 'B', 52)} <${encoder.encodeHeaderValue(name, address).replace(/^<|>$/g, '')}>`;
  return ([value].flat() as Address[]).map(spell).join(', ');
}

export function headerLine(name: string, value: MimeNodeHeaderValue): string {
  const encoded = encoder.encodeHeaderValue(name, value);
  const folded = foldLines(`${name}: ${encoded}`, 76);
  const fits = folded.length <= LONGEST_LINE || folded.split('\r\n').every((line) => line.length <= LONGEST_LINE);
  return encoded.trim() && `${fits ? folded : foldLines(`${name}: ${inEncodedWords(name, value)}`, 76)}\r\n`;
}

/** The headers up to Date, in nodemailer's order and by its encoder. An account's From is encoded once. */
function headOf({ headers = {}, from, to, cc, replyTo, messageId, date }: Mail, subject: string | undefined): string {
  if (!fromHeaders.has(from)) fromHeaders.set(from, headerLine('From', from));
  const addresses = (name: string, list: Address[]): string => (list.length ? headerLine(name, list) : '');
  return [
    ...Object.entries(headers).map(([name, value]) => headerLine(name, value)),
    fromHeaders.get(from),
    addresses('To', to),
    addresses('Cc', cc),
    addresses('Reply-To', replyTo),
    headerLine('Subject', subject),
    headerLine('Message-ID', messageId),
    headerLine('Date', date),
  ].join('');
}

/** The bytes that nodemailer's `build()` gives, without its stream pipeline or the work that all mail has in common. */
export function writeMime(mail: Mail): Buffer {
  const options = composerOptions(mail);
  const filled = (piece: Piece): Piece =>
    (piece === STAND_INS.html ? options.html : piece === STAND_INS.text ? options.text : piece) as Piece;
  const pieces = [headOf(mail, options.subject), ...layoutOf(options).map(filled)];
  const sizeOf = (piece: Piece): number =>
    typeof piece === 'string' ? Buffer.byteLength(piece) : encodedLength(piece.length);
  const message = Buffer.allocUnsafe(pieces.reduce((size, piece) => size + sizeOf(piece), 0));
  let at = 0;
  for (const piece of pieces)
    at = typeof piece === 'string' ? at + message.write(piece, at) : writeBase64(piece, message, at);
  return message;
}

/** What the headers of a message, or of one of its parts, take at most, besides the text in them. */
const OVERHEAD = { message: 700, part: 250 };

/** A little more than `writeMime` would give, found without writing it. */
export function estimateSize(bodies: (string | undefined)[], fileSizes: number[], headerText: string): number {
  const sizes = [...bodies.flatMap((text) => body(text)?.length ?? []), ...fileSizes];
  const headers = OVERHEAD.message + 2 * Buffer.byteLength(headerText);
  return sizes.reduce((total, size) => total + encodedLength(size) + OVERHEAD.part, headers);
}

export const signMime = (message: Buffer, key: DkimKey): Promise<Buffer> => buffer(new DKIM(key).sign(message));
