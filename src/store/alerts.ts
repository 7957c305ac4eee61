import type { Selectable } from 'kysely';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type PendingAlert = Selectable<Tables['outbox_alert']>;

export async function insertAlert({ db }: Session, body: object, dueAt: number): Promise<PendingAlert> {
  const alert = { body: JSON.stringify(body), dueAt, failures: 0 };
  const { insertId } = await db.insertInto('outbox_alert').values(alert).executeTakeFirstOrThrow();
  return { ...alert, id: Number(insertId) };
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

export async function postponeAlert({ db }: Session, { id, dueAt, failures }: PendingAlert): Promise<void> {
  await db.updateTable('outbox_alert').set({ dueAt, failures }).where('id', '=', id).execute();
}

export async function deleteAlert({ db }: Session, id: number): Promise<void> {
  await db.deleteFrom('outbox_alert').where('id', '=', id).execute();
}
