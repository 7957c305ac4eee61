import type { Account } from '../../config/accounts.js';
import type { AccountState } from '../../domain/account-state.js';
import type { Send } from '../../domain/blame.js';
import { rateGate } from '../../domain/limits.js';
import { amend, type Change, hasEffect, isWaiting, type MessageRecord, unchanged } from '../../domain/message.js';
import { isPending, recipientsOf, withKnown } from '../../domain/recipients.js';
import { takeLease } from '../../domain/transitions.js';
import type { Batch } from '../../store/batch.js';
import { readPartsToSend } from '../../store/parts.js';
import { readSendRows, type SendRow } from '../../store/send-rows.js';
import { measureStaged } from '../../store/staged.js';
import type { Session } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import { SECOND } from '../../time.js';
import { withExactText } from '../erp-table/exact-text.js';
import type { Circumstances } from '../erp-table/reconcile.js';
import { addressedTo, addressesOf } from '../erp-table/rows.js';
import { reconcileAll } from '../erp-table/sync.js';
import { asSeen } from '../erp-table/write-back.js';
import { mayBeSuppressed, readStops } from '../ledger/suppressions.js';

/** How long a row that the ERP has locked steps out of line. */
const POSTPONEMENT = SECOND;

/** A message under this worker's lease. */
export interface Claimed extends Send {
  row: SendRow;
  parts: PartRow[];
  /** For the rate windows; 0 if the account has none. */
  recipients: number;
  /** The last send got no answer, so another is risked only after a login has worked. */
  logsInFirst: boolean;
  /** Why an address must not get it. */
  whySuppressed?(address: string): string | undefined;
}

export interface Claims {
  claimed: Claimed[];
  /** The leases, and whatever else reading the rows has shown. */
  changes: Change[];
  /** Rows that were locked or gone, or whose attachments have not been taken up. */
  unreadable: number[];
  /** Some due rows turned out not to be sendable, so the next in line should be looked at. */
  passedOver: boolean;
  rateLimited: boolean;
}

export const noClaims = (): Claims => ({
  claimed: [],
  changes: [],
  unreadable: [],
  passedOver: false,
  rateLimited: false,
});

async function noteSuppressed(session: Session, claimed: Claimed[]): Promise<void> {
  const addresses = claimed.flatMap(({ row, parts }) => addressesOf(addressedTo(withExactText(row, parts).row)));
  const whyStopped = await readStops(session, addresses);
  for (const message of claimed) message.whySuppressed = (address) => whyStopped(address, message.record.list);
}

/** Leases messages in the order given, reading each row as it stands at this moment. */
export async function claim(
  batch: Batch,
  due: MessageRecord[],
  { account, state, lease }: { account: Account; state: AccountState; lease: string },
  circumstances: Circumstances,
): Promise<Claims> {
  const { now } = circumstances;
  const records = new Map(due.map((record) => [record.id, record]));
  const [rows, parts, mustCheck, staged] = await Promise.all([
    readSendRows(batch, [...records.keys()], 'whole'),
    readPartsToSend(
      batch,
      due.flatMap((record) => (record.parts ? record.id : [])),
    ),
    mayBeSuppressed(batch, due),
    measureStaged(
      batch,
      due.flatMap((record) => (record.origin ? [] : record.id)),
    ),
  ]);
  // Nothing waits beside a message of the API, unless a row that was written directly has taken its id.
  const replaced = due.filter(({ id, origin, kiedy }) => origin && rows.get(id)?.KIEDY !== kiedy).map(({ id }) => id);
  for (const { id } of [...staged, ...(await measureStaged(batch, replaced))]) rows.delete(id);
  const result = noClaims();
  for (const record of due.filter(({ id }) => !rows.has(id))) {
    result.changes.push(amend(unchanged(record), { dueAt: now + POSTPONEMENT }, now));
    result.unreadable.push(record.id);
    result.passedOver = true;
  }
  const admits = rateGate(state, account, now);
  const inOrder = due.flatMap(({ id }) => rows.get(id) ?? []);
  for (const { row, change } of await reconcileAll(batch, records, inOrder, circumstances)) {
    const { record } = change;
    const isStillDue =
      isWaiting(record.state) && record.dueAt <= now && record.account === records.get(record.id)?.account;
    const recipients = account.rate.length
      ? withKnown(addressedTo(row), recipientsOf(record)).filter(isPending).length
      : 0;
    // Nothing overtakes a message that waits for room, or one with many recipients would wait for ever.
    if (isStillDue) result.rateLimited ||= !admits(recipients, record.priority);
    else result.passedOver = true;
    if (!isStillDue || result.rateLimited) {
      if (hasEffect(change)) result.changes.push(change);
      continue;
    }
    const leased = takeLease(change, lease, now);
    result.changes.push(leased);
    result.claimed.push({
      record: leased.record,
      row,
      // A new row under an old id has a new record, without the parts that were read for the old one.
      parts: (record.parts && parts.get(record.id)) || [],
      recipients,
      isProbe: Boolean(state.fault),
      afterFailure: state.evidence.lastFailure,
      logsInFirst: Boolean(state.unanswered),
    });
  }
  if (mustCheck) await noteSuppressed(batch, result.claimed);
  batch.add({ kind: 'check rows', rows: result.claimed.map(({ row }) => asSeen(row)) });
  return result;
}
