import type { Batch } from './batch.js';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type CursorRow = Tables['outbox_cursor'];

export function readCursor({ db }: Session, name: string): Promise<CursorRow | undefined> {
  return db.selectFrom('outbox_cursor').selectAll().where('name', '=', name).executeTakeFirst();
}

export function insertCursor(batch: Batch, name: string, progress: string): void {
  batch.write((db) => db.insertInto('outbox_cursor').values({ name, version: 1, holder: null, progress }));
}

/** It is a conflict if the cursor has moved since it was read. */
export function updateCursor(batch: Batch, { name, version, holder, progress }: CursorRow): void {
  batch.write(
    (db) =>
      db
        .updateTable('outbox_cursor')
        .set({ version: version + 1, holder, progress })
        .where('name', '=', name)
        .where('version', '=', version),
    1,
  );
}
