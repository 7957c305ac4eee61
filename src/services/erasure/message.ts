// Erases a person from one message, in one transaction.

import { amend, type Change, isWaiting, type MessageRecord, unchanged } from '../../domain/message.js';
import { type Recipient, recipientsOf } from '../../domain/recipients.js';
import { cancel } from '../../domain/transitions.js';
import { splitRaw } from '../../mail/raw.js';
import type { Batch } from '../../store/batch.js';
import { deleteAddressed, rewriteRow } from '../../store/mentions.js';
import { deleteParts, readParts, storeBlobs } from '../../store/parts.js';
import { readIndexedAddresses, readRecords } from '../../store/records.js';
import { readEveryRow, type SendRow } from '../../store/send-rows.js';
import type { Session } from '../../store/store.js';
import type { Deed } from '../audit.js';
import type { Needs } from '../core.js';
import type { Proof } from '../delivery/proof.js';
import { exactCopies, TEXT_COLUMNS, textPart, withExactText } from '../erp-table/exact-text.js';
import { identityOf, marksOf } from '../erp-table/identity.js';
import { type Circumstances, followRow } from '../erp-table/reconcile.js';
import { addressedTo, addressesOf } from '../erp-table/rows.js';
import { saveChanges } from '../erp-table/write-back.js';
import { contentsOf, countEnclosures, readFile } from '../ledger/content.js';
import { remainsOf } from './content.js';
import { ERASED, type Person } from './person.js';
import { addressesInHeader, learnNames } from './texts.js';

type Table = '_send' | 'outbox_archive';

/** The message is being sent, and its result would write the address again. */
export class NotYet extends Error {}

function recordWithout(person: Person, change: Change, { actor, now }: Deed): Change {
  const { record } = change;
  const recipients = recipientsOf(record).flatMap(({ address, status, reply }): Recipient[] => {
    const isOwn = person.is({ address }) || person.isIn(address);
    if (isOwn && status === 'pending') return [];
    return [{ address: isOwn ? ERASED : address, status, reply: reply && person.scrub(reply) }];
  });
  const values = {
    recipients: recipients.length ? JSON.stringify(recipients) : null,
    lastError: record.lastError && person.scrub(record.lastError),
    cause: record.cause && person.scrub(record.cause),
    doubt: record.doubt && person.scrubJson(record.doubt),
    proof: record.proof || record.state === 'Y' ? JSON.stringify({ erased: true } satisfies Proof) : null,
  };
  return { ...amend(change, values, now, { event: 'erased', actor }), addresses: undefined };
}

/** `change` is absent for an archived row that has no record of its own. */
async function eraseRow(
  core: Needs<'store'>,
  batch: Batch,
  person: Person,
  table: Table,
  found: SendRow,
  change: Change | undefined,
  deed: Deed,
): Promise<Change | undefined> {
  const id = found.ID_SEND;
  const ownParts = change?.before && change.record.parts ? ((await readParts(batch, [id])).get(id) ?? []) : [];
  const exact = withExactText(found, ownParts);
  const { row } = exact;
  const mayStillLeave = table === '_send' && change?.record.state !== 'Y' && change?.record.state !== 'X';
  const { texts, isDropped, ...remains } = await remainsOf(batch, person, exact, ownParts, mayStillLeave);
  const changed = TEXT_COLUMNS.filter((column) => (texts[column] ?? '') !== (row[column] ?? ''));
  const asStored = await core.store.foreseeLosses(changed.map((column) => texts[column] ?? ''));
  const stored = { ...found };
  for (const column of changed)
    stored[column] = table === '_send' ? asStored(column, texts[column] ?? '') : (texts[column] ?? '');
  const values = Object.fromEntries(changed.map((column) => [column, texts[column]]));
  const others = {
    ...(person.isIn(found.LOGIN) && { LOGIN: null }),
    ...(table === 'outbox_archive' && isDropped && { purged: 1 }),
  };
  if (changed.length || Object.keys(others).length) rewriteRow(batch, table, found, { ...values, ...others });
  if (!change) return undefined;

  const plain = remains.alternative ? [textPart('alternative', remains.alternative, stored.MAIL_CONTENT)] : [];
  const copies = exactCopies({ ...row, ...values }, stored).filter(({ content }) => content);
  const parts = [...remains.parts, ...copies, ...plain];
  await storeBlobs(batch, contentsOf(remains.files));
  deleteParts(batch, [id]);
  batch.add({ kind: 'insert', table: 'outbox_part', rows: parts.map((part, seq) => ({ ...part, sendId: id, seq })) });

  const { actor, now } = deed;
  const { state, erasedAt, format } = change.record;
  const mustCancel = isDropped && table === '_send' && (isWaiting(state) || state === 'H');
  const ended = mustCancel ? cancel(change, now, { actor, detail: 'Its recipient was erased' }) : change;
  // With the marks of the new texts, the edit is not taken for the ERP's.
  const counted = {
    marks: marksOf(stored),
    parts: parts.length,
    enclosures: countEnclosures(parts),
    erasedAt: isDropped ? now : erasedAt,
    format: remains.format ?? format,
  };
  const erased = recordWithout(person, amend(ended, counted, now), deed);
  return { ...erased, addressed: addressedTo(stored), addresses: change.addresses && addressesOf(addressedTo(stored)) };
}

