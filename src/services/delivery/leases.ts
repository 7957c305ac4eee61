import { hasEffect, type MessageRecord, unchanged } from '../../domain/message.js';
import { correctForClock, expireLease } from '../../domain/transitions.js';
import { chunks } from '../../store/lists.js';
import { readLeasesOutside } from '../../store/queue.js';
import { readRecords } from '../../store/records.js';
import type { Session } from '../../store/store.js';
import { CLOCK_SKEW } from '../../time.js';
import type { Needs } from '../core.js';
import { changeDespiteBlockedRows, saveChanges } from '../erp-table/write-back.js';

/** Returns messages whose worker never reported, and says how many. */
export async function returnExpiredLeases(
  core: Needs<'config' | 'store' | 'log' | 'wake'>,
  session: Session,
  now: number,
): Promise<number> {
  const { lease, retry } = core.config;
  const found = await readLeasesOutside(session, now - lease, now + CLOCK_SKEW);
  const returned: MessageRecord[] = [];
  for (const ids of chunks(
    found.map(({ id }) => id),
    core.store.messagesAtOnce,
  )) {
    const expired = await changeDespiteBlockedRows(core, async (batch, mayWriteBack) => {
      const leased = [...(await readRecords(batch, ids)).values()].filter(({ state }) => state === 'R');
      const hasExpired = ({ leasedAt }: MessageRecord): boolean => (leasedAt ?? 0) < now - lease;
      const changes = leased.map((record) =>
        hasExpired(record) ? expireLease(record, retry, now) : correctForClock(unchanged(record), Date.now()),
      );
      await saveChanges(batch, changes.filter(hasEffect), { mayWriteBack });
      return leased.filter(hasExpired);
    });
    returned.push(...expired);
  }
  if (returned.length)
    core.log.warn({ ids: returned.map(({ id }) => id) }, 'Leases expired; these messages may be repeated');
  for (const account of new Set(returned.map((record) => record.account))) core.wake(account);
  return returned.length;
}
