// One message's row and parts without a person.

import type { Address } from '../../mail/addresses.js';
import { headerLine } from '../../mail/mime.js';
import { addressesOfField, fieldOf, joinRaw, type RawMail } from '../../mail/raw.js';
import { COLUMN_LENGTHS } from '../../store/tables.js';
import type { Texts } from '../erp-table/exact-text.js';
import { addressedTo } from '../erp-table/rows.js';
import type { Person } from './person.js';

const ADDRESS_COLUMNS = ['EMAIL', 'DW', 'UDW', 'REPLY_TO'] as const;
const ADDRESS_FIELDS = ['to', 'cc', 'reply-to', 'from', 'sender', 'disposition-notification-to'];

/** Then the message is about this person. */
export function isOnlyTo(person: Person, { EMAIL, DW, UDW }: Texts): boolean {
  const { isThere, others } = person.split(EMAIL?.trim() ? EMAIL : [DW, UDW].join(';'));
  return isThere && !others.good.length;
}

/** The header of a message that came by SMTP says who its To is. Its row may have blind recipients in EMAIL. */
export function isOnlyToInRaw(person: Person, { fields }: RawMail, row: Texts): boolean {
  const recipients = addressedTo(row);
  const to = addressesOfField(fields, 'to');
  return recipients.some(person.is) && (recipients.every(person.is) || (to.length > 0 && to.every(person.is)));
}

export const addressesInHeader = ({ fields }: RawMail): Address[] =>
  ADDRESS_FIELDS.flatMap((name) => addressesOfField(fields, name));

export function learnNames(person: Person, row: Texts): void {
  for (const column of ADDRESS_COLUMNS) for (const { name } of person.split(row[column]).own) person.learnName(name);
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

export function textsWithout(person: Person, row: Texts, content: (text: string) => string): Texts {
  const [EMAIL = null, DW = null, UDW = null, REPLY_TO] = ADDRESS_COLUMNS.map((column) =>
    columnWithout(person, column, row[column]),
  );

  return {
    EMAIL,
    DW,
    UDW,
    REPLY_TO: REPLY_TO ?? '',
    SUBJECT: content(row.SUBJECT),
    MAIL_CONTENT: content(row.MAIL_CONTENT),
  };
}

/** Only the lists of addresses change, so that a signature holds. */
export function rawWithout(person: Person, { fields, body }: RawMail): Buffer {
  const kept = fields.flatMap((field) => {
    const all = ADDRESS_FIELDS.includes(field.name) ? addressesOfField([field], field.name) : [];
    if (!all.some(person.is)) return field;
    const others = all.filter((one) => !person.is(one));
    return others.length ? fieldOf(headerLine(field.text.slice(0, field.name.length), others)) : [];
  });
  return joinRaw({ fields: kept, body });
}
