// How a message's state and its row's ACH and REPEAT relate. docs/architecture.md has the same rules as a table.
import type { MessageRecord, State } from './message.js';

type Known = Pick<MessageRecord, 'state' | 'ach' | 'writeBackPending'>;

/**
 * The one definition of a message's state. The ERP may have edited the row since the record was written, and the edit
 * shows at once. The search and the view outbox_mailqueue say the same in SQL, and a test holds them to this function.
 */
export function stateOf({ ACH, REPEAT }: { ACH: string; REPEAT: number | null }, record: Known | undefined): State {
  if (record?.state === 'R') return 'R';
  // A copy that has left cannot be held or cancelled any more.
  if (record?.state === 'Y' && (record.writeBackPending || ACH === 'X')) return 'Y';
  // The service has not yet written its own result to the row, so the unchanged old value is not a request of the ERP.
  if (record?.writeBackPending && ACH === record.ach) return record.state;
  if (ACH === '1') return 'Y';
  if (ACH === 'X') return 'X';
  if (ACH !== '0') return 'H';
  if (record?.ach !== '0') return 'N';
  // ACH = '0' stands for several states, and only the record tells them apart.
  const stays = record.state === 'F' || record.state === 'H' || (record.state === 'D' && REPEAT !== 0);
  return stays ? record.state : 'N';
}

/** The ACH that goes with a state. A held row keeps the value that holds it. */
export function achOf({ state, ach }: Known): string {
  if (state === 'H') return ach;
  return state === 'Y' ? '1' : state === 'X' ? 'X' : '0';
}
