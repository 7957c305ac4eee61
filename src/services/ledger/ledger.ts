// The one place that writes messages. Each change goes into a batch together with its history, and is written only if
// the record is still as it was read.

import type { Change, MessageRecord } from '../../domain/message.js';
import type { Batch, Insert, Update, WriteBack } from '../../store/batch.js';
import { RECORD_FIELDS } from '../../store/columns.js';
import { deleteMessages, readIndexedAddresses } from '../../store/records.js';
import { feedEntriesOf } from './feed.js';

type Field = keyof MessageRecord;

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
const SENT_FIELDS: Field[] = [
  ...LEASE_FIELDS,
  'attempts',
  'sentAt',
  'recipients',
  'proof',
  'events',
  'writeBackPending',
  'ach',
];
const FIXED_FIELDS: Field[] = ['id', 'createdAt', 'sendAt', 'priority', 'origin', 'exempt', 'list', 'resendOf'];
const ALL_FIELDS = RECORD_FIELDS.filter((field) => !FIXED_FIELDS.includes(field));

/** Nearly every change is a claim or a plain success. Writing only their fields spares the indexes on the others. */
const NARROW_WRITES = [LEASE_FIELDS, SENT_FIELDS].map((fields) => ({
  fields,
  others: ALL_FIELDS.filter((field) => !fields.includes(field)),
}));

function fieldsToWrite(before: MessageRecord, record: MessageRecord): Field[] {
  const fitting = NARROW_WRITES.find(
    ({ fields, others }) =>
      // The store sets `ach` when it has written back.
      (!record.writeBackPending || fields.includes('ach')) && others.every((field) => record[field] === before[field]),
  );
  return fitting?.fields ?? ALL_FIELDS;
}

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
  const changed = new Map([ALL_FIELDS, SENT_FIELDS, LEASE_FIELDS].map((fields) => [fields, [] as MessageRecord[]]));
  for (const { before, record } of changes) (before ? changed.get(fieldsToWrite(before, record)) : added)?.push(record);
  const writes: (Insert | Update)[] = [
    { kind: 'insert', table: 'outbox_message', rows: added },
    ...[...changed].map(([fields, rows]) => update(fields, rows)),
  ];
  batch.add({ kind: 'records', writes: writes.filter(({ rows }) => rows.length), writeBacks });
  await indexAddresses(batch, changes);
  batch.add({ kind: 'insert', table: 'outbox_event', rows: changes.flatMap((change) => change.events) });
  batch.add({ kind: 'feed', entries: changes.flatMap(feedEntriesOf) });
}
