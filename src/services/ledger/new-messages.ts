import type { MessageEvent, MessageRecord } from '../../domain/message.js';
import { type Batch, NewId } from '../../store/batch.js';
import { storeBlobs } from '../../store/parts.js';
import type { NewSendRow } from '../../store/tables.js';
import { contentsOf, countEnclosures, type NewFile, type NewPart } from './content.js';
import { indexed } from './ledger.js';

export interface NewEntry {
  row: NewSendRow;
  /** With the id 0, until the row has one. */
  record: MessageRecord;
  addresses: string[];
  files: NewFile[];
  texts: NewPart[];
  /** For a message that has a history from its start. */
  events?: MessageEvent[];
}

/** Adds messages to a batch, each with its row, record and content. Returns their ids in order. */
export async function addMessages(batch: Batch, entries: NewEntry[]): Promise<NewId[]> {
  if (!entries.length) return [];
  await storeBlobs(batch, contentsOf(entries.flatMap(({ files }) => files)));
  const messages = entries.map(({ row, record, addresses, files, texts, events = [] }) => {
    const parts = [...files.map((file) => file.part), ...texts];
    const counted = parts.length ? { ...record, parts: parts.length, enclosures: countEnclosures(parts) } : record;
    return { id: new NewId(), row, record: counted, addresses, parts, events };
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
  batch.add({
    kind: 'events',
    events: messages.flatMap(({ id, events }) => events.map((event) => ({ ...event, sendId: id }))),
  });
  return messages.map(({ id }) => id);
}
