import { inChunks } from './sets.js';
import type { Session } from './store.js';
import type { KeyRow } from './tables.js';

export async function readKeys({ db }: Session, hashes: string[]): Promise<Map<string, KeyRow>> {
  const rows = await inChunks(hashes, (chunk) =>
    db.selectFrom('outbox_key').selectAll().where('keyHash', 'in', chunk).execute(),
  );
  return new Map(rows.map((row) => [row.keyHash, row]));
}

export async function insertKeys({ db }: Session, rows: KeyRow[]): Promise<void> {
  await inChunks(rows, (chunk) => db.insertInto('outbox_key').values(chunk).execute(), 250);
}
