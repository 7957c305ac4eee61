// The one place that writes messages. Each change goes into a batch together with its history, and is written only if
// the record is still as it was read.

import type { Change, MessageRecord } from '../../domain/message.js';
import type { Batch, Insert, Update, WriteBack } from '../../store/batch.js';
import { RECORD_FIELDS } from '../../store/columns.js';
import { deleteMessages, readIndexedAddresses } from '../../store/records.js';
import { feedEntriesOf } from './feed.js';

type Field = keyof MessageRecord;

/** Most changes are claims, which need only these. */
const LEASE_FIELDS: Field[] = [
  'version',
  'changedAt',
  'state',
  'lease',
  'leasedAt',
  'firstTriedAt',
  'failureNumber',
  'dueAt',
];
const FIXED_FIELDS: Field[] = ['id', 'createdAt', 'sendAt', 'priority', 'origin', 'exempt', 'list', 'resendOf'];
const ALL_FIELDS = RECORD_FIELDS.filter((field) => !FIXED_FIELDS.includes(field));
const OTHER_FIELDS = ALL_FIELDS.filter((field) => !LEASE_FIELDS.includes(field));

const update = (fields: Field[], rows: MessageRecord[]): Update => ({
  kind: 'update',
  table: 'outbox_message',
  keys: ['id'],
  fields,
  rows,
  isVersioned: true,
});

/** Addresses are kept in lower case, so that a search need not care. */
export const indexed = (addresses: string[]): string[] => [
  ...new Set(addresses.map((address) => address.toLowerCase().slice(0, 254))),
];

async function indexAddresses(batch: Batch, changes: Change[]): Promise<void> {
  const readdressed = changes.flatMap(({ before, addresses }) => (before && addresses ? [before.id] : []));
  const known = new Set(
    (await readIndexedAddresses(batch, readdressed)).map(({ sendId, address }) => `${sendId} ${address}`),
  );
  const rows = changes.flatMap(({ record: { id }, addresses }) =>
    addresses
      ? indexed(addresses).flatMap((address) => (known.has(`${id} ${address}`) ? [] : [{ sendId: id, address }]))
      : [],
  );
  batch.add({ kind: 'insert', table: 'outbox_recipient', rows });
}

/** Drops all that is kept about these messages. */
export function forgetMessages(batch: Batch, records: MessageRecord[]): void {
  batch.add(
    update(
      ['version'],
      records.map((record) => ({ ...record, version: record.version + 1 })),
    ),
  );
  deleteMessages(
    batch,
    records.map(({ id }) => id),
  );
}

/** Takes at most one change of each message. */
export async function applyChanges(batch: Batch, changes: Change[], writeBacks: WriteBack[] = []): Promise<void> {
  if (!changes.length) return;
  forgetMessages(
    batch,
    changes.flatMap(({ replaces }) => replaces ?? []),
  );
  const added: MessageRecord[] = [];
  const leased: MessageRecord[] = [];
  const changed: MessageRecord[] = [];
  for (const { before, record } of changes) {
    if (!before) added.push(record);
    else if (!record.writeBackPending && OTHER_FIELDS.every((field) => record[field] === before[field]))
      leased.push(record);
    else changed.push(record);
  }
  const writes: (Insert | Update)[] = [
    { kind: 'insert', table: 'outbox_message', rows: added },
    update(ALL_FIELDS, changed),
    update(LEASE_FIELDS, leased),
  ];
  batch.add({ kind: 'records', writes: writes.filter(({ rows }) => rows.length), writeBacks });
  await indexAddresses(batch, changes);
  batch.add({ kind: 'insert', table: 'outbox_event', rows: changes.flatMap((change) => change.events) });
  batch.add({ kind: 'feed', entries: changes.flatMap(feedEntriesOf) });
}
