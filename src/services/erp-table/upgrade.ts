// Fills in what schema version 2 keeps about each message of version 1. Each step commits by itself and notes how far it
// got, so the ERP is never kept waiting for long, and an interrupted upgrade goes on where it stopped.

import { setTimeout as sleep } from 'node:timers/promises';
import { type AccountState, newAccountState, noteStoppage, pauseReason } from '../../domain/account-state.js';
import { causeOf } from '../../domain/cause.js';
import { refsOf } from '../../domain/feed.js';
import type { Delivery, MessageRecord } from '../../domain/message.js';
import { domainOf, recipientsOf, wasServed, withKnown } from '../../domain/recipients.js';
import { StoreUnavailable } from '../../errors.js';
import { readAccounts, saveAccount } from '../../store/accounts.js';
import type { Batch, Step } from '../../store/batch.js';
import { readHistory } from '../../store/history.js';
import { companyOf, readKeysOf } from '../../store/keys.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import { readPartKinds } from '../../store/parts.js';
import { countRecordsAfter, readRecordsAfter } from '../../store/records.js';
import { BEFORE_FIRST_ID } from '../../store/scan.js';
import { readEveryRow, type SendRow } from '../../store/send-rows.js';
import type { Session } from '../../store/store.js';
import { MINUTE, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { countEnclosures } from '../ledger/content.js';
import { indexed } from '../ledger/ledger.js';
import { marksOf } from './identity.js';
import { addressedTo, addressesOf } from './rows.js';

const RECORDS_A_STEP = 625;
const PATIENCE = 2 * MINUTE;

const idAt = (cursor: string): number => (cursor === 'start' ? BEFORE_FIRST_ID : Number(cursor));

async function upgradeAccounts(batch: Batch, now: number): Promise<void> {
  for (const [code, { state: old, version }] of await readAccounts(batch)) {
    const { pausedBy, fault, usage, limitedUntil, lastSentAt, totals } = old;
    const state: AccountState = { ...newAccountState(), pausedBy, usage, limitedUntil, lastSentAt, totals };
    state.fault = fault && { reason: fault.reason, probes: fault.probes, lastProbeAt: fault.lastProbeAt };
    if (pauseReason(state)) state.told = { paused: true, at: now };
    noteStoppage(state, now);
    saveAccount(batch, code, state, version);
  }
}

/** Each record's own row, where that is still to be found unchanged in `_send` or the archive. */
async function readOwnRows(session: Session, records: MessageRecord[]): Promise<Map<number, SendRow>> {
  const idsOf = (archived: number): number[] =>
    records.flatMap((record) => (record.archived === archived ? record.id : []));
  const kiedy = new Map(records.map((record) => [record.id, record.kiedy]));
  const rows = [
    ...(await readEveryRow(session, '_send', idsOf(0))),
    ...(await readEveryRow(session, 'outbox_archive', idsOf(1))),
  ];
  return new Map(rows.flatMap((row) => (row.KIEDY === kiedy.get(row.ID_SEND) ? [[row.ID_SEND, row]] : [])));
}

const groupedBySendId = <Row extends { sendId: number }>(rows: Row[]): Map<number, Row[]> =>
  Map.groupBy(rows, ({ sendId }) => sendId);

async function stepsFor(session: Session, records: MessageRecord[], retryLimit: number): Promise<Step[]> {
  const ids = records.map(({ id }) => id);
  const rows = await readOwnRows(session, records);
  const parts = groupedBySendId(
    await readPartKinds(
      session,
      records.flatMap(({ id, parts: count }) => (count ? id : [])),
    ),
  );
  const histories = groupedBySendId(await readHistory(session, ids));
  const upgraded = records.map((record) => {
    const { id, failures, messageId } = record;
    const row = rows.get(id);
    const known = recipientsOf(record);
    const addressed = row ? addressedTo(row) : [];
    const lastSent = record.sentAt === null ? undefined : histories.get(id)?.findLast(({ event }) => event === 'sent');
    const delivery: Delivery = { messageId, recipients: addressesOf(known.filter(wasServed)) };
    return {
      id,
      marks: row ? marksOf(row) : '',
      refs: row ? refsOf(row) : null,
      cause: record.state === 'D' ? causeOf(record.lastError) : null,
      domain: domainOf(withKnown(addressed, known)),
      enclosures: countEnclosures(parts.get(id) ?? []),
      failures: Math.min(failures, retryLimit),
      addresses: indexed(addressesOf([...addressed, ...known])).map((address) => ({ sendId: id, address })),
      delivery: lastSent ? [{ ...lastSent, data: JSON.stringify(delivery) }] : [],
    };
  });
  const keys = (await readKeysOf(session, ids)).map((key) => ({
    ...key,
    company: companyOf(rows.get(key.sendId)?.FIRMA),
  }));
  return [
    {
      kind: 'update',
      table: 'outbox_message',
      keys: ['id'],
      fields: ['marks', 'refs', 'cause', 'domain', 'enclosures', 'failures'],
      rows: upgraded,
    },
    { kind: 'insert', table: 'outbox_recipient', rows: upgraded.flatMap(({ addresses }) => addresses) },
    {
      kind: 'update',
      table: 'outbox_event',
      keys: ['sendId', 'seq'],
      fields: ['data'],
      rows: upgraded.flatMap(({ delivery }) => delivery),
    },
    {
      kind: 'update',
      table: 'outbox_key',
      keys: ['keyHash'],
      fields: ['company'],
      rows: keys.filter(({ company, sendId }) => company && sendId),
    },
  ];
}

/** Only the account of a first run has this domain, so any other shows that one was configured. */
const showsRealAccount = ({ messageId, diverted }: MessageRecord): boolean =>
  !messageId.endsWith('@example.invalid>') && diverted !== 'captured';

/** Returns how many records lay in the step, or nothing once the upgrade is complete. */
async function upgradeStep({ config, store }: Needs<'config' | 'store'>): Promise<number | undefined> {
  const cursor = await readMeta(store.reader, 'upgradedUpTo');
  if (cursor === undefined) return undefined;
  // Read outside the change, which on the embedded database keeps the ERP from writing.
  const records = await readRecordsAfter(store.reader, idAt(cursor), RECORDS_A_STEP);
  const steps = await stepsFor(store.reader, records, config.retry.limit);
  await store.change(async (batch) => {
    if ((await readMeta(batch, 'upgradedUpTo')) !== cursor) return;
    writeMeta(batch, 'upgradedUpTo', records.at(-1)?.id.toString(), { value: cursor });
    if (cursor === 'start') await upgradeAccounts(batch, Date.now());
    if (records.some(showsRealAccount)) writeMeta(batch, 'usedRealAccount', 'yes');
    for (const step of steps) batch.add(step);
  });
  return records.length;
}

/** Another instance that is upgrading too holds the same rows for as long as its step takes. */
async function patiently<T>(work: () => Promise<T>): Promise<T> {
  for (const giveUpAt = performance.now() + PATIENCE; ; await sleep(100)) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof StoreUnavailable) || performance.now() > giveUpAt) throw error;
    }
  }
}

/** Does nothing if there is nothing to upgrade. Several processes may run it at once. */
export async function upgradeData(
  core: Needs<'config' | 'store'>,
  onProgress: (done: number, total: number) => void,
): Promise<void> {
  const { reader } = core.store;
  const total = await patiently(async () => {
    const cursor = await readMeta(reader, 'upgradedUpTo');
    return cursor === undefined ? undefined : countRecordsAfter(reader, idAt(cursor));
  });
  let toldAt = -Infinity;
  for (let done = 0; total !== undefined; await sleep(1)) {
    const count = await patiently(() => upgradeStep(core));
    if (count === undefined) return;
    done += count;
    if (!count || (done < total && performance.now() - toldAt < SECOND)) continue;
    onProgress(done, total);
    toldAt = performance.now();
  }
}
