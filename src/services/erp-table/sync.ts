// Acts on what the ERP has done to rows of `_send`.

import { amend, type Change, hasEffect, type MessageRecord } from '../../domain/message.js';
import type { Recipient } from '../../domain/recipients.js';
import { reasonOf, StoreUnavailable } from '../../errors.js';
import { readAccounts } from '../../store/accounts.js';
import type { Batch } from '../../store/batch.js';
import { chunks } from '../../store/lists.js';
import { writeMeta } from '../../store/meta.js';
import { readIndexedAddresses, readRecords } from '../../store/records.js';
import { confirmDeleted, readSendRows, type SendRow } from '../../store/send-rows.js';
import { measureStaged } from '../../store/staged.js';
import type { Needs } from '../core.js';
import { applyChanges } from '../ledger/ledger.js';
import { isVouchedByKiedy } from './identity.js';
import { type Circumstances, reconcile, rowDeleted, showsSecondSender } from './reconcile.js';
import { accountOf } from './rows.js';
import { takeUpStaged } from './staged.js';
import { changeDespiteBlockedRows, needsWriteBack, saveChanges } from './write-back.js';

export async function circumstancesOf(
  { config, store }: Needs<'config' | 'store'>,
  now: number,
): Promise<Circumstances> {
  return { config, zone: await store.zone(config.timezone), now };
}

/** A row, with its record brought in line with it. */
export interface Current {
  row: SendRow;
  change: Change;
}

/**
 * The records must have been read before the rows. The other way round, a send could be recorded between the two reads,
 * and its row's old ACH = '0' would look like a request to send it again. This way round, the record's version has
 * moved, and the batch is not written.
 */
export async function reconcileAll(
  batch: Batch,
  records: Map<number, MessageRecord>,
  rows: SendRow[],
  circumstances: Circumstances,
): Promise<Current[]> {
  const { config, now } = circumstances;
  const namesOtherAccount = rows.some((row) => !config.accounts.has(accountOf(row, config)));
  const doubted = rows.filter((row) => {
    const record = records.get(row.ID_SEND);
    return record && !isVouchedByKiedy(record, row);
  });
  const staged = await measureStaged(
    batch,
    doubted.map((row) => row.ID_SEND),
  );
  const informed = {
    ...circumstances,
    knownAccounts: namesOtherAccount ? await readAccounts(batch) : circumstances.knownAccounts,
    bringingContent: new Set(staged.map(({ id }) => id)),
  };
  const all = rows.map((row) => ({ row, change: reconcile(records.get(row.ID_SEND), row, informed) }));
  if (all.some(({ change }) => showsSecondSender(change))) writeMeta(batch, 'secondSenderAt', String(now));
  return all;
}

/** Reads messages as they stand now. Those whose rows are locked or gone are left out. */
export async function readCurrent(batch: Batch, ids: number[], circumstances: Circumstances): Promise<Current[]> {
  const records = await readRecords(batch, ids);
  const rows = await readSendRows(batch, ids, 'start');
  // A long pass began a while ago, and a record changed since then must not seem to come from the future.
  const now = Math.max(circumstances.now, Date.now());
  return reconcileAll(batch, records, [...rows.values()], { ...circumstances, now });
}

async function syncDeletions({ store }: Needs<'store'>, ids: number[], now: number): Promise<void> {
  try {
    await store.change(async (batch) => {
      const records = await readRecords(batch, ids);
      const gone = (await confirmDeleted(batch, ids)).flatMap((id) => records.get(id) ?? []);
      const open = gone.filter(({ state, archived }) => state !== 'R' && !archived);
      const indexed = await readIndexedAddresses(
        batch,
        open.map(({ id }) => id),
      );
      const addressedBy = (id: number): Recipient[] =>
        indexed.flatMap(({ sendId, address }) => (sendId === id ? { address, status: 'pending', reply: null } : []));
      await applyChanges(
        batch,
        open.map((record) => ({
          ...rowDeleted(record, now),
          addressed: record.recipients ? undefined : addressedBy(record.id),
        })),
      );
    });
  } catch (error) {
    // A DELETE that is not yet committed must not stop the pass. The next one asks again.
    if (!(error instanceof StoreUnavailable)) throw error;
  }
}

async function syncTogether(
  core: Needs<'config' | 'store' | 'log' | 'wake'>,
  ids: number[],
  now: number,
): Promise<number> {
  const circumstances = await circumstancesOf(core, now);
  const found = await changeDespiteBlockedRows(core, async (batch, mayWriteBack) => {
    const all = await readCurrent(batch, ids, circumstances);
    const changes = all.flatMap(({ change }) => {
      if (hasEffect(change)) return change;
      return mayWriteBack && needsWriteBack(change.record) ? amend(change, {}, now) : [];
    });
    await saveChanges(batch, changes, { mayWriteBack });
    return all;
  });
  await takeUpStaged(core, ids, now);
  const changed = found.flatMap(({ change }) => (hasEffect(change) ? change.record : []));
  for (const account of new Set(changed.flatMap(({ state, account }) => (state === 'N' ? account : []))))
    core.wake(account);
  const present = new Set(found.map(({ row }) => row.ID_SEND));
  if (present.size < ids.length)
    await syncDeletions(
      core,
      ids.filter((id) => !present.has(id)),
      now,
    );
  return changed.length;
}

/** A row that cannot be read or recorded harms only itself. It stays as it is, and health reports it. */
async function syncAroundBadRows(
  core: Needs<'config' | 'store' | 'log' | 'wake'>,
  ids: number[],
  now: number,
): Promise<number> {
  try {
    return await syncTogether(core, ids, now);
  } catch (error) {
    if (error instanceof StoreUnavailable) throw error;
    if (ids.length === 1) {
      core.log.error({ id: ids[0], reason: reasonOf(error) }, 'Could not pick up a row');
      return 0;
    }
    let changed = 0;
    for (const half of chunks(ids, Math.ceil(ids.length / 2))) changed += await syncAroundBadRows(core, half, now);
    return changed;
  }
}

/** Also makes the write-backs that are pending for these rows. Returns how many records changed. */
export async function sync(
  core: Needs<'config' | 'store' | 'log' | 'wake'>,
  ids: number[],
  now: number,
): Promise<number> {
  let changed = 0;
  for (const some of chunks([...new Set(ids)], core.store.messagesAtOnce))
    changed += await syncAroundBadRows(core, some, now);
  return changed;
}
