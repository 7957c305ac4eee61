import type { ExpressionBuilder } from 'kysely';
import { Problem } from '../errors.js';
import { asBuffer } from '../text.js';
import type { Batch } from './batch.js';
import { inLists, readInLists } from './lists.js';
import type { Session } from './store.js';
import type { PartRow, Tables } from './tables.js';

export type PartToSend = PartRow & { file?: Buffer | null };

export async function readParts(
  { db }: Session,
  ids: number[],
  { kinds }: { kinds?: readonly string[] } = {},
): Promise<Map<number, PartRow[]>> {
  const query = db
    .selectFrom('outbox_part')
    .selectAll()
    .$if(kinds !== undefined, (all) => all.where('kind', 'in', kinds ?? []));
  const parts = new Map<number, PartRow[]>(ids.map((id) => [id, []]));
  const read = (list: number[]) => query.where('sendId', 'in', list).orderBy('sendId').orderBy('seq').execute();
  for (const part of await readInLists(ids, read)) parts.get(part.sendId)?.push(part);
  return parts;
}

/** A file up to this size costs less to read along with its part than in a request of its own. */
const SMALL_FILE = 64 * 1024;

/** The parts, with the content of each small file. */
export async function readPartsToSend({ db }: Session, ids: number[]): Promise<Map<number, PartToSend[]>> {
  const read = (list: number[]) =>
    db
      .selectFrom('outbox_part as p')
      .leftJoin('outbox_blob as b', (join) => join.onRef('b.hash', '=', 'p.blobHash').on('p.bytes', '<=', SMALL_FILE))
      .selectAll('p')
      .select('b.content as file')
      .where('p.sendId', 'in', list)
      .execute();
  const parts = (await readInLists(ids, read)).sort((a, b) => a.seq - b.seq);
  return Map.groupBy(parts, ({ sendId }) => sendId);
}

/** The parts without their text, which may be large. */
export function readPartKinds({ db }: Session, ids: number[]): Promise<Pick<PartRow, 'sendId' | 'seq' | 'kind'>[]> {
  return readInLists(ids, (list) =>
    db.selectFrom('outbox_part').select(['sendId', 'seq', 'kind']).where('sendId', 'in', list).execute(),
  );
}

/** Those of some kinds, or all. */
export function deleteParts(batch: Batch, ids: number[], kinds?: readonly string[]): void {
  for (const list of inLists(ids)) {
    batch.write((db) => {
      const parts = db.deleteFrom('outbox_part').where('sendId', 'in', list);
      return kinds ? parts.where('kind', 'in', kinds) : parts;
    });
  }
}

/** Stores the contents that are not there yet, and makes sure that the others still are. One without bytes must be there. */
export async function storeBlobs(batch: Batch, blobs: Map<string, Buffer | undefined>): Promise<void> {
  if (!blobs.size) return;
  const among = (hashes: string[]) => batch.db.selectFrom('outbox_blob').where('hash', 'in', hashes);
  const stored = await readInLists([...blobs.keys()], (list) => among(list).select('hash').execute());
  const known = new Set(stored.map((blob) => blob.hash));
  batch.add({ kind: 'lock attachments', mode: 'Shared' });
  for (const list of inLists([...known])) {
    const all = among(list)
      .select(({ fn }) => fn.countAll().as('total'))
      .having(({ fn }) => fn.countAll(), '=', new Set(list).size);
    batch.add({ kind: 'check', query: all.compile() });
  }
  if ([...blobs].some(([hash, content]) => !content && !known.has(hash)))
    throw new Problem(410, 'An attachment is no longer stored');
  const rows = [...blobs].flatMap(([hash, content]) => (known.has(hash) ? [] : { hash, content }));
  batch.add({ kind: 'insert', table: 'outbox_blob', rows });
}

export async function readBlob({ db }: Session, hash: string): Promise<Buffer | undefined> {
  const { content } =
    (await db.selectFrom('outbox_blob').select('content').where('hash', '=', hash).executeTakeFirst()) ?? {};
  return content && asBuffer(content);
}

const isUnused = ({ and, not, exists, selectFrom }: ExpressionBuilder<Tables, 'outbox_blob'>) =>
  and([
    not(exists(selectFrom('outbox_part as p').select('p.sendId').whereRef('p.blobHash', '=', 'outbox_blob.hash'))),
    not(
      exists(
        selectFrom('outbox_template_file as f').select('f.version').whereRef('f.blobHash', '=', 'outbox_blob.hash'),
      ),
    ),
  ]);

/** Up to `limit` contents, from a hash on, that no message or template refers to any more. */
export async function findUnusedBlobs({ db }: Session, after: string, limit: number): Promise<string[]> {
  const unused = db.selectFrom('outbox_blob').select('hash').where(isUnused).where('hash', '>', after);
  return (await unused.orderBy('hash').limit(limit).execute()).map((blob) => blob.hash);
}

/** Spares any that a new message has taken up meanwhile. */
export function deleteUnusedBlobs(batch: Batch, hashes: string[]): void {
  batch.add({ kind: 'lock attachments', mode: 'Exclusive' });
  for (const list of inLists(hashes))
    batch.write((db) => db.deleteFrom('outbox_blob').where('hash', 'in', list).where(isUnused));
}
