// What a message says, and the parts of it that `_send` has no room for.
import { setTimeout as sleep } from 'node:timers/promises';
import { invalid } from '../../errors.js';
import { deleteUnusedBlobs, findUnusedBlobs, readBlob } from '../../store/parts.js';
import type { Session, Store } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import { sha256 } from '../../text.js';

export const MEGABYTE = 1024 * 1024;
export const MAX_MESSAGE_SIZE = 25 * MEGABYTE;

export type Content =
  | { kind: 'composed'; html?: string; text?: string; attachments: PartRow[] }
  /** Rendered from the row's columns when it is sent. */
  | { kind: 'template'; refnoTemplate: bigint; attachments: PartRow[] }
  /** A finished message, which goes on byte for byte. */
  | { kind: 'raw'; message: PartRow };

export type NewPart = Omit<PartRow, 'sendId' | 'seq'>;

export interface NewFile {
  part: NewPart;
  hash: string;
  content: Buffer;
}

export const EMPTY_PART = {
  content: null,
  columnHash: null,
  blobHash: null,
  bytes: null,
  filename: null,
  contentType: null,
  cid: null,
};

export function newFile(
  kind: 'attachment' | 'raw',
  content: Buffer,
  described: Partial<Pick<NewPart, 'filename' | 'contentType' | 'cid'>> = {},
): NewFile {
  const hash = sha256(content);
  return { hash, content, part: { ...EMPTY_PART, ...described, kind, blobHash: hash, bytes: content.length } };
}

/** The parts that would tell a stranger something. A plain alternative only repeats the body that it goes with. */
export const countEnclosures = (parts: Pick<PartRow, 'kind'>[]): number =>
  parts.filter(({ kind }) => kind !== 'alternative').length;

export async function readFile(session: Session, { blobHash, filename }: PartRow): Promise<Buffer> {
  const content = await readBlob(session, blobHash ?? '');
  if (!content) throw invalid('attachments', `the content of ${filename ?? 'the message'} is missing from outbox_blob`);
  return content;
}

/** Deletes the files that no message refers to any more, a few at a time. */
export async function deleteUnusedFiles(store: Store, signal?: AbortSignal): Promise<void> {
  for (let hashes = ['']; ; await sleep(2)) {
    signal?.throwIfAborted();
    hashes = await findUnusedBlobs(store.internal, hashes.at(-1) ?? '', 20);
    if (!hashes.length) return;
    await store.change((batch) => deleteUnusedBlobs(batch, hashes));
  }
}
