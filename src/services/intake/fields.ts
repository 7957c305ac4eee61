// Reads single fields of a request as people and programs really write them.
import { DateTime } from 'luxon';
import { invalid, Problem } from '../../errors.js';
import { distinct, readAddresses } from '../../mail/addresses.js';
import { COLUMN_LENGTHS, type NewSendRow } from '../../store/tables.js';
import { quote } from '../../text.js';
import type { NewMessage } from './message.js';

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
  const items = [value ?? []].flat().filter((item) => item.trim());
  const typed = readColumn(field, column, items.join('; '));
  if (!typed) return null;
  const lists = items.map(readAddresses);
  const bad = lists.flatMap((list) => list.bad);
  if (bad.length) {
    const verdict = bad.length > 1 ? 'are not e-mail addresses' : 'is not an e-mail address';
    throw invalid(field, `${bad.slice(0, 10).map(quote).join(', ')} ${verdict}`);
  }
  const good = distinct(lists.flatMap((list) => list.good));
  // The column holds the items as one text, in which a quotation mark could reach into the next item.
  if (items.length > 1 && readAddresses(typed).good.length !== good.length)
    throw invalid(
      field,
      `${quote(items.find((item) => item.includes('"')) ?? typed)} has a quotation mark that is not closed`,
    );
  return good.length ? typed : null;
}

export const ADDRESS_COLUMNS = { to: 'EMAIL', cc: 'DW', bcc: 'UDW', replyTo: 'REPLY_TO' } as const;
type AddressColumns = Pick<NewSendRow, (typeof ADDRESS_COLUMNS)[keyof typeof ADDRESS_COLUMNS]>;

/** With a problem, each column holds what was typed, if that fits: a list that was cut could end in a stranger's address. */
export function readAddressColumns(message: NewMessage): { addresses: AddressColumns; problem?: Problem } {
  let problem: Problem | undefined;
  const read = (field: keyof typeof ADDRESS_COLUMNS): string | null => {
    const column = ADDRESS_COLUMNS[field];
    try {
      return readAddressField(field, column, message[field]);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      problem ??= error;
      const typed = [message[field]].flat().join('; ').trim();
      return Buffer.byteLength(typed) <= COLUMN_LENGTHS[column] ? typed : null;
    }
  };
  const addresses = { EMAIL: read('to'), DW: read('cc'), UDW: read('bcc'), REPLY_TO: read('replyTo') ?? '' };
  if (!addresses.EMAIL && !addresses.DW && !addresses.UDW)
    problem ??= invalid('to', 'at least one recipient is required, in to, cc or bcc');
  return { addresses, problem };
}

/** .NET writes a date with a time of day, which a date column has no use for. */
export function readDate(field: string, value: string | undefined): string | null {
  if (!value?.trim()) return null;
  const [, date] = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d\S*)?$/.exec(value.trim()) ?? [];
  if (date && date >= '0001' && DateTime.fromISO(date, { zone: 'utc' }).isValid) return date;
  throw invalid(field, `${quote(value)} is not a date such as 2027-03-01`);
}
