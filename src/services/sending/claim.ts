import type { Account } from '../../config/accounts.js';
import { readDue, takeLease, type Wanted } from '../../store/queue.js';
import { type Change, saveChanges } from '../../store/records.js';
import { readSendRows } from '../../store/send-rows.js';
import type { Standing } from '../../store/standings.js';
import type { Transaction } from '../../store/store.js';
import { SECOND } from '../../time.js';
import { addressedTo, fatesOf, withKnown } from '../messages/fates.js';
import { reconcileAll } from '../messages/follow.js';
import type { Circumstances } from '../messages/reconcile.js';
import { unchanged } from '../messages/transitions.js';
import type { Claimed } from './deliver.js';
import { rateGate } from './limits.js';

/** How long a row that the ERP has locked steps out of line. */
const POSTPONEMENT = SECOND;

export interface ClaimOrder extends Wanted {
  account: Account;
  standing: Standing;
  lease: string;
  isProbe: boolean;
  untriedOnly?: boolean;
}

export interface Claim {
  claimed: Claimed[];
  /** Rows that were locked or gone. */
  unreadable: number[];
  /** Some due rows turned out not to be sendable, so the next in line should be looked at. */
  passedOver: boolean;
  rateLimited: boolean;
}

/** Leases the next due messages, reading each row as it stands at this moment. */
export async function claim(tx: Transaction, order: ClaimOrder, circumstances: Circumstances): Promise<Claim> {
  const { account, lease, now, isProbe } = order;
  const due = (await readDue(tx, order)).filter((record) => !order.untriedOnly || record.state === 'N');
  const rows = await readSendRows(
    tx,
    due.map((record) => record.id),
    'whole',
  );
  const unreadable = due.filter((record) => !rows.has(record.id));
  const changes: Change[] = unreadable.map((record) => unchanged({ ...record, dueAt: now + POSTPONEMENT }));
  const inOrder = due.flatMap((record) => rows.get(record.id) ?? []);
  const admits = rateGate(order.standing, account, now);
  const result: Claim = {
    claimed: [],
    unreadable: unreadable.map((record) => record.id),
    passedOver: unreadable.length > 0,
    rateLimited: false,
  };

  for (const { row, stored, change } of await reconcileAll(
    tx,
    inOrder,
    new Map(due.map((record) => [record.id, record])),
    circumstances,
  )) {
    const { record } = change;
    if (record !== stored) changes.push(change);
    if ((record.state !== 'N' && record.state !== 'F') || !order.accounts.includes(record.account)) {
      result.passedOver = true;
      continue;
    }
    const recipients = account.rate.length
      ? withKnown(addressedTo(row), fatesOf(record)).filter((fate) => fate.status === 'pending').length
      : 0;
    // Nothing overtakes a message that waits for room, or one with many recipients would wait for ever.
    result.rateLimited ||= !admits(recipients, record.priority);
    if (result.rateLimited) continue;
    result.claimed.push({
      row,
      isProbe,
      recipients,
      record: { ...record, state: 'R', lease, leasedAt: now, firstTriedAt: record.firstTriedAt ?? now },
    });
  }
  await saveChanges(tx, changes);
  await takeLease(
    tx,
    result.claimed.map(({ record }) => record.id),
    lease,
    now,
  );
  return result;
}
