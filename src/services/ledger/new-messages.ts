import type { MessageRecord } from '../../domain/message.js';
import { type Batch, NewId } from '../../store/batch.js';
import { storeBlobs } from '../../store/parts.js';
import type { NewSendRow } from '../../store/tables.js';
import { countEnclosures, type NewFile, type NewPart } from './content.js';
import { indexed } from './ledger.js';

export interface NewEntry {
  row: NewSendRow;
  /** With the id 0, until the row has one. */
  record: MessageRecord;
  addresses: string[];
  files: NewFile[];
  texts: NewPart[];
}

/** Adds messages to a batch, each with its row, record and content. Returns their ids in order. */
export async function addMessages(batch: Batch, entries: NewEntry[]): Promise<NewId[]> {
  if (!entries.length) return [];
  await storeBlobs(
    batch,
    new Map(entries.flatMap(({ files }) => files.map(({ hash, content }) => [hash, content] as const))),
  );
  const messages = entries.map(({ row, record, addresses, files, texts }) => {
    const parts = [...files.map((file) => file.part), ...texts];
    const counted = parts.length ? { ...record, parts: parts.length, enclosures: countEnclosures(parts) } : record;
    return { id: new NewId(), row, record: counted, addresses, parts };
  });
  batch.add({ kind: 'new messages', messages });
  batch.add({
    kind: 'insert',
    table: 'outbox_recipient',
    rows: messages.flatMap(({ id, addresses }) => indexed(addresses).map((address) => ({ sendId: id, address }))),
  });
  batch.add({
    kind: 'insert',
    table: 'outbox_part',
    rows: messages.flatMap(({ id, parts }) => parts.map((part, seq) => ({ ...part, sendId: id, seq }))),
  });
  return messages.map(({ id }) => id);
}
