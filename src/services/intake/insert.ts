import { insertParts, storeBlobs } from '../../store/parts.js';
import { saveChanges } from '../../store/records.js';
import { readSendRows } from '../../store/send-rows.js';
import type { Transaction } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import { isAscii } from '../../text.js';
import type { Core } from '../core.js';
import { exactCopies, TEXT_COLUMNS, textPart } from '../messages/exact-text.js';
import { fingerprintOf, messageIdFor } from '../messages/reconcile.js';
import { newRecord } from '../messages/transitions.js';
import type { Draft } from './draft.js';

const needsCodePage = ({ row }: Draft): boolean => TEXT_COLUMNS.some((column) => !isAscii(row[column] ?? ''));

/** Stores messages within a transaction, and returns their ids in order. */
export async function insertDrafts(
  { config, store }: Core,
  tx: Transaction,
  drafts: Draft[],
  now: number,
): Promise<number[]> {
  if (!drafts.length) return [];
  await storeBlobs(
    tx,
    new Map(drafts.flatMap((draft) => draft.attachments.map(({ hash, content }) => [hash, content] as const))),
  );
  const inserted = await tx.insertSendRows(drafts.map((draft) => draft.row));
  if (inserted.length !== drafts.length) throw new Error(`_send took ${inserted.length} of ${drafts.length} rows`);
  const doubtful = store.hasCodePage ? inserted.filter((_, index) => needsCodePage(drafts[index] as Draft)) : [];
  const readBack = await readSendRows(
    tx,
    doubtful.map(({ id }) => id),
    'whole',
  );

  const parts: PartRow[] = [];
  const changes = inserted.map(({ id, kiedy }, index) => {
    const { row, values, alternative, attachments } = drafts[index] as Draft;
    const stored = readBack.get(id) ?? row;
    const own = [
      ...attachments.map((file) => file.part),
      ...(stored === row ? [] : exactCopies(row, stored)),
      ...(alternative ? [textPart('alternative', alternative, stored.MAIL_CONTENT)] : []),
    ];
    for (const [seq, part] of own.entries()) parts.push({ ...part, sendId: id, seq });
    const { account } = values;
    const record = newRecord(
      { id, kiedy, account, fingerprint: fingerprintOf(stored), messageId: messageIdFor(id, account, config) },
      now,
    );
    const dueAt = Math.max(values.sendAt ?? now, now);
    return {
      record: Object.assign(record, values, { dueAt, sinceAt: dueAt, parts: own.length }),
      events: [],
      isNew: true,
    };
  });
  await saveChanges(tx, changes);
  await insertParts(tx, parts);
  return inserted.map(({ id }) => id);
}

/** Call once the drafts are committed. */
export function wakeFor(core: Core, drafts: Draft[], now: number): void {
  const firstDue = new Map<string, number>();
  for (const { values } of drafts)
    firstDue.set(values.account, Math.min(values.sendAt ?? now, firstDue.get(values.account) ?? Infinity));
  for (const [account, at] of firstDue) core.wake(account, at > now ? at : undefined);
}
