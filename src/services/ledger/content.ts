// What a message says, and the parts of it that `_send` has no room for.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Account } from '../../config/accounts.js';
import { invalid, Problem } from '../../errors.js';
import { type Attachment, bareCid } from '../../mail/attachments.js';
import type { Headers } from '../../mail/headers.js';
import { deleteUnusedBlobs, findUnusedBlobs, type PartToSend, readBlob } from '../../store/parts.js';
import type { Session, Store } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import type { TemplateFile } from '../../store/templates.js';
import { oneLine, quote, sha256 } from '../../text.js';

export const MEGABYTE = 1024 * 1024;
export const MAX_MESSAGE_SIZE = 25 * MEGABYTE;

export const MAX_ATTACHMENTS = 100;

export function refuseOverAccountLimit({ code, maxMegabytes = Infinity }: Account, encodedSize: number): void {
  if (encodedSize <= maxMegabytes * MEGABYTE) return;
  const size = Math.ceil((encodedSize / MEGABYTE) * 100) / 100;
  throw new Problem(
    413,
    `The message is ${size} MB once encoded, and account ${code} takes ${maxMegabytes} MB (maxMegabytes)`,
  );
}

/** `refusal` says why files that were written for the row could not be taken. It must not leave without them. */
export type Content = { headers?: Headers; refusal?: string } & (
  | { kind: 'composed'; html?: string; text?: string; attachments: NewPart[] }
  /** Rendered from the row's columns when it is sent. */
  | { kind: 'template'; refnoTemplate: bigint; attachments: NewPart[] }
  /** A finished message, which goes on byte for byte. */
  | { kind: 'raw'; message: NewPart }
);

export type NewPart = Omit<PartRow, 'sendId' | 'seq'>;

export interface NewFile {
  part: NewPart;
  hash: string;
  /** Absent if it is stored already. */
  content?: Buffer;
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

export const CONTENT_TYPE_PATTERN = '^ *([\\w.+-]+/[\\w.+-]+ *(;[ -~]*)?)?$';
export const CID_PATTERN = '^ *([!-~]+ *)?$';

/** Throws a 400 that begins with `field`. */
export function attachmentFile(field: string, { filename, content, contentType, cid }: Attachment): NewFile {
  const name = oneLine(filename).trim();
  if (!name) throw invalid(`${field}.filename`, 'must not be empty');
  for (const [key, value, pattern] of [
    ['filename', name, '^[^\\0]*$'],
    ['contentType', contentType, CONTENT_TYPE_PATTERN],
    ['cid', cid, CID_PATTERN],
  ] as const) {
    if (value && [...value].length > 255)
      throw invalid(`${field}.${key}`, 'is longer than the limit of 255 characters');
    if (value && !new RegExp(pattern).test(value)) throw invalid(`${field}.${key}`, `${quote(value)} is not valid`);
  }
  return newFile('attachment', content, {
    filename: name,
    contentType: contentType?.trim() || null,
    cid: bareCid(cid?.trim() ?? '') || null,
  });
}

export function refuseOverLimits(attachments: number, size: number): void {
  if (attachments > MAX_ATTACHMENTS)
    throw invalid('attachments', `are ${attachments} in all, and the limit is ${MAX_ATTACHMENTS}`);
  if (size > MAX_MESSAGE_SIZE)
    throw new Problem(413, 'The message, with its attachments, is larger than the limit of 25 MB');
}

export const attachmentPart = (file: TemplateFile): NewPart => ({ ...EMPTY_PART, ...file, kind: 'attachment' });

export const storedFile = (part: NewPart): NewFile => ({ part, hash: part.blobHash ?? '' });

export const sizeOfFiles = (files: NewFile[]): number => files.reduce((size, { part }) => size + (part.bytes ?? 0), 0);

/** Of two files with the same content, the one that brings its bytes counts. */
export function contentsOf(files: NewFile[]): Map<string, Buffer | undefined> {
  const contents = new Map<string, Buffer | undefined>();
  for (const { hash, content } of files) contents.set(hash, contents.get(hash) ?? content);
  return contents;
}

export const headersPart = (headers: Headers): NewPart => ({
  ...EMPTY_PART,
  kind: 'headers',
  content: JSON.stringify(headers),
});

/** The parts that would tell a stranger something. A plain alternative only repeats the body that it goes with. */
export const countEnclosures = (parts: Pick<PartRow, 'kind'>[]): number =>
  parts.filter(({ kind }) => kind !== 'alternative').length;

export async function readFile(
  session: Session,
  { blobHash, filename, file }: TemplateFile & Pick<PartToSend, 'file'>,
): Promise<Buffer> {
  const content = file ?? (await readBlob(session, blobHash ?? ''));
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
