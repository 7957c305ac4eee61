// A message, or one of its attachments, as a file.

import { recipientsOf, wasServed } from '../../domain/recipients.js';
import { Problem } from '../../errors.js';
import type { Found } from '../../store/search.js';
import type { Needs } from '../core.js';
import { authorFor, compose } from '../delivery/compose.js';
import { hashOfCopy, type Proof } from '../delivery/proof.js';
import { marksOf } from '../erp-table/identity.js';
import { adopt } from '../erp-table/reconcile.js';
import { accountOf, isErased, readContent } from '../erp-table/rows.js';
import { circumstancesOf } from '../erp-table/sync.js';
import { readFile } from '../ledger/content.js';
import type { Reach } from '../permissions.js';
import { ifConfirmed, readShown } from './shown-content.js';
import { findMessage } from './views.js';

const EDITED =
  'The row was edited after it was sent, so what was sent cannot be given. Add ?unverified=true for the row as it stands';
const UNVERIFIED = 'X-Outbox-Unverified: Written from the row as it stands. It may differ from what was sent\r\n';

export function refuseIfGone({ row, record, purged }: Found): void {
  if (purged || isErased(record, row))
    throw new Problem(
      410,
      `Message ${row.ID_SEND} was ${record?.erasedAt ? 'erased' : 'purged'}, so its content is gone`,
    );
}

/** The last copy that left, or for unsent mail the one that would. Any other answer says in its first line that it is unverified. */
export async function rawMessage(
  core: Needs<'config' | 'store' | 'linkKey'>,
  id: number,
  reach: Reach,
  { unverified = false }: { unverified?: boolean },
  now: number,
): Promise<Buffer> {
  const { store, config } = core;
  const found = await findMessage(core, id, reach, 'whole');
  refuseIfGone(found);
  const record = found.record ?? adopt(found.row, await circumstancesOf(core, now)).record;
  const proof: Proof | undefined = record.proof && !unverified ? JSON.parse(record.proof) : undefined;
  if (proof && 'erased' in proof)
    throw new Problem(410, `A recipient of message ${id} was erased, so what was sent cannot be given`);

  const { row, content } = await readContent(store.reader, ifConfirmed(record), found.row);
  const account = config.accounts.get(accountOf(row, config)) ?? config.defaultAccount;
  const author = proof ?? (await authorFor(store.reader, account, row));
  const composed = await compose(core, store.reader, author, record, row, content).catch((error) => {
    throw error instanceof Problem ? new Problem(409, `The message cannot be put together. ${error.message}`) : error;
  });
  const message = composed.write(proof);
  if (proof && hashOfCopy(message) !== proof.hash) throw new Problem(409, EDITED);

  // Another sender, or release 0.1.0, has left no proof.
  const lacksProof = !proof && (found.state === 'Y' || recipientsOf(record).some(wasServed));
  if (lacksProof && !unverified && record.marks && record.marks !== marksOf(found.row)) throw new Problem(409, EDITED);
  return lacksProof ? Buffer.concat([Buffer.from(UNVERIFIED), message]) : message;
}

export async function downloadAttachment(
  core: Needs<'config' | 'store'>,
  id: number,
  index: number,
  reach: Reach,
): Promise<Buffer> {
  const found = await findMessage(core, id, reach, 'whole');
  refuseIfGone(found);
  const file = (await readShown(core, found)).attachments[index];
  if (!file) throw new Problem(404, `Message ${id} has no attachment ${index}`);
  return file.content ?? readFile(core.store.reader, file.part);
}
