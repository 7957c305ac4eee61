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

/** Whether KIEDY alone shows that the row is the record's. */
export const isVouchedByKiedy = ({ kiedy, marks }: Known, row: SendRow): boolean =>
  Boolean(kiedy) && kiedy === row.KIEDY && (!isRounded(kiedy) || !marks || marks === marksOf(row));

function compareMarks(record: Known, row: SendRow): Identity {
  const before = record.marks.split(':');
  const [sameReference, sameAddresses, sameSubject, sameBody] = marksOf(row)
    .split(':')
    .map((mark, place) => mark === before[place]);
  const sameText = sameSubject && sameBody;
  const sameKiedy = Boolean(row.KIEDY) && row.KIEDY === record.kiedy;
  if (sameKiedy && sameReference && (sameAddresses || row.REFNO !== '0')) return 'same';
  if (record.archived || record.marks === NO_ROW) return 'other';
  // People also edit KIEDY, to send a row again.
  if (sameKiedy || !record.marks) return 'unsure';
  // A new row has made no attempts, while an edit usually leaves REPEAT as it was.
  const keptItsAttempts = record.attempts > 0 && row.REPEAT === record.attempts;
  if (!sameReference) return (sameAddresses && sameText) || keptItsAttempts ? 'unsure' : 'other';
  // Mail that came by SMTP is sent as it came, so a new row's text would not go at all.
  if (record.format === 'raw' && !sameText && row.REFNO !== '0') return 'unsure';
  // A reference says whose mail it is, so either its address or its text may be corrected.
  if (row.REFNO !== '0') return sameAddresses || sameText ? 'same' : 'unsure';
  if (sameAddresses && sameText) return 'same';
  return sameAddresses || sameBody || keptItsAttempts ? 'unsure' : 'other';
}

/** With `bringsContent`, files or texts wait beside the row, as they do beside a row that has just been written. */
export function identityOf(record: Known, row: SendRow, bringsContent = false): Identity {
  if (isVouchedByKiedy(record, row)) return 'same';
  const identity = compareMarks(record, row);
  if (!bringsContent || identity === 'other') return identity;
  // Nothing is written beside a message of the API, and an edit does not usually take back the attempts.
  return record.origin || (record.attempts > 0 && row.REPEAT !== record.attempts) ? 'other' : 'unsure';
}
