// Writes rows to `_send` on behalf of callers.

import { refsOf } from '../../domain/feed.js';
import { amend, type Change, type MessageRecord, newRecord } from '../../domain/message.js';
import { domainOf } from '../../domain/recipients.js';
import { rejectAtIntake } from '../../domain/transitions.js';
import type { Headers } from '../../mail/headers.js';
import type { Batch, NewId } from '../../store/batch.js';
import { deleteParts, readPartKinds } from '../../store/parts.js';
import { correctSendRows, type SendRow } from '../../store/send-rows.js';
import type { NewSendRow } from '../../store/tables.js';
import type { Needs } from '../core.js';
import { countEnclosures, headersPart, type NewFile } from '../ledger/content.js';
import { addMessages, type NewEntry } from '../ledger/new-messages.js';
import { exactCopies, TEXT_COLUMNS, textPart } from './exact-text.js';
import { marksOf } from './identity.js';
import { recognise } from './reconcile.js';
import { addressedTo, addressesOf, newMessageId } from './rows.js';
import type { Current } from './sync.js';

/** A checked message, ready to be stored. */
export interface Draft {
  row: NewSendRow;
  values: Pick<
    MessageRecord,
    'account' | 'priority' | 'sendAt' | 'expiresAt' | 'format' | 'origin' | 'exempt' | 'list' | 'resendOf'
  > & { clientMessageId?: string | null };
  alternative?: string;
  headers?: Headers;
  files: NewFile[];
  /** Bytes of text, without the files. */
  textSize: number;
  /** Why it can never be sent. It is stored as dead, so that its mailing's status counts it. */
  rejection?: string;
}

/** Adds messages to a batch, and returns their ids in order. */
export async function insertDrafts(
  { config, store }: Needs<'config' | 'store'>,
  batch: Batch,
  drafts: Draft[],
  now: number,
): Promise<NewId[]> {
  const asStored = store.hasCodePage
    ? await store.foreseeLosses(drafts.flatMap(({ row }) => TEXT_COLUMNS.map((column) => row[column] ?? '')))
    : undefined;
  const entries = drafts.map(({ row, values, alternative, headers, files, rejection }): NewEntry => {
    const stored = asStored ? { ...row } : row;
    if (asStored) for (const column of TEXT_COLUMNS) stored[column] &&= asStored(column, stored[column]);
    const { account } = values;
    const recipients = addressedTo(row);
    const origins = {
      id: 0,
      kiedy: '',
      marks: marksOf(stored),
      account,
      domain: domainOf(recipients),
      messageId: newMessageId(0, account, config),
      refs: refsOf(row),
    };
    const dueAt = Math.max(values.sendAt ?? now, now);
    const record = Object.assign(newRecord(origins, now), values, { dueAt, sinceAt: dueAt });
    return {
      row,
      ...(rejection ? rejectAtIntake(record, rejection, now) : { record, events: [] }),
      addressed: recipients,
      addresses: addressesOf(recipients),
      files,
      texts: [
        ...(asStored ? exactCopies(row, stored) : []),
        ...(alternative ? [textPart('alternative', alternative, stored.MAIL_CONTENT)] : []),
        ...(headers ? [headersPart(headers)] : []),
      ],
    };
  });
  return addMessages(batch, entries);
}

/** Call once the drafts are committed. */
export function wakeFor({ wake }: Needs<'wake'>, drafts: Draft[], now: number): void {
  const firstDue = new Map<string, number>();
  for (const { values } of drafts)
    firstDue.set(values.account, Math.min(values.sendAt ?? now, firstDue.get(values.account) ?? Infinity));
  for (const [account, at] of firstDue) wake(account, at > now ? at : undefined);
}

export type AddressCorrection = Partial<Pick<SendRow, 'EMAIL' | 'DW' | 'UDW'>>;

/** Replaces some of a row's address columns, and keeps their exact text as for a new message. */
export async function correctAddresses(
  { store }: Needs<'store'>,
  batch: Batch,
  { row, change }: Current,
  given: AddressCorrection,
  now: number,
): Promise<Change> {
  const { id } = change.record;
  const columns = Object.keys(given) as (keyof AddressCorrection)[];
  const asStored = await store.foreseeLosses(columns.map((column) => given[column] ?? ''));
  const corrected = { ...row, ...given };
  const stored = { ...corrected };
  for (const column of columns) stored[column] &&= asStored(column, stored[column]);

  const others = (await readPartKinds(batch, change.before ? [id] : [])).filter(({ kind }) => !(kind in given));
  const seq = Math.max(-1, ...others.map((part) => part.seq)) + 1;
  const copies = exactCopies(corrected, stored).map((part, place) => ({ ...part, sendId: id, seq: seq + place }));
  correctSendRows(batch, [id], given);
  deleteParts(batch, [id], columns);
  batch.add({ kind: 'insert', table: 'outbox_part', rows: copies });
  const parts = [...others, ...copies];
  return {
    ...amend(recognise(change, stored, now), { parts: parts.length, enclosures: countEnclosures(parts) }, now),
    addresses: [...addressesOf(addressedTo(row)), ...addressesOf(addressedTo(corrected))],
  };
}
