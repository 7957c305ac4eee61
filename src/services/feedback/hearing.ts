// The one path for what is heard of recipients after a send, from a mailbox or from a provider.

import { noteRecipient } from '../../domain/feedback.js';
import { hasEffect, type MessageRecord, unchanged } from '../../domain/message.js';
import { isPending, type Recipient, recipientsOf, wasServed } from '../../domain/recipients.js';
import type { Batch } from '../../store/batch.js';
import { readIndexedAddresses, readRecords } from '../../store/records.js';
import type { Session } from '../../store/store.js';
import type { SuppressionRow } from '../../store/tables.js';
import { idIn } from '../erp-table/rows.js';
import { applyChanges } from '../ledger/ledger.js';
import { suppress, suppression } from '../ledger/suppressions.js';

export interface Heard extends Recipient {
  /** The address does not exist. */
  isHard?: boolean;
}

/** The record of the message that has this Message-ID now. A message that was sent anew since has another. */
export async function readQuoted(session: Session, messageId: string): Promise<MessageRecord | undefined> {
  const id = idIn(messageId);
  const record = id ? (await readRecords(session, [id])).get(id) : undefined;
  return record?.messageId.toLowerCase() === messageId.toLowerCase() ? record : undefined;
}

/** Those who have, or may have, been handed a copy. */
export async function readReachable(session: Session, record: MessageRecord): Promise<string[]> {
  const known = recipientsOf(record);
  if (known.length && record.state !== 'R') {
    const mayHaveIt = (one: Recipient): boolean => wasServed(one) || (isPending(one) && record.possibleDuplicate === 1);
    return known.filter(mayHaveIt).map(({ address }) => address);
  }
  // The send has not been recorded yet.
  return (await readIndexedAddresses(session, [record.id])).map(({ address }) => address);
}

export async function noteHeard(
  batch: Batch,
  record: MessageRecord,
  heard: Heard[],
  actor: string,
  now: number,
): Promise<void> {
  let change = unchanged(record);
  const unknown: SuppressionRow[] = [];
  for (const { isHard, ...recipient } of heard) {
    const noted = noteRecipient(change, recipient, actor, now);
    if (isHard && noted !== change)
      unknown.push(suppression('unknown_address', recipient.address, { detail: recipient.reply }, now));
    change = noted;
  }
  await suppress(batch, unknown);
  if (hasEffect(change)) await applyChanges(batch, [change]);
}
