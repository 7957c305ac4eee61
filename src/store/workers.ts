import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type Worker = Tables['outbox_worker'];

export async function reportAlive({ db }: Session, worker: Worker): Promise<void> {
  const { numUpdatedRows } = await db
    .updateTable('outbox_worker')
    .set({ seenAt: worker.seenAt })
    .where('id', '=', worker.id)
    .executeTakeFirstOrThrow();
  if (!numUpdatedRows) await db.insertInto('outbox_worker').values(worker).execute();
}

export function readWorkers({ db }: Session, seenAfter: number): Promise<Worker[]> {
  return db.selectFrom('outbox_worker').selectAll().where('seenAt', '>', seenAfter).execute();
}

export async function removeWorker({ db }: Session, id: string): Promise<void> {
  await db.deleteFrom('outbox_worker').where('id', '=', id).execute();
}

export async function trimWorkers({ db }: Session, seenBefore: number): Promise<void> {
  await db.deleteFrom('outbox_worker').where('seenAt', '<', seenBefore).execute();
}
