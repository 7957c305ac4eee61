// Makes a row of a message that came by SMTP.

import { addressKey } from '../../domain/recipients.js';
import { Problem } from '../../errors.js';
import { readRecords } from '../../store/records.js';
import { asBuffer } from '../../text.js';
import { HOUR } from '../../time.js';
import type { Needs } from '../core.js';
import { idIn } from '../erp-table/rows.js';
import { hasScope } from '../permissions.js';
import { Drafter } from './draft.js';
import type { Item } from './plan.js';
import { fitsColumn, type Submitted } from './submitted.js';

/** A client that missed the 250 tries again within this time. Later, the same bytes are meant as another message. */
const REPEATS_FOR = 2 * HOUR;

/** An account that leads back to this listener would have its mail marked as sent, though it never left. */
async function refuseLoop({ store }: Needs<'store'>, messageId: string): Promise<void> {
  const id = idIn(messageId);
  const record = id ? (await readRecords(store.internal, [id])).get(id) : undefined;
  if (record?.state === 'R' && record.messageId === messageId)
    throw new Problem(
      409,
      'Mail loop: this message comes from ERP Outbox itself. Point its account at a real mail server',
    );
}

export async function draftSubmission(
  core: Needs<'config' | 'store'>,
  submitted: Submitted,
  now: number,
): Promise<Item> {
  const { caller, raw, message, author, outboxId, clientMessageId, keyHash } = submitted;
  if (outboxId) await refuseLoop(core, outboxId);
  const draft = await new Drafter(core, caller, now).draft(message, { raw: asBuffer(raw) });
  const account = core.config.accounts.get(draft.values.account);
  const isAnothers = author && account && addressKey(author) !== addressKey(account.from);
  // The row then shows who sent it, and an erasure finds the message.
  if (isAnothers && fitsColumn([author.address], 'REPLY_TO')) draft.row.REPLY_TO = author.address;
  // Whether the account allows it is decided when it is sent, as for any other row.
  if (isAnothers && hasScope(caller, 'send-as')) draft.row.SEND_AS_USER = 1;
  draft.values.clientMessageId = clientMessageId;
  return { draft, claim: keyHash ? { keyHash, bodyHash: '', lastsFor: REPEATS_FOR } : undefined };
}
