// The one path for what is heard of recipients after a send, from a mailbox or from a provider.

import { mayBeAboutLastCopy, noteRecipient } from '../../domain/feedback.js';
import { hasEffect, type MessageRecord, unchanged } from '../../domain/message.js';
import { isPending, type Recipient, recipientsOf, wasServed } from '../../domain/recipients.js';
import type { Batch } from '../../store/batch.js';
import { readByClientMessageId, readIndexedAddresses, readRecords } from '../../store/records.js';
import type { Session } from '../../store/store.js';
import type { SuppressionRow } from '../../store/tables.js';
import { idIn } from '../erp-table/rows.js';
import { applyChanges } from '../ledger/ledger.js';
import { suppress, suppression } from '../ledger/suppressions.js';

export interface Heard extends Recipient {
  /** The address does not exist. */
  isHard?: boolean;
}

/** The messages that have one of these Message-IDs now, the likeliest first. One that was sent anew since has another. */
export async function readQuoted(session: Session, messageIds: string[]): Promise<MessageRecord[]> {
  const records = await readRecords(session, messageIds.map(idIn).filter(Boolean));
  const own = messageIds.flatMap((messageId) => {
    const record = records.get(idIn(messageId));
    return record?.messageId.toLowerCase() === messageId.toLowerCase() ? record : [];
  });
  if (own.length) return own.slice(0, 1);
  return messageIds.length ? readByClientMessageId(session, messageIds) : [];
}

/** Those who have, or may have, been handed a copy. */
async function readReachable(session: Session, record: MessageRecord): Promise<string[]> {
  const known = recipientsOf(record);
  if (known.length && record.state !== 'R') {
    const mayHaveIt = (one: Recipient): boolean => wasServed(one) || (isPending(one) && record.possibleDuplicate === 1);
    return known.filter(mayHaveIt).map(({ address }) => address);
  }
  // The send has not been recorded yet.
  return (await readIndexedAddresses(session, [record.id])).map(({ address }) => address);
}

/** Notes the news for the first of the messages that it is about. `heardOf` says what it means for a message's recipients. */
export async function noteHeard(
  batch: Batch,
  records: MessageRecord[],
  { actor, at, heardOf }: { actor: string; at: number; heardOf(reachable: string[]): Heard[] },
  now: number,
): Promise<void> {
  for (const record of records.filter((one) => mayBeAboutLastCopy(one, at))) {
    const heard = heardOf(await readReachable(batch, record));
    if (!heard.length) continue;
    let change = unchanged(record);
    const unknown: SuppressionRow[] = [];
    for (const { isHard, ...recipient } of heard) {
      const noted = noteRecipient(change, recipient, actor, now);
      if (isHard && noted !== change)
        unknown.push(suppression('unknown_address', recipient.address, { detail: recipient.reply }, now));
      change = noted;
    }
    await suppress(batch, unknown);
    return applyChanges(batch, [change].filter(hasEffect));
  }
}
