import type { Session } from './store.js';
import type { ResultRow } from './tables.js';

export type Result = ResultRow & { id: number };

export async function insertResult({ db }: Session, result: ResultRow): Promise<number> {
  return Number((await db.insertInto('outbox_result').values(result).executeTakeFirstOrThrow()).insertId);
}

/** Records whether the webhook post of a notice that has no mail arrived. */
export async function setHandedOver({ db }: Session, alertId: number, arrived: boolean): Promise<void> {
  await db
    .updateTable('outbox_result')
    .set({ notified: arrived ? 1 : 0 })
    .where('alertId', '=', alertId)
    .where('sendId', 'is', null)
    .execute();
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

export async function trimResults({ db }: Session, checkedBefore: number, limit: number): Promise<number> {
  const old = db
    .selectFrom('outbox_result')
    .select('id')
    .where('checkedAt', '<', checkedBefore)
    .orderBy('id')
    .limit(limit);
  return Number((await db.deleteFrom('outbox_result').where('id', 'in', old).executeTakeFirstOrThrow()).numDeletedRows);
}
