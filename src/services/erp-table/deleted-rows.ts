// When the ERP deletes a row, its addresses, history and attachments go too.
import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailable } from '../../errors.js';

import { chunks } from '../../store/lists.js';
import { readRecords } from '../../store/records.js';
import { BEFORE_FIRST_ID, scanRecords } from '../../store/scan.js';
import { confirmDeleted } from '../../store/send-rows.js';
import type { Store } from '../../store/store.js';
import { deleteUnusedFiles } from '../ledger/content.js';
import { forgetMessages } from '../ledger/ledger.js';
import { ROW_IS_MISSING } from './conditions.js';

const STRETCH = 5000;

function forgetIfDeleted(store: Store, ids: number[]): Promise<void> {
  return store.change(async (batch) => {
    const records = await readRecords(batch, ids);

    // The scan passed over locked rows, so a row that it missed may only be locked.
    const gone = (await confirmDeleted(batch, ids)).flatMap((id) => records.get(id) ?? []);
    // One that has not ended is first cancelled by the sweep, which is an event too.
    const over = gone.filter(({ state, archived }) => (state === 'Y' || state === 'X') && !archived);
    forgetMessages(batch, over);
  });
}

/** Returns whether every row could be looked at. */
export async function forgetDeletedRows(store: Store, signal?: AbortSignal): Promise<boolean> {
  let isComplete = true;
  let after = BEFORE_FIRST_ID;
  do {
    const { ids, next } = await scanRecords(store.internal, 'all', ROW_IS_MISSING, after, STRETCH);
    for (const some of chunks(ids, store.messagesAtOnce)) {
      if (signal?.aborted) break;
      try {
        await forgetIfDeleted(store, some);
      } catch (error) {
        // A DELETE that is not yet committed.
        if (!(error instanceof StoreUnavailable)) throw error;
        isComplete = false;
      }
    }
    after = next;
    await sleep(1);
  } while (after !== BEFORE_FIRST_ID && !signal?.aborted);
  if (signal?.aborted) return false;
  await deleteUnusedFiles(store);
  return isComplete;
}
