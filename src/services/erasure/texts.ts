// One message's row and parts without a person.

import type { Address } from '../../mail/addresses.js';
import { headerLine } from '../../mail/mime.js';
import { addressesOfField, fieldOf, joinRaw, splitRaw, valuesOf } from '../../mail/raw.js';
import { COLUMN_LENGTHS } from '../../store/tables.js';
import type { Texts } from '../erp-table/exact-text.js';
import type { Person } from './person.js';

const ADDRESS_COLUMNS = ['EMAIL', 'DW', 'UDW', 'REPLY_TO'] as const;
const ADDRESS_FIELDS = ['to', 'cc', 'reply-to', 'from', 'sender', 'disposition-notification-to'];

/** Then the message is about this person. */
export function isOnlyTo(person: Person, { EMAIL, DW, UDW }: Texts): boolean {
  const { isThere, others } = person.split(EMAIL?.trim() ? EMAIL : [DW, UDW].join(';'));
  return isThere && !others.good.length;
}

export function learnNames(person: Person, row: Texts): void {
  for (const column of ADDRESS_COLUMNS) for (const { name } of person.split(row[column]).own) person.learnName(name);
}

export function learnNamesInRaw(person: Person, bytes: Buffer): void {
  const { fields } = splitRaw(bytes);
  for (const { name } of ADDRESS_FIELDS.flatMap((field) => addressesOfField(fields, field)).filter(person.is))
    person.learnName(name);
}

function columnWithout(person: Person, column: (typeof ADDRESS_COLUMNS)[number], typed: string | null): string | null {
  const { isThere, others } = person.split(typed);
  if (!isThere) return typed;
  // What is no address comes last, where an open quotation mark can take nobody with it.
  const joined = (spell: (address: Address) => string): string => [...others.good.map(spell), ...others.bad].join('; ');
  const named = joined(({ name, address }) =>
    name && !person.isIn(name) ? `"${name.replace(/["\\]/g, '\\$&')}" <${address}>` : address,
  );
  return Buffer.byteLength(named) <= COLUMN_LENGTHS[column] ? named : joined(({ address }) => address);
}

export function textsWithout(person: Person, row: Texts, dropsContent: boolean): Texts {
  const [EMAIL = null, DW = null, UDW = null, REPLY_TO] = ADDRESS_COLUMNS.map((column) =>
    columnWithout(person, column, row[column]),
  );
  const [SUBJECT, MAIL_CONTENT] = dropsContent ? ['', ''] : [person.scrub(row.SUBJECT), person.scrub(row.MAIL_CONTENT)];
  return { EMAIL, DW, UDW, REPLY_TO: REPLY_TO ?? '', SUBJECT, MAIL_CONTENT };
}

/** Its header is written anew where it names the person. In its body, only an address that is not encoded can be found. */
export function rawWithout(person: Person, bytes: Buffer): Buffer {
  const { fields, body } = splitRaw(bytes);

  const kept = fields.flatMap((field) => {
    const [value = ''] = valuesOf([field], field.name);
    if (!person.isIn(value)) return field;
    const others = ADDRESS_FIELDS.includes(field.name)
      ? addressesOfField([field], field.name).filter((one) => !person.is(one))
      : [];
    return others.length ? fieldOf(headerLine(field.text.slice(0, field.name.length), others)) : [];
  });
  return joinRaw({ fields: kept, body: Buffer.from(person.withoutAddress(body.toString('latin1')), 'latin1') });
}
