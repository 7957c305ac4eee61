import { sha256 } from '../text.js';
import type { Batch, NewId } from './batch.js';
import { readInLists } from './lists.js';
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
