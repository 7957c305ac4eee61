import { setTimeout as sleep } from 'node:timers/promises';
import { invalid } from '../../errors.js';
import { idsOlderThan, moveToArchive, nextId, purgeBodies } from '../../store/archive.js';
import { deleteParts, deleteUnusedBlobs } from '../../store/parts.js';
import type { TaskParams, TaskResult, Work } from '../../store/store.js';
import { DAY, toDatabaseTime } from '../../time.js';
import type { Core } from '../core.js';

/** Ids a transaction. Small, since each one holds the lock that sending needs. */
const STEP = 200;

export function readArchiveParams({ olderThanDays, purgeAfterDays, ...rest }: TaskParams): {
  olderThanDays: number;
  purgeAfterDays?: number;
} {
  const [unknown] = Object.keys(rest);
  if (unknown) throw invalid(`params.${unknown}`, 'is unknown; archive takes olderThanDays and purgeAfterDays');
  const days = (name: string, value: unknown): number => {
    if (typeof value === 'number' && value >= 0 && value <= 36_500) return value;
    throw invalid(`params.${name}`, 'must be a number of days, from 0 to 36500');
  };
  const params = {
    olderThanDays: days('olderThanDays', olderThanDays),
    purgeAfterDays: purgeAfterDays == null ? undefined : days('purgeAfterDays', purgeAfterDays),
  };
  if ((params.purgeAfterDays ?? Infinity) < params.olderThanDays)
    throw invalid('params.purgeAfterDays', 'counts from KIEDY too, so it must not be below olderThanDays');
  return params;
}

/** Each step commits by itself, so an interruption keeps what was done. */
export async function runArchive(
  { config, store }: Core,
  params: TaskParams,
  signal: AbortSignal,
  now: number,
): Promise<TaskResult> {
  const { olderThanDays, purgeAfterDays } = readArchiveParams(params);
  const zone = await store.zone(config.timezone);
  const step = async <T>(work: Work<T>): Promise<T> => {
    signal.throwIfAborted();
    const result = await store.locked(work);
    await sleep(2); // Lets other processes take the lock.
    return result;
  };
  const walk = async (
    table: '_send' | 'outbox_archive',
    days: number,
    work: (before: string, from: number, to: number) => Work<number>,
  ): Promise<number> => {
    const before = toDatabaseTime(now - days * DAY, zone);
    const { lowest, highest } = await idsOlderThan(store.own, table, before);
    let count = 0;
    for (
      let from = lowest ?? undefined;
      from !== undefined && from <= (highest ?? 0);
      from = await nextId(store.own, table, from + STEP)
    ) {
      count += await step(work(before, from, from + STEP - 1));
    }
    return count;
  };

  const archived = await walk(
    '_send',
    olderThanDays,
    (before, from, to) => (tx) => moveToArchive(tx, before, from, to),
  );
  let purged = 0;
  if (purgeAfterDays !== undefined) {
    purged = await walk('outbox_archive', purgeAfterDays, (before, from, to) => async (tx) => {
      const result = await purgeBodies(tx, before, from, to);
      await deleteParts(tx, result.ids, ['attachment', 'alternative', 'MAIL_CONTENT']);
      return result.purged;
    });
  }
  for (let after: string | undefined = ''; after !== undefined; ) {
    const from: string = after;
    after = (await step((tx) => deleteUnusedBlobs(tx, from, 20))).at(-1);
  }
  return { columns: ['archived', 'purged'], rows: archived || purged ? [[archived, purged]] : [] };
}
