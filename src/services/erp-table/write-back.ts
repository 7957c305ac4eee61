// Writes ACH and REPEAT to `_send`. A row that the ERP holds is passed over, and its write-back stays pending.
import { achOf } from '../../domain/ach.js';
import type { Change, MessageRecord } from '../../domain/message.js';
import { reasonOf } from '../../errors.js';
import type { Batch, SeenRow } from '../../store/batch.js';
import type { SendRow } from '../../store/send-rows.js';
import type { Needs } from '../core.js';
import { applyChanges } from '../ledger/ledger.js';

export const asSeen = ({ ID_SEND, KIEDY, ACH }: SendRow): SeenRow => ({ id: ID_SEND, kiedy: KIEDY, seen: ACH });

/** ACH = 'X' is never overwritten. A message on the wire is written back with its result. */
export const needsWriteBack = ({ writeBackPending, ach, state }: MessageRecord): boolean =>
  writeBackPending === 1 && ach !== 'X' && state !== 'R';

/** With `mayWriteBack` off, `_send` is left alone, so nothing that the ERP does can hold the changes up. */
export function saveChanges(batch: Batch, changes: Change[], { mayWriteBack = true } = {}): Promise<void> {
  const writeBacks = changes.flatMap(({ record }) => {
    if (!mayWriteBack || !needsWriteBack(record)) return [];
    return { id: record.id, kiedy: record.kiedy, seen: record.ach, ach: achOf(record), attempts: record.attempts };
  });
  return applyChanges(batch, changes, writeBacks);
}

/** Makes a change with its write-backs, and again without them if `_send` is locked or its trigger fails. */
export async function changeDespiteBlockedRows<T>(
  { store, log }: Needs<'store' | 'log'>,
  decide: (batch: Batch, mayWriteBack: boolean, obstacle?: unknown) => Promise<T>,
): Promise<T> {
  try {
    return await store.change((batch) => decide(batch, true));
  } catch (error) {
    const result = await store.change((batch) => decide(batch, false, error));
    log.warn({ reason: reasonOf(error) }, 'Could not use _send just now; ACH and REPEAT will follow');
    return result;
  }
}
