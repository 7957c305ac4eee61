import { setTimeout as sleep } from 'node:timers/promises';
import { amend, unchanged } from '../../domain/message.js';
import { invalid } from '../../errors.js';
import { deleteArchived, idsOlderThan, moveToArchive, nextId, purgeBodies } from '../../store/archive.js';
import type { Batch } from '../../store/batch.js';
import { deleteParts } from '../../store/parts.js';
import { readRecords } from '../../store/records.js';
import { trimRuns } from '../../store/runs.js';
import { scanRange } from '../../store/scan.js';
import { readSendRows } from '../../store/send-rows.js';
import type { TaskParams, TaskResult } from '../../store/store.js';
import { DAY, toDatabaseTime } from '../../time.js';
import type { Needs } from '../core.js';
import { deleteUnusedFiles } from '../ledger/content.js';
import { applyChanges, forgetMessages } from '../ledger/ledger.js';
import { isArchivable } from './conditions.js';
import { identityOf } from './identity.js';

export function readArchiveParams({ olderThanDays, purgeAfterDays, deleteAfterDays, ...rest }: TaskParams): {
  olderThanDays: number;
  purgeAfterDays?: number;
  deleteAfterDays?: number;
} {
  const [unknown] = Object.keys(rest);
  if (unknown)
    throw invalid(`params.${unknown}`, 'is unknown; archive takes olderThanDays, purgeAfterDays and deleteAfterDays');
  const days = (name: string, value: unknown): number => {
    if (typeof value === 'number' && value >= 0 && value <= 36_500) return value;
    throw invalid(`params.${name}`, 'must be a number of days, from 0 to 36500');
  };
  const params = {
    olderThanDays: days('olderThanDays', olderThanDays),
    purgeAfterDays: purgeAfterDays == null ? undefined : days('purgeAfterDays', purgeAfterDays),
    deleteAfterDays: deleteAfterDays == null ? undefined : days('deleteAfterDays', deleteAfterDays),
  };
  for (const name of ['purgeAfterDays', 'deleteAfterDays'] as const)
    if ((params[name] ?? Infinity) < params.olderThanDays)
      throw invalid(`params.${name}`, 'counts from KIEDY too, so it must not be below olderThanDays');
  return params;
}

async function archiveRange(batch: Batch, before: string, from: number, to: number): Promise<number> {
  const ids = await scanRange(batch, isArchivable(batch.syntax, 's', before), from - 1, to);
  const records = await readRecords(batch, ids);
  const rows = [...(await readSendRows(batch, ids, 'start')).values()];
  if (!rows.length) return 0;
  moveToArchive(
    batch,
    rows.map((row) => row.ID_SEND),
    isArchivable(batch.syntax, '_send', before),
  );
  const known = rows.flatMap((row) => {
    const record = records.get(row.ID_SEND);
    return record ? { record, kiedy: row.KIEDY, isOwn: identityOf(record, row) !== 'other' } : [];
  });
  forgetMessages(
    batch,
    known.flatMap(({ record, isOwn }) => (isOwn ? [] : record)),
  );
  // The archive finds its record by KIEDY, which may have been edited since it was last noted.
  await applyChanges(
    batch,
    known.flatMap(({ record, kiedy, isOwn }) =>
      isOwn ? amend(unchanged(record), { kiedy, archived: 1 }, Date.now()) : [],
    ),
  );
  return rows.length;
}

async function purgeRange(batch: Batch, before: string, from: number, to: number): Promise<number> {
  const { count, ids } = await purgeBodies(batch, before, from, to);
  deleteParts(batch, ids, ['attachment', 'raw', 'alternative', 'MAIL_CONTENT']);
  return count;
}

async function deleteRange(batch: Batch, before: string, from: number, to: number): Promise<number> {
  const { count, ids } = await deleteArchived(batch, before, from, to);
  forgetMessages(
    batch,
    [...(await readRecords(batch, ids)).values()].filter(({ archived }) => archived),
  );
  return count;
}

/** Each step commits by itself, so an interruption keeps what was done. */
export async function runArchive(
  { config, store }: Needs<'config' | 'store'>,
  params: TaskParams,
  signal: AbortSignal,
  now: number,
): Promise<TaskResult> {
  const { olderThanDays, purgeAfterDays, deleteAfterDays } = readArchiveParams(params);
  const zone = await store.zone(config.timezone);
  const walk = async (table: '_send' | 'outbox_archive', days: number, work: typeof archiveRange): Promise<number> => {
    const before = toDatabaseTime(now - days * DAY, zone);
    const { lowest, highest } = await idsOlderThan(store.internal, table, before, { unpurged: work === purgeRange });
    let count = 0;
    for (
      let next = lowest ?? undefined;
      next !== undefined && next <= (highest ?? 0);
      next = await nextId(store.internal, table, next + store.messagesAtOnce)
    ) {
      const from = next;
      signal.throwIfAborted();
      count += await store.change((batch) => work(batch, before, from, from + store.messagesAtOnce - 1));
      await sleep(2); // Lets other processes write.
    }
    return count;
  };

  const archived = await walk('_send', olderThanDays, archiveRange);
  const deleted = deleteAfterDays === undefined ? 0 : await walk('outbox_archive', deleteAfterDays, deleteRange);
  if (deleteAfterDays !== undefined)
    while (await store.change((batch) => trimRuns(batch, now - deleteAfterDays * DAY, 500, { ofAnyKind: true })))
      signal.throwIfAborted();
  const purged = purgeAfterDays === undefined ? 0 : await walk('outbox_archive', purgeAfterDays, purgeRange);
  await deleteUnusedFiles(store, signal);
  return {
    columns: ['archived', 'purged', 'deleted'],
    rows: archived || purged || deleted ? [[archived, purged, deleted]] : [],
  };
}
