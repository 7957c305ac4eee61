// Attachments as a request gives them.

import { isUtf8 } from 'node:buffer';
import { invalid } from '../../errors.js';
import { attachmentType } from '../../mail/attachments.js';
import { quote } from '../../text.js';
import { attachmentFile, type NewFile } from '../ledger/content.js';

export interface NewAttachment {
  filename: string;
  content: string;
  contentType?: string;
  cid?: string;
}

/** A JPEG begins with /9j/ in base64, and an MP3 or UTF-16 text with //. No common format begins like a folder. */
const PATH = /^\/(?!9j\/)[A-Za-z][\w-]{1,20}(\/[\w-]{1,100})+$/;
/** Base64 of this length with hex digits alone does not happen by chance. A run of zero bytes gives only A. */
const HEX = /^(0x[\da-f]{8,}|(?=.*\d)[\da-f]{32,})$/i;
/** What programs and people write where there is no file. */
const PLACEHOLDER = /^(null|none|true|false|brak|blob|test|todo)$/i;
/** A word, a number, or a word and then a number. Base64 changes between them, and between cases, at random. */
const WORD = /^([A-Z]*|[A-Z]?[a-z]+)\d*$/;

/** Node's decoder passes over whatever it does not know, which would turn a path or a URL into a damaged file. */
function readBase64(field: string, text: string): Buffer {
  const digits = /\s/.test(text) ? text.replace(/\s+/g, '') : text;
  if (HEX.test(digits.slice(0, 1000)))
    throw invalid(field, 'is hex, not base64. In SQL Server, FOR JSON and FOR XML ... BINARY BASE64 give base64');
  const content = Buffer.from(digits, 'base64');
  const padding = digits.endsWith('==') ? 2 : digits.endsWith('=') ? 1 : 0;
  const length = digits.length - padding;
  const isWhole = length % 4 !== 1 && content.length === Math.floor((length * 3) / 4);
  // Without padding to go by, the last digit must be one that an encoder writes.
  const endsRightly = padding ? digits.length % 4 === 0 : endsAsEncoded(digits, content);
  if (isWhole && endsRightly && !(digits.length < 500 && PATH.test(digits))) return content;
  throw invalid(field, 'is not base64. Give the content of the file, not a path, a URL or a data: URI');
}

function endsAsEncoded(digits: string, content: Buffer): boolean {
  const rest = content.length % 3;
  return !rest || content.toString('base64url', content.length - rest).at(-1) === digits.at(-1);
}

/** Whether the digits are words or a document's number, which happen to be base64 of a few meaningless bytes. */
function isTypedText(given: NewAttachment, content: Buffer): boolean {
  if (content.length > 75) return false;
  const text = given.content.trim();
  // AAA is a run of zero bytes, which is common in real files.
  if (text.includes('AAA') || !text.split(/[\s/_-]+/).every((word) => WORD.test(word))) return false;
  if (isUtf8(content) && !/[^\P{Cc}\t\r\n]/u.test(content.toString())) return false;
  if (content.length >= 9 || PLACEHOLDER.test(text)) return true;
  // So few bytes look like a word by chance. They may be a file of text or raw data, but no PDF or picture.
  return !/^(text\/|application\/octet-stream)/i.test(attachmentType({ ...given, content }));
}

export function decodeAttachment(given: NewAttachment, index: number): NewFile {
  const field = `attachments[${index}]`;
  const content = readBase64(`${field}.content`, given.content);
  if (isTypedText(given, content))
    throw invalid(`${field}.content`, `${quote(given.content)} is not base64 of a file. Give the content of the file`);
  return attachmentFile(field, { ...given, content });
}
