import { Problem } from '../../errors.js';
import { saysNoSuchAddress } from '../../mail/bounces/unknown-address.js';
import { isSignedWith, type WebhookSignature } from '../../mail/transports/mailgun.js';
import { insertKeys, readKeys } from '../../store/keys.js';
import { oneLine, sha256, shorten } from '../../text.js';
import { DAY, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { type Heard, noteHeard, readQuoted } from './hearing.js';

export interface MailgunEvent {
  event?: string;
  severity?: string;
  reason?: string;
  recipient?: string;
  timestamp?: number;
  message?: { headers?: { 'message-id'?: string } };
  'delivery-status'?: { code?: number | string; message?: string; description?: string };
  reject?: { reason?: string; description?: string };
}

/** Mailgun retries for 8 hours. A token is remembered for as long as its signature is accepted. */
export const SIGNATURE_LASTS = 3 * DAY;

function heardIn(event: MailgunEvent, reachable: string[]): Heard[] {
  const isRejected = event.event === 'rejected';
  const bounced = isRejected || (event.event === 'failed' && event.severity === 'permanent');
  if (!bounced && event.event !== 'delivered') return [];
  const { code, message, description } = event['delivery-status'] ?? {};
  const words = message || description || event.reject?.reason || event.reject?.description || event.reason;
  const reply = shorten(oneLine([code, words].filter(Boolean).join(' ')), 500) || (event.event ?? null);
  // A rejection is of the whole message, and names nobody.
  const { recipient } = event;
  const addresses = reachable.filter((address) =>
    recipient ? address.toLowerCase() === recipient.toLowerCase() : isRejected,
  );
  const isHard = bounced && !isRejected && saysNoSuchAddress(reply ?? '');
  return addresses.map((address) => ({ address, status: bounced ? 'bounced' : 'delivered', reply, isHard }));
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
  const signedAt = Number(signature.timestamp) * SECOND;
  if (!(Math.abs(now - signedAt) < SIGNATURE_LASTS))
    throw new Problem(406, 'signature.timestamp: is more than three days from now');
  const messageId = `<${event.message?.headers?.['message-id']?.replace(/^<|>$/g, '')}>`;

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
    insertKeys(batch, [{ ...claim, company: '', place: Math.floor(signedAt / DAY), sendId: 0, answer: null }]);
    const at = event.timestamp ? event.timestamp * SECOND : now;
    const heardOf = (reachable: string[]): Heard[] => heardIn(event, reachable);
    await noteHeard(batch, await readQuoted(batch, [messageId]), { actor: 'Mailgun', at, heardOf }, now);
  });
}
