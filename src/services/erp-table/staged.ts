// Moves what the ERP wrote beside a row into its message: the files of outbox_attachment, and the procedure's exact text.

import { amend, type MessageRecord, unchanged } from '../../domain/message.js';
import { Problem } from '../../errors.js';
import { overlay } from '../../mail/attachments.js';
import type { Batch } from '../../store/batch.js';
import { deleteParts, readParts, storeBlobs } from '../../store/parts.js';
import { readRecords } from '../../store/records.js';
import { confirmDeleted, readSendRows, type SendRow } from '../../store/send-rows.js';
import {
  deleteStaged,
  measureStaged,
  readStagedFiles,
  readStagedTexts,
  type Staged,
  type StagedFile,
  type StagedText,
} from '../../store/staged.js';
import type { PartRow } from '../../store/tables.js';
import type { Needs } from '../core.js';
import {
  attachmentFile,
  contentsOf,
  countEnclosures,
  EMPTY_PART,
  MAX_ATTACHMENTS,
  MAX_MESSAGE_SIZE,
  MEGABYTE,
  type NewFile,
  type NewPart,
  refuseOverLimits,
  sizeOfFiles,
  storedFile,
} from '../ledger/content.js';
import { applyChanges } from '../ledger/ledger.js';
import { textPart } from './exact-text.js';
import { writtenFor } from './row-notes.js';

/** How much one change reads, unless a single message has more. */
const BYTES_A_CHANGE = 16 * MEGABYTE;
const ROWS_A_CHANGE = 25;
const TOO_LATE = 'Attachments were written after the message had left. Write them in the same transaction as the row';

const UNSURE = 'The row changed after the attachments were written, so they may belong to an earlier row with this id';

interface Beside {
  staged: Staged;
  files: StagedFile[];
  texts: StagedText[];
  isUnsure: boolean;
}

const isWithinLimits = ({ files, fileBytes }: Staged): boolean =>
  files <= MAX_ATTACHMENTS && fileBytes <= MAX_MESSAGE_SIZE;

/** The message's attachments with the new ones, or a part that keeps it from being sent. */
function attachmentsOf(
  { staged, files, isUnsure }: Beside,
  earlier: NewPart[],
  textSize: number,
): { parts: NewPart[]; added: NewFile[] } {
  try {
    refuseOverLimits(staged.files, staged.fileBytes + textSize);
    if (isUnsure) throw new Problem(409, UNSURE);
    const added = files.map((file) => attachmentFile('outbox_attachment', file));
    const all = overlay(earlier.map(storedFile), added, ({ part }) => part);
    refuseOverLimits(all.length, sizeOfFiles(all) + textSize);
    return { parts: all.map(({ part }) => part), added };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { parts: [...earlier, { ...EMPTY_PART, kind: 'refusal', content: error.message }], added: [] };
  }
}

/** As for the API, a copy is kept only of a text that its column has damaged. */
async function textPartsOf({ store }: Needs<'store'>, texts: StagedText[]): Promise<NewPart[]> {
  const asStored = await store.foreseeLosses(texts.map(({ content }) => content));
  return texts.flatMap(({ kind, content }): NewPart[] => {
    if (kind === 'headers') return [{ ...EMPTY_PART, kind, content }];
    const stored = kind === 'format' ? content : asStored(kind, content);
    return stored === content ? [] : [textPart(kind, content, stored)];
  });
}

