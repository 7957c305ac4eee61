import type { Batch } from './batch.js';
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

/** A batch that is written only if no other has changed a schedule, started a run or given a notice meanwhile. */
export type SchedulesBatch = Batch & { readonly guardsSchedules: true };

/** Call before reading whatever the change depends on. */
export async function guardSchedules(batch: Batch): Promise<SchedulesBatch> {
  const counter = batch.db.selectFrom('outbox_counter').select('value').where('name', '=', 'schedules');
  const { value } = await counter.executeTakeFirstOrThrow();
  batch.write(
    (db) =>
      db
        .updateTable('outbox_counter')
        .set({ value: value + 1 })
        .where('name', '=', 'schedules')
        .where('value', '=', value),
    1,
  );
  return Object.assign(batch, { guardsSchedules: true } as const);
}

export function deleteSchedule(batch: SchedulesBatch, kind: Kind, name: string): void {
  batch.write((db) => db.deleteFrom('outbox_schedule').where('kind', '=', kind).where('name', '=', name));
}

export function insertSchedule(batch: SchedulesBatch, row: ScheduleRow): void {
  batch.write((db) => db.insertInto('outbox_schedule').values(row));
}

export function updateSchedule(
  batch: SchedulesBatch,
  { kind, name }: ScheduleRow,
  values: Partial<Omit<ScheduleRow, 'kind' | 'name'>>,
): void {
  batch.write((db) => db.updateTable('outbox_schedule').set(values).where('kind', '=', kind).where('name', '=', name));
}
