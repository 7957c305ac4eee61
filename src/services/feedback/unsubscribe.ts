import { amend, unchanged } from '../../domain/message.js';
import { addressKey, type Recipient, recipientsOf } from '../../domain/recipients.js';
import { readRecords } from '../../store/records.js';
import { quote } from '../../text.js';
import type { Needs } from '../core.js';
import type { Subscription } from '../delivery/unsubscribe-links.js';
import { feedEntry } from '../ledger/feed.js';
import { applyChanges } from '../ledger/ledger.js';
import { suppress, suppression } from '../ledger/suppressions.js';

/** A second time changes nothing. */
export async function unsubscribe(
  { store }: Needs<'store'>,
  { id, list, address }: Subscription,
  now: number,
): Promise<void> {
  await store.change(async (batch) => {
    const [added] = await suppress(batch, [suppression('unsubscribed', address, { list }, now)]);
    if (!added) return;
    const found = (await readRecords(batch, [id])).get(id);
    const recipients = recipientsOf(found).filter((recipient) => addressKey(recipient) === addressKey({ address }));
    const recipient: Recipient = { address, status: 'sent', reply: null };
    if (found?.list === list && recipients.length) {
      const note = {
        event: 'unsubscribed',
        actor: 'recipient',
        detail: `${address} left the list ${quote(list)}`,
      } as const;
      return applyChanges(batch, [amend(unchanged(found), {}, now, note)]);
    }
    // The message is no longer kept, and the ERP must hear of it all the same.
    const message = { id, list, state: 'Y', account: '', origin: null, refs: null, resendOf: null } as const;
    batch.add({
      kind: 'feed',
      entries: [feedEntry('recipient.unsubscribed', message, JSON.stringify([recipient]), now)],
    });
  });
}
