// The ERP may edit `_send` at any time. These pure rules say what an edit means for a message's state.
import { crc32 } from 'node:zlib';
import type { Zone } from 'luxon';
import { accountCode } from '../../config/accounts.js';
import type { Config } from '../../config.js';
import type { Change } from '../../store/records.js';
import type { SendRow } from '../../store/send-rows.js';
import type { MessageRecord } from '../../store/tables.js';
import { quote } from '../../text.js';
import { fromDatabaseTime } from '../../time.js';
import { amend, cancel, giveUp, hold, newMessageId, newRecord, requeue, resend, unchanged } from './transitions.js';

export interface Circumstances {
  config: Pick<Config, 'accounts' | 'defaultAccount'>;
  /** The zone of KIEDY. */
  zone: Zone;
  now: number;
}

type Recognisable = Pick<SendRow, 'EMAIL' | 'SUBJECT' | 'MAIL_CONTENT'> & { REFNO: bigint | string };

/** A reference says whose mail it is, so its address may be corrected. Without one, another address is another message. */
export function fingerprintOf(row: Recognisable): number {
  const whose = String(row.REFNO) === '0' ? (row.EMAIL ?? '') : row.REFNO;
  return crc32(`${whose}|${row.SUBJECT}|${row.MAIL_CONTENT.slice(0, 200)}`);
}

/** After a TRUNCATE, ids start again. KIEDY alone does not tell: people also edit it to send a row anew. */
export const isSameRow = (record: MessageRecord, row: SendRow): boolean =>
  record.kiedy === row.KIEDY || record.fingerprint === fingerprintOf(row);

export const accountOf = (row: Pick<SendRow, 'KONTO_MAIL'>, config: Circumstances['config']): string =>
  accountCode(row.KONTO_MAIL ?? '') || config.defaultAccount.code;

export function messageIdFor(id: number, account: string, config: Circumstances['config']): string {
  const { address } = (config.accounts.get(account) ?? config.defaultAccount).from;
  return newMessageId(id, address.slice(address.lastIndexOf('@') + 1));
}

/** Leaves room to count on within an int. */
const attemptsOf = (row: SendRow): number => Math.min(row.REPEAT ?? 0, 2 ** 30);

/** The record of a row that was written directly. */
export function adopt(row: SendRow, { config, zone, now }: Circumstances): MessageRecord {
  const account = accountOf(row, config);
  const id = row.ID_SEND;
  const record = newRecord(
    { id, kiedy: row.KIEDY, fingerprint: fingerprintOf(row), account, messageId: messageIdFor(id, account, config) },
    now,
  );
  return { ...record, attempts: attemptsOf(row), sinceAt: Math.min(fromDatabaseTime(row.KIEDY, zone) ?? now, now) };
}

const BY_SQL = { actor: 'SQL' };

function followAch(change: Change, row: SendRow, { config, now }: Circumstances): Change {
  const { state, ach: before, owed, sentAt } = change.record;
  const ach = row.ACH;
  // Until what is owed has been written, the old value is no request.
  if (owed && ach === before) return change;
  const seen =
    ach === before ? change : amend(change, { ach, owed: owed && state === 'Y' && ach !== 'X' ? 1 : 0 }, now);
  const detail = `ACH was set to ${quote(ach)}`;
  if (seen.record.owed) return seen;
  if (ach === 'X')
    return state === 'Y' || state === 'X' ? seen : amend(cancel(seen, now, { ...BY_SQL, detail }), { owed: 0 }, now);
  if (ach === '1')
    return state === 'Y'
      ? seen
      : amend(seen, { state: 'Y', dueAt: now }, now, { event: 'marked_sent', ...BY_SQL, detail });
  if (ach !== '0') return state === 'H' ? seen : hold(seen, now, detail);
  if (state === 'Y' || (before !== '0' && sentAt !== null)) {
    return resend(seen, messageIdFor(row.ID_SEND, accountOf(row, config), config), now, { ...BY_SQL, detail });
  }
  if (state === 'X' || before !== '0') return requeue(seen, now, { ...BY_SQL, detail });
  return state === 'D' && row.REPEAT === 0 ? requeue(seen, now, { ...BY_SQL, detail: 'REPEAT was set to 0' }) : seen;
}

/** A waiting message goes by the row's account and count of attempts, and dies if it can no longer be sent. */
function checkWaiting(change: Change, row: SendRow, { config, now }: Circumstances): Change {
  const { record } = change;
  if (record.state !== 'N' && record.state !== 'F') return change;
  const account = accountOf(row, config);
  const attempts = record.owed ? record.attempts : attemptsOf(row);
  const current =
    account === record.account && attempts === record.attempts ? change : amend(change, { account, attempts }, now);
  if (!config.accounts.has(account)) return giveUp(current, `KONTO_MAIL: there is no account ${quote(account)}`, now);
  return record.expiresAt !== null && record.expiresAt <= now
    ? giveUp(current, 'It expired before it could be sent', now)
    : current;
}

/** Brings a record in line with its row. If nothing differs, the change holds the very record that was given. */
export function followRow(known: MessageRecord | undefined, row: SendRow, circumstances: Circumstances): Change {
  let change: Change;
  if (!known || !isSameRow(known, row)) {
    const record = adopt(row, circumstances);
    // A row that is first seen finished has no history to tell.
    if (row.ACH === '1' || row.ACH === 'X')
      return { record: { ...record, ach: row.ACH, state: row.ACH === '1' ? 'Y' : 'X' }, events: [], isNew: true };
    change = { record, events: [], isNew: true };
  } else if (known.state === 'R') return unchanged(known);
  else {
    // Both marks follow the row, so that an edit of its text and a later one of KIEDY do not add up to another row.
    const fingerprint = fingerprintOf(row);
    const isCurrent = known.kiedy === row.KIEDY && known.fingerprint === fingerprint && !known.archived;
    change = unchanged(isCurrent ? known : { ...known, kiedy: row.KIEDY, fingerprint, archived: 0 });
  }
  return followAch(change, row, circumstances);
}

export const reconcile = (known: MessageRecord | undefined, row: SendRow, circumstances: Circumstances): Change =>
  checkWaiting(followRow(known, row, circumstances), row, circumstances);

export function rowDeleted(record: MessageRecord, now: number): Change {
  const change =
    record.state === 'Y' || record.state === 'X'
      ? unchanged(record)
      : cancel(unchanged(record), now, { ...BY_SQL, detail: 'The row was deleted' });
  return amend(change, { owed: 0 }, now);
}

/** Someone else marked a waiting row as sent: the old sender may still be running. */
export const showsSecondSender = (before: MessageRecord | undefined, change: Change): boolean =>
  before !== undefined && 'NFH'.includes(before.state) && change.events.some(({ event }) => event === 'marked_sent');
