// The ERP may edit `_send` at any time. These pure rules say what an edit means for a message.

import type { Zone } from 'luxon';
import { stateOf } from '../../domain/ach.js';
import { refsOf } from '../../domain/feed.js';
import { amend, type Change, isWaiting, type MessageRecord, newRecord, unchanged } from '../../domain/message.js';
import { domainOf, recipientsOf, withKnown } from '../../domain/recipients.js';
import { cancel, correctForClock, giveUp, hold, markSent, requeue, sendAgain } from '../../domain/transitions.js';
import type { SendRow } from '../../store/send-rows.js';
import { quote } from '../../text.js';
import { fromDatabaseTime } from '../../time.js';
import { identityOf, marksOf, NO_ROW } from './identity.js';
import {
  type AccountSettings,
  accountOf,
  addressedTo,
  addressesOf,
  attemptsOf,
  newMessageId,
  withAddressed,
} from './rows.js';

export interface Circumstances {
  config: AccountSettings;
  /** The zone of KIEDY. */
  zone: Zone;
  now: number;
  /** Accounts that the database has known. Their mail waits for a worker that has them. */
  knownAccounts?: { has(code: string): boolean };
  /** Rows that may be new under an old id, and have files or texts waiting beside them. */
  bringingContent?: Set<number>;
}

const BY_SQL = { actor: 'SQL' };
const UNCONFIRMED =
  'The row changed, and nothing shows that this is the same message. It may be a new row under an old id, and the attachments or send time of the earlier message may not be meant for it. If it is the same message, requeue it by its id. If not, cancel it and write it again';

/** The first change of a row that was written directly. */
export function adopt(row: SendRow, { config, zone, now }: Circumstances): Change {
  const id = row.ID_SEND;
  const account = accountOf(row, config);
  const recipients = addressedTo(row);
  const messageId = newMessageId(id, account, config);
  const record = newRecord(
    { id, kiedy: row.KIEDY, marks: marksOf(row), account, domain: domainOf(recipients), messageId, refs: refsOf(row) },
    now,
  );
  record.attempts = attemptsOf(row);
  record.sinceAt = Math.min(fromDatabaseTime(row.KIEDY, zone) ?? now, now);
  return { record, events: [], addresses: addressesOf(recipients) };
}

/** The marks follow the row, so that an edit of its text and a later one of KIEDY do not add up to another row. */
export function recognise(change: Change, row: SendRow, now: number): Change {
  const { record } = change;
  const marks = marksOf(row);
  const refs = refsOf(row);
  if (record.kiedy === row.KIEDY && record.marks === marks && record.refs === refs && !record.archived) return change;
  const addressed = addressedTo(row);
  const domain = domainOf(withKnown(addressed, recipientsOf(record)));
  return {
    ...amend(change, { kiedy: row.KIEDY, marks, refs, domain, archived: 0 }, now),
    addresses: addressesOf(addressed),
  };
}

function sendAnew(change: Change, row: SendRow, detail: string, { config, now }: Circumstances): Change {
  return sendAgain(change, newMessageId(row.ID_SEND, accountOf(row, config), config), now, { ...BY_SQL, detail });
}

/** Takes the record to the state that the row now shows. */
function followAch(change: Change, row: SendRow, circumstances: Circumstances): Change {
  const { now } = circumstances;
  const { record } = change;
  const shown = stateOf(row, record);
  const isEdited = row.ACH !== record.ach;
  // The ERP's edit replaces a result that is not yet written, unless that result is a copy that has left.
  const writeBackPending = record.writeBackPending && record.state === 'Y' && row.ACH !== 'X' ? 1 : 0;
  const seen = isEdited ? amend(change, { ach: row.ACH, writeBackPending }, now) : change;
  if (shown === record.state && !(isEdited && shown === 'N')) return seen;
  const detail = isEdited || record.state !== 'D' ? `ACH was set to ${quote(row.ACH)}` : 'REPEAT was set to 0';
  const cause = { ...BY_SQL, detail };
  if (shown === 'X') return amend(cancel(seen, now, cause), { writeBackPending: 0 }, now);
  if (shown === 'Y') return markSent(seen, now, cause);
  if (shown === 'H') return hold(seen, now, detail);
  const wasSent = record.state === 'Y' || (isEdited && record.sentAt !== null);
  return wasSent ? sendAnew(seen, row, detail, circumstances) : requeue(seen, now, cause);
}

