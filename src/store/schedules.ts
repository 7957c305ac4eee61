import type { Session } from './store.js';
import type { ScheduleRow } from './tables.js';

type Kind = ScheduleRow['kind'];

export function readSchedules({ db }: Session, kind?: Kind): Promise<ScheduleRow[]> {
  const rows = db.selectFrom('outbox_schedule').selectAll().orderBy('name');
  return (kind ? rows.where('kind', '=', kind) : rows).execute();
}

export function readSchedule({ db }: Session, kind: Kind, name: string): Promise<ScheduleRow | undefined> {
  return db
    .selectFrom('outbox_schedule')
    .selectAll()
    .where('kind', '=', kind)
    .where('name', '=', name)
    .executeTakeFirst();
}

export async function deleteSchedule({ db }: Session, kind: Kind, name: string): Promise<boolean> {
  return (
    (await db.deleteFrom('outbox_schedule').where('kind', '=', kind).where('name', '=', name).executeTakeFirstOrThrow())
      .numDeletedRows > 0
  );
}

export async function saveSchedule({ db }: Session, row: ScheduleRow): Promise<void> {
  const { kind, name, ...values } = row;
  const { numUpdatedRows } = await db
    .updateTable('outbox_schedule')
    .set(values)
    .where('kind', '=', kind)
    .where('name', '=', name)
    .executeTakeFirstOrThrow();
  if (!numUpdatedRows) await db.insertInto('outbox_schedule').values(row).execute();
}

export async function disableSchedules({ db }: Session): Promise<number> {
  return Number(
    (await db.updateTable('outbox_schedule').set({ enabled: 0 }).where('enabled', '=', 1).executeTakeFirstOrThrow())
      .numUpdatedRows,
  );
}
