import { amend, type Change, type MessageRecord, unchanged } from '../../domain/message.js';
import { addressKey, type Recipient, recipientsOf } from '../../domain/recipients.js';
import { Problem } from '../../errors.js';
import { isSignedWith, type WebhookSignature } from '../../mail/transports/mailgun.js';
import { insertKeys, readKeys } from '../../store/keys.js';
import { readRecords } from '../../store/records.js';

import { oneLine, sha256, shorten } from '../../text.js';
import { MINUTE, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { idIn } from '../erp-table/rows.js';
import { applyChanges } from '../ledger/ledger.js';

export interface MailgunEvent {
  event?: string;
  severity?: string;
  reason?: string;
  recipient?: string;
  timestamp?: number;
  message?: { headers?: { 'message-id'?: string } };
  'delivery-status'?: { code?: number | string; message?: string; description?: string };
}

/** How far Mailgun's clock may be behind ours. */
const MAILGUN_CLOCK_LAG = 5 * MINUTE;

function recipientIn(event: MailgunEvent): Recipient | undefined {
  const bounced = event.event === 'rejected' || (event.event === 'failed' && event.severity === 'permanent');
  if (!event.recipient || (!bounced && event.event !== 'delivered')) return undefined;
  const { code, message, description } = event['delivery-status'] ?? {};
  const reply =
    shorten(oneLine([code, message || description || event.reason].filter(Boolean).join(' ')), 500) ||
    (event.event ?? null);
  return { address: event.recipient, status: bounced ? 'bounced' : 'delivered', reply };
}

/** A bounce outranks a delivery whichever is heard first, so neither order nor repetition changes the result. */
export function noteRecipient(record: MessageRecord, heard: Recipient, now: number): Change | undefined {
  const recipients = recipientsOf(record);
  const known = recipients.find((recipient) => addressKey(recipient) === addressKey(heard));
  // Before the send is recorded, the list of recipients is not there yet.
  if (
    known ? known.status === heard.status || known.status === 'bounced' : record.state !== 'R' && record.state !== 'N'
  )
    return undefined;
  const updated = known
    ? recipients.map((recipient) => (recipient === known ? { ...heard, address: known.address } : recipient))
    : [...recipients, heard];
  const bounce =
    heard.status === 'bounced' && record.state === 'Y'
      ? ({ bounced: 1, refusedAt: now, acknowledged: 0, lastError: heard.reply } as const)
      : {};
  const note = {
    event: heard.status === 'bounced' ? 'bounced' : 'delivered',
    actor: 'Mailgun',
    detail: `${heard.address}: ${heard.reply}`,
  } as const;
  return amend(unchanged(record), { recipients: JSON.stringify(updated), ...bounce }, now, note);
}

/** Throws a 401 for a wrong signature, and a 406, which tells Mailgun not to retry, for a token that came with another event. */
export async function receiveMailgunEvent(
  { config, store }: Needs<'config' | 'store'>,
  signature: WebhookSignature,
  event: MailgunEvent,
  now: number,
): Promise<void> {
  const keys = [...config.accounts.values()].flatMap(({ transport }) =>
    transport.kind === 'mailgun' && transport.webhookKey ? [transport.webhookKey] : [],
  );
  if (!keys.some((key) => isSignedWith(key, signature)))
    throw new Problem(401, 'signature: does not match any webhookKey');
  const messageId = `<${event.message?.headers?.['message-id']?.replace(/^<|>$/g, '')}>`;
  const id = idIn(messageId);
  // The signature does not cover the event, so each is good for one event only. It signs timestamp and token joined.
  const claim = {
    keyHash: sha256(`mailgun ${signature.timestamp}${signature.token}`),
    bodyHash: sha256(JSON.stringify(event)),
  };

  await store.change(async (batch) => {
    const [earlier] = await readKeys(batch, [claim.keyHash]);
    if (earlier && earlier.bodyHash !== claim.bodyHash)
      throw new Problem(406, 'signature.token: was already used for another event');
    if (earlier) return;
    insertKeys(batch, [{ ...claim, company: '', place: 0, sendId: 0, answer: null }]);
    const record = (await readRecords(batch, [id])).get(id);
    const heard = recipientIn(event);
    if (!heard || record?.messageId !== messageId || record.firstTriedAt === null) return;
    // What happened before a requeue says nothing about the copy sent after it.
    if (
      event.timestamp &&
      event.timestamp * SECOND < record.sinceAt - MAILGUN_CLOCK_LAG &&
      record.sinceAt > record.firstTriedAt
    )
      return;
    if (record.state === 'N' && !record.attempts) return;
    const change = noteRecipient(record, heard, now);
    if (change) await applyChanges(batch, [change]);
  });
}