/** A row that may be the old message or a new one is treated in the way that is safe for both. */
function followUnsure(change: Change, row: SendRow, circumstances: Circumstances): Change {
  const { now } = circumstances;
  const { enclosures, sendAt, state } = change.record;
  const unconfirmed = enclosures || (sendAt ?? 0) > now ? 1 : 0;
  // A result that is not yet written must not mark a new row as sent, and nobody may be skipped as already served.
  const doubted = amend(change, { unconfirmed, writeBackPending: 0 }, now);
  const followed = followAch(doubted, row, circumstances);
  const goesOn = isWaiting(state) && followed.record.state === state && followed.record.recipients !== null;
  return goesOn ? sendAnew(followed, row, 'The row was changed', circumstances) : followed;
}

/** The row was corrected to go again while it was on the wire, so the result of that send is not the row's any more. */
function dropOutdatedResult(known: MessageRecord, row: SendRow, now: number): Change {
  const isCorrected = known.kiedy !== row.KIEDY && known.marks !== marksOf(row);
  const isOutdated = isCorrected && known.writeBackPending && (known.state === 'Y' || known.state === 'D');
  return isOutdated ? amend(unchanged(known), { writeBackPending: 0 }, now) : unchanged(known);
}

/** Brings a record in line with its row. */
export function followRow(known: MessageRecord | undefined, row: SendRow, circumstances: Circumstances): Change {
  const { now, bringingContent } = circumstances;
  const identity = known && identityOf(known, row, bringingContent?.has(row.ID_SEND));
  if (!known || identity === 'other') {
    const adopted = { ...adopt(row, circumstances), replaces: known };
    // A row that is first seen finished has no history to tell.
    const state = stateOf(row, undefined);
    return state === 'Y' || state === 'X'
      ? amend(adopted, { ach: row.ACH, state }, now)
      : followAch(adopted, row, circumstances);
  }
  if (known.state === 'R') return unchanged(known);
  const recognised = recognise(correctForClock(dropOutdatedResult(known, row, now), now), row, now);
  const change = (identity === 'same' ? followAch : followUnsure)(recognised, row, circumstances);
  const mustBeHeld = change.record.unconfirmed && isWaiting(change.record.state);
  return mustBeHeld ? amend(hold(change, now, UNCONFIRMED), { lastError: UNCONFIRMED }, now) : change;
}

/** A waiting message goes by the row's account and count of attempts, and dies if it can no longer be sent. */
function checkWaiting(change: Change, row: SendRow, { config, knownAccounts, now }: Circumstances): Change {
  const { record } = change;
  if (!isWaiting(record.state)) return change;
  const account = accountOf(row, config);
  const attempts = record.writeBackPending ? record.attempts : attemptsOf(row);
  const current =
    account === record.account && attempts === record.attempts ? change : amend(change, { account, attempts }, now);
  if (!config.accounts.has(account) && !knownAccounts?.has(account))
    return giveUp(current, `KONTO_MAIL: there is no account ${quote(account)}`, now);
  const hasExpired = record.expiresAt !== null && record.expiresAt <= now;
  return hasExpired ? giveUp(current, 'It expired before it could be sent', now) : current;
}

export const reconcile = (known: MessageRecord | undefined, row: SendRow, circumstances: Circumstances): Change =>
  withAddressed(checkWaiting(followRow(known, row, circumstances), row, circumstances), row);

export function rowDeleted(record: MessageRecord, now: number): Change {
  const isOver = record.state === 'Y' || record.state === 'X';
  const change = isOver
    ? unchanged(record)
    : cancel(unchanged(record), now, { ...BY_SQL, detail: 'The row was deleted' });
  return amend(change, { writeBackPending: 0, marks: NO_ROW }, now);
}

/** Someone else marked a waiting row as sent: the old sender may still be running. */
export const showsSecondSender = ({ before, events }: Change): boolean =>
  before !== undefined &&
  (isWaiting(before.state) || before.state === 'H') &&
  events.some(({ event }) => event === 'marked_sent');