const holds = (person: Person, row: SendRow): boolean =>
  [...TEXT_COLUMNS, 'LOGIN' as const].some((column) => person.isIn(row[column])) || addressedTo(row).some(person.is);

/** The rows with an id: one in `_send`, and any number in the archive. */
async function readRows(session: Session, id: number): Promise<{ table: Table; row: SendRow }[]> {
  const tables = ['_send', 'outbox_archive'] as const;
  const found = await Promise.all(tables.map((table) => readEveryRow(session, table, [id], 'whole')));
  return tables.flatMap((table, place) => found[place]?.map((row) => ({ table, row })) ?? []);
}

/** Whether the person is in what the service itself keeps about a message. Learns the names that it finds there. */
async function isKnownBy(session: Session, person: Person, record: MessageRecord | undefined): Promise<boolean> {
  if (!record) return false;
  const [addresses, parts] = await Promise.all([
    readIndexedAddresses(session, [record.id]),
    readParts(session, [record.id]),
  ]);
  const texts = [
    record.recipients,
    record.lastError,
    record.proof,
    ...(parts.get(record.id) ?? []).flatMap(({ content, filename }) => [content, filename]),
  ];
  const raw = parts.get(record.id)?.find(({ kind }) => kind === 'raw');
  const inHeader = raw ? addressesInHeader(splitRaw(await readFile(session, raw))).filter(person.is) : [];
  for (const { name } of inHeader) person.learnName(name);
  return inHeader.length > 0 || addresses.some(person.is) || texts.some(person.isIn);
}

/** Learns the person's names from the messages with this id, and returns how many of them hold the address. */
export async function examineMessage(session: Session, person: Person, id: number): Promise<number> {
  const [rows, records, parts] = await Promise.all([
    readRows(session, id),
    readRecords(session, [id]),
    readParts(session, [id]),
  ]);
  for (const { row } of rows) learnNames(person, withExactText(row, parts.get(id) ?? []).row);
  const isKnown = await isKnownBy(session, person, records.get(id));
  return rows.filter(({ row }) => holds(person, row)).length || Number(isKnown);
}

/** Returns the message's record, if the person was in it. */
export async function eraseMessage(
  core: Needs<'store'>,
  batch: Batch,
  person: Person,
  id: number,
  deed: Deed,
  circumstances: Circumstances,
): Promise<MessageRecord | undefined> {
  const record = (await readRecords(batch, [id])).get(id);
  if (record?.state === 'R') throw new NotYet();
  const rows = await readRows(batch, id);
  const isKnown = await isKnownBy(batch, person, record);

  let result: Change | undefined;
  for (const { table, row } of rows) {
    const isOwn =
      record !== undefined &&
      (table === '_send' ? identityOf(record, row) !== 'other' : record.archived && record.kiedy === row.KIEDY);
    if (!holds(person, row) && !(isOwn && isKnown)) continue;
    const own =
      table === '_send' ? followRow(record, row, circumstances) : isOwn && !result ? unchanged(record) : undefined;
    result = (await eraseRow(core, batch, person, table, row, own, deed)) ?? result;
  }
  // Its row was deleted, or now belongs to another message.
  if (!result && record && isKnown) {
    deleteParts(batch, [id]);
    result = recordWithout(
      person,
      amend(unchanged(record), { parts: 0, enclosures: 0, erasedAt: deed.now }, deed.now),
      deed,
    );
  }
  if (!result) return undefined;
  deleteAddressed(batch, id, person.address);
  await saveChanges(batch, [result]);
  return result.record;
}
