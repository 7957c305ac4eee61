import type { Selectable } from 'kysely';
import type { Batch, NewId } from './batch.js';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type PendingAlert = Selectable<Tables['outbox_alert']>;

export function insertAlert(batch: Batch, body: object, dueAt: number): NewId {
  return batch.insertWithId((db) =>
    db.insertInto('outbox_alert').values({ body: JSON.stringify(body), dueAt, failures: 0 }),
  );
}

export function readAlert({ db }: Session, id: number): Promise<PendingAlert | undefined> {
  return db.selectFrom('outbox_alert').selectAll().where('id', '=', id).executeTakeFirst();
}

export function readOldestAlerts({ db }: Session): Promise<PendingAlert[]> {
  return db.selectFrom('outbox_alert').selectAll().orderBy('id').limit(500).execute();
}

export async function countFailingAlerts({ db }: Session): Promise<number> {
  return (
    await db
      .selectFrom('outbox_alert')
      .select(({ fn }) => fn.countAll<number>().as('total'))
      .where('failures', '>', 0)
      .executeTakeFirstOrThrow()
  ).total;
}

/** Of several processes that reserve the same alert, all but one meet a conflict. */
export function reserveAlert(batch: Batch, { id, dueAt }: PendingAlert, until: number): void {
  batch.write(
    (db) => db.updateTable('outbox_alert').set({ dueAt: until }).where('id', '=', id).where('dueAt', '=', dueAt),
    1,
  );
}

export function postponeAlert(batch: Batch, { id, dueAt, failures }: PendingAlert): void {
  batch.write((db) => db.updateTable('outbox_alert').set({ dueAt, failures }).where('id', '=', id));
}

export function deleteAlert(batch: Batch, id: number): void {
  batch.write((db) => db.deleteFrom('outbox_alert').where('id', '=', id));
}
