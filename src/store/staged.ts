// What the ERP writes beside a row of `_send`, until the service takes it up.

import { sql } from 'kysely';
import type { Batch } from './batch.js';
import { padded, readInLists } from './lists.js';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type StagedFile = Tables['outbox_attachment'];
export type StagedText = Tables['outbox_staged_text'];

/** How much waits beside one row. */
export interface Staged {
  id: number;
  files: number;
  fileBytes: number;
  texts: number;
  textBytes: number;
}

const TABLES = { files: 'outbox_attachment', texts: 'outbox_staged_text' } as const;

/** Reads no content. */
export async function measureStaged({ db, syntax }: Session, ids: number[]): Promise<Staged[]> {
  const sizes = (kind: keyof typeof TABLES, list: number[]) =>
    db
      .selectFrom(`${TABLES[kind]} as a` as 'outbox_attachment as a')
      .select([
        'a.ID_SEND as id',
        sql.lit(kind).as('kind'),
        sql.raw<number>(syntax.byteLength('a.content')).as('bytes'),
      ])
      .where('a.ID_SEND', 'in', list);
  const found = await readInLists(ids, (list) => sizes('files', list).unionAll(sizes('texts', list)).execute());
  return [...Map.groupBy(found, ({ id }) => id)].map(([id, all]) => {
    const [files, texts] = [all.filter(({ kind }) => kind === 'files'), all.filter(({ kind }) => kind === 'texts')];
    const sum = (some: typeof all): number => some.reduce((total, { bytes }) => total + bytes, 0);
    return { id, files: files.length, fileBytes: sum(files), texts: texts.length, textBytes: sum(texts) };
  });
}

/** The lowest ids that have anything beside them. */
export async function findStaged({ skipLocked }: Session, limit: number): Promise<number[]> {
  const idsIn = (table: 'outbox_attachment') => skipLocked.selectFrom(`${table} as a`).select('a.ID_SEND as id');
  const all = idsIn(TABLES.files).union(idsIn(TABLES.texts as 'outbox_attachment'));
  const rows = await skipLocked.selectFrom(all.as('staged')).select('id').orderBy('id').limit(limit).execute();
  return rows.map(({ id }) => id);
}

export function readStagedFiles({ db, syntax }: Session, ids: number[]): Promise<StagedFile[]> {
  const text = <Name extends string>(name: Name) => sql.raw<string>(syntax.text(name)).as(name);
  return readInLists(ids, (list) =>
    db
      .selectFrom('outbox_attachment')
      .select([
        'ID_SEND',
        text('filename'),
        text('contentType'),
        text('cid'),
        sql.raw<Buffer>(syntax.bytes('content')).as('content'),
      ])
      .where('ID_SEND', 'in', list)
      .execute(),
  );
}

export function readStagedTexts({ db }: Session, ids: number[]): Promise<StagedText[]> {
  return readInLists(ids, (list) =>
    db.selectFrom('outbox_staged_text').selectAll().where('ID_SEND', 'in', list).execute(),
  );
}

/** It is a conflict if something was added or taken up since it was measured. */
export function deleteStaged(batch: Batch, staged: Staged[]): void {
  const list = padded(staged.map(({ id }) => id));
  for (const kind of ['files', 'texts'] as const) {
    const count = staged.reduce((total, one) => total + one[kind], 0);
    if (count) batch.write((db) => db.deleteFrom(TABLES[kind]).where('ID_SEND', 'in', list), count);
  }
}
