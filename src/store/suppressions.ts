import type { Batch } from './batch.js';
import { inLists, readInLists } from './lists.js';
import type { Session } from './store.js';
import type { SuppressionRow } from './tables.js';

export type StoredSuppression = SuppressionRow & { id: number };

export function readSuppressions({ db }: Session, addressHashes: string[]): Promise<StoredSuppression[]> {
  return readInLists([...new Set(addressHashes)], (list) =>
    db.selectFrom('outbox_suppression').selectAll().where('addressHash', 'in', list).execute(),
  );
}

export async function hasSuppressions({ db }: Session, scope: string): Promise<boolean> {
  const any = db.selectFrom('outbox_suppression').select('id').where('scope', '=', scope).orderBy('id').limit(1);
  return (await any.execute()).length > 0;
}

/** Newest first. */
export function listSuppressions(
  { db }: Session,
  filter: Partial<Pick<SuppressionRow, 'addressHash' | 'scope'>>,
  before: number,
  limit: number,
): Promise<StoredSuppression[]> {
  return db
    .selectFrom('outbox_suppression')
    .selectAll()
    .where((eb) => eb.and(filter))
    .where('id', '<', before)
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
}

export function deleteSuppressions(batch: Batch, ids: number[]): void {
  for (const list of inLists(ids)) batch.write((db) => db.deleteFrom('outbox_suppression').where('id', 'in', list));
}

/** An entry that another instance has just added is a conflict. */
export function insertSuppressions(batch: Batch, rows: SuppressionRow[]): void {
  batch.add({ kind: 'insert', table: 'outbox_suppression', rows });
}
