import { CLOCK_SKEW } from '../time.js';
import type { Batch } from './batch.js';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

/** What a process says of itself, so that any instance's health can speak for all. */
export interface WorkerReport {
  /** The accounts in its configuration. */
  accounts: string[];
  /** Background passes that keep throwing, and for how many milliseconds. */
  failing: { name: string; reason: string; duration: number }[];
  /** It is running jobs that BullMQ has left waiting. */
  isRescuing: boolean;
}

export type Worker = Omit<Tables['outbox_worker'], 'report'> & { report: WorkerReport };

export function removeWorker(batch: Batch, id: string): void {
  batch.write((db) => db.deleteFrom('outbox_worker').where('id', '=', id));
}

export function reportAlive(batch: Batch, worker: Worker): void {
  removeWorker(batch, worker.id);
  batch.write((db) => db.insertInto('outbox_worker').values({ ...worker, report: JSON.stringify(worker.report) }));
}

/** The processes that have reported within a time. A report from the future was made before the clock was set back. */
export async function readWorkers({ db }: Session, now: number, within: number): Promise<Worker[]> {
  const rows = await db
    .selectFrom('outbox_worker')
    .selectAll()
    .where('seenAt', '>', now - within)
    .execute();
  // After a slow request, `now` is old, and a fresh report must not be taken for one from the future.
  const latest = Math.max(now, Date.now()) + CLOCK_SKEW;
  return rows.flatMap(({ report, ...worker }) =>
    report && worker.seenAt <= latest ? [{ ...worker, report: JSON.parse(report) }] : [],
  );
}

export function trimWorkers(batch: Batch, seenBefore: number): void {
  batch.write((db) => db.deleteFrom('outbox_worker').where('seenAt', '<', seenBefore));
}
