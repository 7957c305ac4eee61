// After a TRUNCATE, ids start again. So a row that differs from its record is either the same message, edited, or a new
// one under an old id. The first must keep its attachments, and the second must never get them.
import { crc32 } from 'node:zlib';
import type { MessageRecord } from '../../domain/message.js';
import type { SendRow } from '../../store/send-rows.js';

type Recognisable = Pick<SendRow, 'EMAIL' | 'DW' | 'UDW' | 'SUBJECT' | 'MAIL_CONTENT' | 'PRX' | 'FIRMA'> & {
  REFNO: bigint | string;
  REFNO_GROUP: bigint | string;
};

export type Identity = 'same' | 'other' | 'unsure';

/** The marks of a record whose row was seen to be deleted. */
export const NO_ROW = 'deleted';

/** Checksums of a row's reference, addresses, subject and the start of its body. */
export function marksOf(row: Recognisable): string {
  const { REFNO, REFNO_GROUP, PRX, FIRMA, EMAIL, DW, UDW, SUBJECT, MAIL_CONTENT } = row;
  const joined = (...values: (string | bigint | null)[]): string =>
    values.map((value) => String(value ?? '').trimEnd()).join('|');
  const texts = [joined(REFNO, REFNO_GROUP, PRX, FIRMA), joined(EMAIL, DW, UDW), SUBJECT, MAIL_CONTENT.slice(0, 200)];
  return texts.map((text) => crc32(text).toString(36)).join(':');
}

type Known = Pick<MessageRecord, 'kiedy' | 'marks' | 'archived' | 'attempts'> &
  Partial<Pick<MessageRecord, 'format' | 'origin'>>;

/** A KIEDY that was written as a date, or to the minute, is shared by many rows. */
const isRounded = (kiedy: string): boolean => /:00(\.0+)?$/.test(kiedy);

/** A new row has made no attempts, while an edit usually leaves REPEAT as it was. */
function attemptsIn({ attempts }: Known, row: SendRow): 'none made' | 'kept' | 'lost' {
  if (!attempts) return 'none made';
  return row.REPEAT === attempts ? 'kept' : 'lost';
}

/** Whether the row is the record's, without a look at what waits beside it. */
export function isVouchedByKiedy(record: Known, row: SendRow): boolean {
  const { kiedy, marks } = record;
  if (!kiedy || kiedy !== row.KIEDY) return false;
  return !isRounded(kiedy) || !marks || (marks === marksOf(row) && attemptsIn(record, row) !== 'lost');
}

/** `same` and `other` each need evidence, because either mistake sends the wrong files. docs/sql-server.md has this as a table. */
function compareMarks(record: Known, row: SendRow): Identity {
  const before = record.marks.split(':');
  const [sameReference, sameAddresses, sameSubject, sameBody] = marksOf(row)
    .split(':')
    .map((mark, place) => mark === before[place]);
  const sameText = sameSubject && sameBody;
  const sameKiedy = Boolean(row.KIEDY) && row.KIEDY === record.kiedy;
  const attempts = attemptsIn(record, row);
  if (sameKiedy && sameReference && sameAddresses && (sameText || attempts !== 'lost')) return 'same';
  if (record.archived || record.marks === NO_ROW) return 'other';
  if (!record.marks) return 'unsure';

  const sameDocument = sameReference && row.REFNO !== '0';
  // Mail that came by SMTP is sent as it came, so a new row's text would not go at all.
  const isRaw = record.format === 'raw';
  // People also edit KIEDY, to send a row again.
  if (sameReference && sameAddresses && sameText)
    return attempts !== 'lost' || (sameDocument && !isRaw) ? 'same' : 'unsure';
  // A reference says whose mail it is, so either its address or its text may be corrected.
  if (attempts === 'kept') return sameDocument && (sameText || (sameAddresses && !isRaw)) ? 'same' : 'unsure';
  if (sameKiedy || sameDocument || (sameAddresses && sameText)) return 'unsure';
  // Mail that has not been tried is more often edited than truncated.
  if (attempts === 'none made') return sameAddresses || sameSubject || sameBody ? 'unsure' : 'other';
  return sameReference && (sameAddresses || sameBody) ? 'unsure' : 'other';
}

/** With `bringsContent`, files or texts wait beside the row, as they do beside a row that has just been written. */
export function identityOf(record: Known, row: SendRow, bringsContent = false): Identity {
  if (isVouchedByKiedy(record, row)) return 'same';
  const identity = compareMarks(record, row);
  if (!bringsContent || identity === 'other') return identity;
  const attempts = attemptsIn(record, row);
  // Nothing is written beside a message of the API.
  return attempts === 'lost' || (attempts === 'none made' && record.origin) ? 'other' : 'unsure';
}
