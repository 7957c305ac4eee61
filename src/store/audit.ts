import type { Batch, NewId } from './batch.js';
import { inLists } from './lists.js';
import type { Session } from './store.js';
import type { AuditRow } from './tables.js';

export type StoredAudit = AuditRow & { id: number };

export function insertAudit(batch: Batch, rows: AuditRow[]): void {
  batch.add({ kind: 'insert', table: 'outbox_audit', rows });
}

/** For work of several transactions, whose entry follows its progress. */
export const beginAudit = (batch: Batch, row: AuditRow): NewId =>
  batch.insertWithId((db) => db.insertInto('outbox_audit').values(row));

export function updateAudit(batch: Batch, id: number, newValue: string | null): void {
  batch.write((db) => db.updateTable('outbox_audit').set({ newValue }).where('id', '=', id));
}

/** Newest first. */
export function listAudit(
  { db }: Session,
  filter: Partial<Record<'actor' | 'action' | 'target', string>>,
  before: number,
  limit: number,
): Promise<StoredAudit[]> {
  return db
    .selectFrom('outbox_audit')
    .selectAll()
    .where((eb) => eb.and(filter))
    .where('id', '<', before)
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}

/** Returns how many. */
export async function trimAudit(batch: Batch, happenedBefore: number, limit: number): Promise<number> {
  const oldest = await batch.db
    .selectFrom('outbox_audit')
    .select(['id', 'happenedAt'])
    .orderBy('id')
    .limit(limit)
    .execute();
  const ids = oldest.flatMap(({ id, happenedAt }) => (happenedAt < happenedBefore ? id : []));
  for (const list of inLists(ids)) batch.write((db) => db.deleteFrom('outbox_audit').where('id', 'in', list));
  return ids.length;
}
