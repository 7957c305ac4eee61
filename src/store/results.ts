import { sql } from 'kysely';
import type { Batch, NewId } from './batch.js';
import { inLists } from './lists.js';
import type { Session } from './store.js';
import type { ResultRow } from './tables.js';

export type Result = ResultRow & { id: number };

export function insertResult(
  batch: Batch,
  result: Omit<ResultRow, 'sendId' | 'alertId'>,
  sendId?: NewId,
  alertId?: NewId,
): void {
  const idOf = (id?: NewId) => sql<number | null>`${id ?? null}`;
  batch.write((db) =>
    db.insertInto('outbox_result').values({ ...result, sendId: idOf(sendId), alertId: idOf(alertId) }),
  );
}

/** Records whether the webhook post of a notice that has no mail arrived. */
export function setHandedOver(batch: Batch, alertId: number, arrived: boolean): void {
  batch.write((db) =>
    db
      .updateTable('outbox_result')
      .set({ notified: arrived ? 1 : 0 })
      .where('alertId', '=', alertId)
      .where('sendId', 'is', null),
  );
}

export function listResults({ db }: Session, code: string, before: number, limit: number): Promise<Result[]> {
  return db
    .selectFrom('outbox_result')
    .selectAll()
    .where('code', '=', code)
    .where('id', '<', before)
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}

/** The newest result of a rule that produced a notice. */
export function readLastNotice({ db }: Session, code: string): Promise<Result | undefined> {
  return db
    .selectFrom('outbox_result')
    .selectAll()
    .where('code', '=', code)
    .where((eb) => eb.or([eb('sendId', 'is not', null), eb('alertId', 'is not', null)]))
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();
}

/** Returns how many. */
export async function trimResults(batch: Batch, checkedBefore: number, limit: number): Promise<number> {
  const old = batch.db.selectFrom('outbox_result').select('id').where('checkedAt', '<', checkedBefore);
  const ids = (await old.orderBy('id').limit(limit).execute()).map(({ id }) => id);
  for (const list of inLists(ids)) batch.write((db) => db.deleteFrom('outbox_result').where('id', 'in', list));
  return ids.length;
}
