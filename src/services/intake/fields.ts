// Reads single fields of a request as people and programs really write them.
import { DateTime } from 'luxon';
import { invalid } from '../../errors.js';
import { readAddresses } from '../../mail/addresses.js';
import { COLUMN_LENGTHS } from '../../store/tables.js';
import { quote } from '../../text.js';

export type LimitedColumn = keyof typeof COLUMN_LENGTHS;

export function readReference(field: string, value: string | number | undefined): bigint {
  if (value === undefined) return 0n;
  const text = String(value).trim();
  // Long integers in JSON arrive here as text, so an unsafe number was written with an exponent and has lost digits.
  const exact = /^[+-]?\d{1,30}$/.test(text) && (typeof value === 'string' || Number.isSafeInteger(value));
  if (exact && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  throw invalid(field, `${quote(text)} is not a whole number within 64 bits`);
}

/** Trims a value for a column, since ERPs pad their codes. One that is too long is refused, never cut. */
export function readColumn(field: string, column: LimitedColumn, value: string | undefined): string | null {
  const text = value?.trim();
  if (!text) return null;
  const limit = COLUMN_LENGTHS[column];
  if (text.length > limit && (text.length > 2 * limit || [...text].length > limit)) {
    throw invalid(field, `is longer than the limit of ${limit} characters`);
  }
  return text;
}

/** The list as typed, for its column, once every piece of it is known to be an address. */
export function readAddressField(
  field: string,
  column: LimitedColumn,
  value: string | string[] | undefined,
): string | null {
  const typed = readColumn(
    field,
    column,
    Array.isArray(value) ? value.filter((piece) => piece.trim()).join('; ') : value,
  );
  if (!typed) return null;
  const { good, bad } = readAddresses(typed);
  if (bad.length)
    throw invalid(
      field,
      `${bad.slice(0, 10).map(quote).join(', ')} ${bad.length > 1 ? 'are not e-mail addresses' : 'is not an e-mail address'}`,
    );
  return good.length ? typed : null;
}

/** .NET writes a date with a time of day, which a date column has no use for. */
export function readDate(field: string, value: string | undefined): string | null {
  if (!value?.trim()) return null;
  const [, date] = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d\S*)?$/.exec(value.trim()) ?? [];
  if (date && date >= '0001' && DateTime.fromISO(date, { zone: 'utc' }).isValid) return date;
  throw invalid(field, `${quote(value)} is not a date such as 2027-03-01`);
}

/** Node's decoder passes over whatever it does not know, which would turn a path or a URL into a damaged file. */
export function readBase64(field: string, text: string): Buffer {
  const digits = /\s/.test(text) ? text.replace(/\s+/g, '') : text;
  const content = Buffer.from(digits, 'base64');
  const padding = digits.endsWith('==') ? 2 : digits.endsWith('=') ? 1 : 0;
  if (content.length === (digits.length / 4) * 3 - padding) return content;
  throw invalid(field, 'is not base64. Give the content of the file, not a path, a URL or a data: URI');
}
