import { reasonOf, StoreUnavailable } from '../../errors.js';
import { writeMeta } from '../../store/meta.js';
import { type Change, readRecords, saveChanges } from '../../store/records.js';
import { confirmDeleted, readSendRows, type SendRow } from '../../store/send-rows.js';
import { chunks } from '../../store/sets.js';
import type { Transaction } from '../../store/store.js';
import type { MessageRecord } from '../../store/tables.js';
import type { Core } from '../core.js';
import { type Circumstances, reconcile, rowDeleted, showsSecondSender } from './reconcile.js';

export const ROWS_A_TRANSACTION = 500;

export async function circumstancesOf({ config, store }: Core, now: number): Promise<Circumstances> {
  return { config, zone: await store.zone(config.timezone), now };
}

/** A row, with its record brought in line with it. */
export interface Current {
  row: SendRow;
  stored?: MessageRecord;
  change: Change;
}

export async function reconcileAll(
  tx: Transaction,
  rows: SendRow[],
  records: Map<number, MessageRecord>,
  circumstances: Circumstances,
): Promise<Current[]> {
  const all = rows.map((row) => {
    const stored = records.get(row.ID_SEND);
    return { row, stored, change: reconcile(stored, row, circumstances) };
  });
  if (all.some(({ stored, change }) => showsSecondSender(stored, change)))
    await writeMeta(tx, 'secondSenderAt', String(circumstances.now));
  return all;
}

/** Reads messages as they stand now. Those whose rows are locked or gone are left out. Call under the application lock. */
export async function readCurrent(tx: Transaction, ids: number[], circumstances: Circumstances): Promise<Current[]> {
  const rows = await readSendRows(tx, ids, 'start');
  return reconcileAll(tx, [...rows.values()], await readRecords(tx, ids), circumstances);
}

/** Runs a transaction that writes ACH and REPEAT, and again without that if `_send` is locked or its trigger fails. */
export async function sparingSend<T>(
  { store, log }: Core,
  work: (tx: Transaction, touchSend: boolean) => Promise<T>,
): Promise<T> {
  try {
    return await store.locked((tx) => work(tx, true));
  } catch (error) {
    const result = await store.locked((tx) => work(tx, false));
    log.warn({ reason: reasonOf(error) }, 'Could not use _send just now; ACH and REPEAT will follow');
    return result;
  }
}

async function followDeletions({ store }: Core, ids: number[], now: number): Promise<void> {
  const before = await readRecords(store.own, ids);
  const deleted = await confirmDeleted(store.own, ids).catch((error) => {
    // A DELETE that is not yet committed must not stop the pass. The next one asks again.
    if (error instanceof StoreUnavailable) return [];
    throw error;
  });
  if (!deleted.length) return;
  await store.locked(async (tx) => {
    const records = [...(await readRecords(tx, deleted)).values()];
    // An id that has meanwhile gone to a new message, or to the archive, is not a deletion.
    const gone = records.filter(
      ({ id, state, messageId, archived }) => state !== 'R' && !archived && messageId === before.get(id)?.messageId,
    );
    await saveChanges(
      tx,
      gone.map((record) => rowDeleted(record, now)),
    );
  });
}

/** Acts on what the ERP did to these rows, and writes what is owed to them. Returns how many records changed. */
export async function follow(core: Core, ids: number[], now: number): Promise<number> {
  let changed = 0;
  for (const chunk of chunks(ids, ROWS_A_TRANSACTION)) {
    const circumstances = await circumstancesOf(core, now);
    const found = await sparingSend(core, async (tx, touchSend) => {
      const all = await readCurrent(tx, chunk, circumstances);
      const changes = all.filter(
        ({ stored, change }) => change.record !== stored || (stored.owed && stored.state !== 'R'),
      );
      await saveChanges(
        tx,
        changes.map(({ change }) => change),
        { touchSend },
      );
      return all;
    });
    const records = found.filter(({ stored, change }) => change.record !== stored).map(({ change }) => change.record);
    changed += records.length;
    for (const account of new Set(records.filter(({ state }) => state === 'N').map((record) => record.account)))
      core.wake(account);
    const present = new Set(found.map(({ row }) => row.ID_SEND));
    if (present.size < chunk.length)
      await followDeletions(
        core,
        chunk.filter((id) => !present.has(id)),
        now,
      );
  }
  return changed;
}