async function takeUp(
  core: Needs<'store'>,
  record: MessageRecord,
  row: SendRow,
  earlier: PartRow[],
  beside: Beside,
  now: number,
) {
  const { staged, texts } = beside;
  // Files past the limits are not read.
  const hasFiles = beside.files.length > 0 || !isWithinLimits(staged);
  const isReplaced = ({ kind }: NewPart): boolean =>
    (hasFiles && (kind === 'attachment' || kind === 'refusal')) || texts.some((text) => text.kind === kind);
  const attachments = hasFiles
    ? attachmentsOf(
        beside,
        earlier.filter(({ kind }) => kind === 'attachment'),
        Buffer.byteLength(row.MAIL_CONTENT),
      )
    : { parts: [], added: [] };
  const parts = [
    ...earlier.filter((part) => !isReplaced(part)),
    ...attachments.parts,
    ...(await textPartsOf(core, texts)),
  ];
  const format =
    (texts.find(({ kind }) => kind === 'format')?.content as MessageRecord['format'] | undefined) ?? record.format;
  const note =
    record.sentAt !== null && hasFiles ? ({ event: 'failed', actor: 'SQL', detail: TOO_LATE } as const) : undefined;
  const change = amend(
    unchanged(record),
    { format, parts: parts.length, enclosures: countEnclosures(parts) },
    now,
    note,
  );
  return { change, parts: parts.map((part, seq) => ({ ...part, sendId: record.id, seq })), added: attachments.added };
}

async function takeUpTogether(core: Needs<'store' | 'log'>, batch: Batch, ids: number[], now: number): Promise<void> {
  const records = await readRecords(batch, ids);
  const rows = await readSendRows(batch, ids, 'whole');
  const gone = new Set(
    await confirmDeleted(
      batch,
      ids.filter((id) => !rows.has(id)),
    ),
  );
  const all = await measureStaged(batch, ids);

  // What lies beside a deleted row, or beside a message of the API, was left by an earlier row with that id.
  const leftovers = all.filter(
    ({ id }) => gone.has(id) || (records.get(id)?.origin && records.get(id)?.kiedy === rows.get(id)?.KIEDY),
  );
  const ready = all.flatMap((staged) => {
    const [record, row] = [records.get(staged.id), rows.get(staged.id)];
    const isReady = record && row && record.kiedy === row.KIEDY && record.state !== 'R' && !leftovers.includes(staged);
    return isReady ? [{ staged, record, row }] : [];
  });
  const readyIds = ready.map(({ staged }) => staged.id);
  const [files, texts, earlier] = await Promise.all([
    readStagedFiles(
      batch,
      ready.flatMap(({ staged }) => (staged.files && isWithinLimits(staged) ? staged.id : [])),
    ),
    readStagedTexts(batch, readyIds),
    readParts(batch, readyIds),
  ]);
  const taken = [];
  for (const { staged, record, row } of ready) {
    const own = <Row extends { ID_SEND: number }>(some: Row[]): Row[] =>
      some.filter(({ ID_SEND }) => ID_SEND === staged.id);
    taken.push(
      await takeUp(
        core,
        record,
        row,
        earlier.get(staged.id) ?? [],
        { staged, ...writtenFor(row, own(files), own(texts)) },
        now,
      ),
    );
  }

  deleteStaged(batch, [...leftovers, ...ready.map(({ staged }) => staged)]);
  await storeBlobs(batch, contentsOf(taken.flatMap(({ added }) => added)));
  deleteParts(batch, readyIds);
  batch.add({ kind: 'insert', table: 'outbox_part', rows: taken.flatMap(({ parts }) => parts) });
  await applyChanges(
    batch,
    taken.map(({ change }) => change),
  );
  if (leftovers.length)
    core.log.warn({ ids: leftovers.map(({ id }) => id) }, 'Dropped attachments that belong to no row written directly');
}

/** The records must be in line with their rows. Until this is done, a claim passes over the message. */
export async function takeUpStaged(core: Needs<'store' | 'log'>, ids: number[], now: number): Promise<void> {
  const groups: { ids: number[]; bytes: number }[] = [];
  for (const { id, fileBytes, textBytes } of await measureStaged(core.store.internal, ids)) {
    const last = groups.at(-1);
    const bytes = fileBytes + textBytes;
    if (last && last.ids.length < ROWS_A_CHANGE && last.bytes + bytes <= BYTES_A_CHANGE)
      Object.assign(last, { ids: [...last.ids, id], bytes: last.bytes + bytes });
    else groups.push({ ids: [id], bytes });
  }
  for (const group of groups)
    await core.store.change((batch) => takeUpTogether(core, batch, group.ids, Math.max(now, Date.now())));
}
