import type { Change } from '../../domain/message.js';
import { type Batch, NewId } from '../../store/batch.js';
import { storeBlobs } from '../../store/parts.js';
import type { NewSendRow } from '../../store/tables.js';
import { contentsOf, countEnclosures, type NewFile, type NewPart } from './content.js';
import { feedEntriesOf } from './feed.js';
import { indexed } from './ledger.js';

/** The record has the id 0, until the row has one. */
export interface NewEntry extends Pick<Change, 'record' | 'events' | 'addressed'> {
  row: NewSendRow;

  addresses: string[];
  files: NewFile[];
  texts: NewPart[];
}

/** Adds messages to a batch, each with its row, record and content. Returns their ids in order. */
export async function addMessages(batch: Batch, entries: NewEntry[]): Promise<NewId[]> {
  if (!entries.length) return [];
  await storeBlobs(batch, contentsOf(entries.flatMap(({ files }) => files)));
  const messages = entries.map(({ row, record, addresses, files, texts, events, addressed }) => {
    const parts = [...files.map((file) => file.part), ...texts];
    const counted = parts.length ? { ...record, parts: parts.length, enclosures: countEnclosures(parts) } : record;
    return { id: new NewId(), row, record: counted, addresses, parts, events, addressed };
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
    kind: 'insert',
    table: 'outbox_event',
    rows: messages.flatMap(({ id, events }) => events.map((event) => ({ ...event, sendId: id }))),
  });
  batch.add({
    kind: 'feed',
    entries: messages.flatMap((message) => feedEntriesOf(message).map((entry) => ({ ...entry, sendId: message.id }))),
  });
  return messages.map(({ id }) => id);
}
