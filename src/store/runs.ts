import type { Batch, NewId } from './batch.js';
import { inLists } from './lists.js';
import type { Session } from './store.js';
import type { RunRow } from './tables.js';

export type Run = RunRow & { id: number };

export const insertRun = (batch: Batch, run: RunRow): NewId =>
  batch.insertWithId((db) => db.insertInto('outbox_run').values(run));

/** It is a conflict if the run has ended, or ended anew, since it was read. */
export function endRun(batch: Batch, { id, endedAt }: Run, end: Pick<RunRow, 'endedAt' | 'status' | 'error'>): void {
  batch.write(
    (db) =>
      db
        .updateTable('outbox_run')
        .set(end)
        .where('id', '=', id)
        .where('endedAt', endedAt === null ? 'is' : '=', endedAt),
    1,
  );
}

export function readRun({ db }: Session, id: number): Promise<Run | undefined> {
  return db.selectFrom('outbox_run').selectAll().where('id', '=', id).executeTakeFirst();
}

export interface RunFilter {
  method?: string;
  source?: string;
  status?: 'OK' | 'NG';
}

export function listRuns(
  { db }: Session,
  { method, source, status }: RunFilter,
  before: number,
  limit: number,
): Promise<Run[]> {
  return db
    .selectFrom('outbox_run')
    .selectAll()
    .where((eb) => eb.and({ method, source, status }))
    .where('id', '<', before)
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}

/** The service's own runs that have not ended. */
export function readOwnOpenRuns({ db }: Session): Promise<Run[]> {
  return db.selectFrom('outbox_run').selectAll().where('endedAt', 'is', null).where('worker', 'is not', null).execute();
}

export function readLastRun({ db }: Session, method: string, status?: 'OK'): Promise<Run | undefined> {
  return db
    .selectFrom('outbox_run')
    .selectAll()
    .where((eb) => eb.and({ method, status }))
    .orderBy('startedAt', 'desc')
    .limit(1)
    .executeTakeFirst();
}

/** Deletes a few old runs, by default only the service's own OK ones. Each job keeps its last OK run and all after it. Returns how many. */
export async function trimRuns(
  batch: Batch,
  endedBefore: number,
  limit: number,
  { ofAnyKind = false } = {},
): Promise<number> {
  const old = await batch.db
    .selectFrom('outbox_run as r')
    .select('r.id')
    .where('r.endedAt', '<', endedBefore)
    .$if(!ofAnyKind, (runs) => runs.where('r.status', '=', 'OK').where('r.worker', 'is not', null))
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom('outbox_run as later')
          .select('later.id')
          .whereRef('later.method', '=', 'r.method')
          .whereRef('later.startedAt', '>', 'r.startedAt')
          .where('later.status', '=', 'OK'),
      ),
    )
    .orderBy('r.endedAt')
    .limit(limit)
    .execute();
  for (const list of inLists(old.map(({ id }) => id)))
    batch.write((db) => db.deleteFrom('outbox_run').where('id', 'in', list));
  return old.length;
}
