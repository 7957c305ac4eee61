import { TextDecoder } from '@exodus/bytes/encoding.js';
import Big from 'big.js';
import { invalid, Problem, reasonOf } from './errors.js';

const MAX_DEPTH = 32;
/** Three bytes of JSON can become sixty of memory, so the size of a request does not bound what it builds. */
const MAX_VALUES = 2_000_000;
function decode(bytes: Buffer, contentType = ''): string {
  const [, charset = 'utf-8'] = /charset="(.+)"/.exec(contentType) ?? [];
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch (error) {
    const cause =
      error instanceof RangeError
        ? `the charset ${charset} is not known`
        : `holds bytes that are not ${charset}; declare its charset in Content-Type`;
    throw invalid('body', cause);
  }
}

/** A whole number, or an amount so large that its fraction would suffer. */
const losesDigits = (number: string): boolean =>
  /^-?[1-9]\d+$/.test(number)
    ? !Number.isSafeInteger(Number(number))
    : /^-?[1-9]\d{11,}\.\d+$/.test(number) && !Big(number).eq(Number.isFinite(Number(number)) ? Number(number) : 0);

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end + 1;
  }
  return text.length;
}

/**
 * Puts quotes around numbers that a double cannot hold, which JSON.parse would round, and refuses what is too
 * deep or too many before it is built. Strings are stepped over whole, so an attachment costs next to nothing.
 */
function protect(text: string): string {
  // Outside strings, t, f and n occur once each in true, false and null.
  const token = /["[\]{}tfn]|-?\d[\d.eE+-]*/g;
  let result = '';
  let copied = 0;
  let depth = 0;
  let values = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === '}' || found === ']') {
      // JSON.parse refuses the text at this place.
      if (--depth < 0) break;
    } else if (++values > MAX_VALUES)
      throw new Problem(413, 'The request holds more than the limit of 2,000,000 names and values; split it');
    else if (found === '"') token.lastIndex = endOfString(text, match.index);
    else if (found === '{' || found === '[') {
      if (++depth > MAX_DEPTH) throw invalid('body', `is nested deeper than the limit of ${MAX_DEPTH} levels`);
    } else if (found.length > 15 && losesDigits(found)) {
      result += `${text.slice(copied, match.index)}"${found}"`;
      copied = token.lastIndex;
    }
  }
  return copied ? result + text.slice(copied) : text;
}

/** Neither can be stored or sent as it is, and JSON can spell both only as escapes. */
const isBroken = (text: string): boolean => text.includes('\0') || !text.isWellFormed();

function refuseBrokenText(name: string, value: unknown): unknown {
  // A template can print the names in its data too.
  if (isBroken(name)) throw invalid('body', 'a name holds a NUL or half of a surrogate pair');
  if (typeof value === 'string' && isBroken(value)) throw invalid(name, 'holds a NUL or half of a surrogate pair');
  return value;
}

export function parseJson(bytes: Buffer, contentType: string | undefined): unknown {
  const text = protect(decode(bytes, contentType));
  if (!text.trim()) return undefined;
  try {
    return JSON.parse(text, /\\u(0000|d[89a-f])/i.test(text) ? refuseBrokenText : undefined);
  } catch (error) {
    throw error instanceof Problem ? error : invalid('body', `is not valid JSON: ${reasonOf(error)}`);
  }
}
