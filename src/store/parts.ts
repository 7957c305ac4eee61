import { inChunks } from './sets.js';
import type { Session, Transaction } from './store.js';
import type { PartRow } from './tables.js';

export async function insertParts({ db }: Session, parts: PartRow[]): Promise<void> {
  await inChunks(parts, (chunk) => db.insertInto('outbox_part').values(chunk).execute(), 100);
}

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
  for (const part of await inChunks(ids, (chunk) =>
    query.where('sendId', 'in', chunk).orderBy('sendId').orderBy('seq').execute(),
  )) {
    parts.get(part.sendId)?.push(part);
  }
  return parts;
}

export async function deleteParts({ db }: Session, ids: number[], kinds: readonly string[]): Promise<void> {
  await inChunks(ids, (chunk) =>
    db.deleteFrom('outbox_part').where('sendId', 'in', chunk).where('kind', 'in', kinds).execute(),
  );
}

/** Stores the contents that are not there yet. */
export async function storeBlobs(tx: Transaction, blobs: Map<string, Buffer>): Promise<void> {
  if (!blobs.size) return;
  await tx.lockAttachments();
  const stored = await inChunks([...blobs.keys()], (chunk) =>
    tx.db.selectFrom('outbox_blob').select('hash').where('hash', 'in', chunk).execute(),
  );
  const known = new Set(stored.map((blob) => blob.hash));
  for (const [hash, content] of blobs)
    if (!known.has(hash)) await tx.db.insertInto('outbox_blob').values({ hash, content }).execute();
}

export async function readBlob({ db }: Session, hash: string): Promise<Buffer | undefined> {
  const { content } =
    (await db.selectFrom('outbox_blob').select('content').where('hash', '=', hash).executeTakeFirst()) ?? {};
  // What comes from another thread is a plain Uint8Array.
  return content && Buffer.from(content.buffer, content.byteOffset, content.length);
}

/** Deletes up to `limit` contents, from a hash on, that no message refers to any more. Returns their hashes. */
export async function deleteUnusedBlobs(tx: Transaction, after: string, limit: number): Promise<string[]> {
  await tx.lockAttachments();
  const unused = await tx.db
    .selectFrom('outbox_blob as b')
    .select('b.hash')
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom('outbox_part as p').select('p.sendId').whereRef('p.blobHash', '=', 'b.hash'))),
    )
    .where('b.hash', '>', after)
    .orderBy('b.hash')
    .limit(limit)
    .execute();
  const hashes = unused.map((blob) => blob.hash);
  await inChunks(hashes, (chunk) => tx.db.deleteFrom('outbox_blob').where('hash', 'in', chunk).execute());
  return hashes;
}
