import { sha256 } from '../text.js';
import { DAY } from '../time.js';
import type { Batch, NewId } from './batch.js';
import { inLists, readInLists } from './lists.js';
import type { Session } from './store.js';
import type { KeyRow } from './tables.js';

/** A hash, so that the database's collation has no say in which companies are the same. */
export const companyOf = (firma: string | null | undefined): string =>
  firma?.trim() ? sha256(firma.trim().toLowerCase()).slice(0, 16) : '';

export function readKeys({ db }: Session, hashes: string[]): Promise<KeyRow[]> {
  return readInLists([...new Set(hashes)], (list) =>
    db.selectFrom('outbox_key').selectAll().where('keyHash', 'in', list).execute(),
  );
}

export function readKeysOf({ db }: Session, ids: number[]): Promise<KeyRow[]> {
  return readInLists(ids, (list) => db.selectFrom('outbox_key').selectAll().where('sendId', 'in', list).execute());
}

export type NewKeyRow = Omit<KeyRow, 'sendId'> & { sendId: number | NewId };

/** A key that another instance has just taken is a conflict. */
export function insertKeys(batch: Batch, rows: NewKeyRow[]): void {
  batch.add({ kind: 'insert', table: 'outbox_key', rows });
}

export function deleteKey(batch: Batch, { keyHash, sendId }: KeyRow): void {
  batch.write((db) => db.deleteFrom('outbox_key').where('keyHash', '=', keyHash).where('sendId', '=', sendId), 1);
}

/** A provider's token belongs to no message, and has the day of its signature as its place. Returns how many. */
export async function trimTokens(batch: Batch, signedBefore: number, limit: number): Promise<number> {
  const tokens = batch.db.selectFrom('outbox_key').select('keyHash').where('sendId', '=', 0).where('place', '>', 0);
  const old = await tokens
    .where('place', '<', Math.floor(signedBefore / DAY))
    .orderBy('keyHash')
    .limit(limit)
    .execute();
  for (const list of inLists(old.map(({ keyHash }) => keyHash)))
    batch.write((db) => db.deleteFrom('outbox_key').where('keyHash', 'in', list));
  return old.length;
}
