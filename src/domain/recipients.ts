import type { MessageRecord } from './message.js';

export const RECIPIENT_STATUSES = ['pending', 'sent', 'refused', 'delivered', 'bounced'] as const;

/** What became of one recipient. */
export interface Recipient {
  address: string;
  status: (typeof RECIPIENT_STATUSES)[number];
  reply: string | null;
}

/** Replies that the service gives in a server's place. */
export const NOT_AN_ADDRESS = 'Not an e-mail address';
export const CAPTURED = 'Captured as';
export const REDIRECTED = 'Redirected to';
export const SUPPRESSED = 'Suppressed:';

export const recipientsOf = (record: Pick<MessageRecord, 'recipients'> | undefined): Recipient[] =>
  record?.recipients ? JSON.parse(record.recipients) : [];

export const isPending = ({ status }: Recipient): boolean => status === 'pending';

/** Handed over once, whatever was heard of it later. */
export const wasServed = ({ status }: Recipient): boolean =>
  status === 'sent' || status === 'delivered' || status === 'bounced';

/** Their copy went to a file or to `redirectTo`, so they do not have it. */
export const wasDiverted = ({ reply }: Recipient): boolean =>
  reply !== null && (reply.startsWith(CAPTURED) || reply.startsWith(REDIRECTED));

export const addressKey = ({ address }: { address: string }): string => address.toLowerCase();

/** The domain that the next attempt depends on first. Cut to fit its column: it only tells domains apart. */
export function domainOf(recipients: Recipient[]): string {
  const address = recipients.find(isPending)?.address ?? '';
  return address.slice(address.lastIndexOf('@') + 1).slice(-60);
}

/** Nobody is left waiting in a row that something else has marked as sent. */
export const assumedSent = (recipient: Recipient): Recipient =>
  isPending(recipient) ? { ...recipient, status: 'sent' } : recipient;

/** Lays what is known over the present recipients. Whoever was served stays on record, even if since edited out. */
export function withKnown(addressed: Recipient[], known: Recipient[]): Recipient[] {
  if (!known.length) return addressed;
  const byAddress = new Map(known.map((recipient) => [addressKey(recipient), recipient]));
  const present = new Set(addressed.map(addressKey));
  return [
    ...addressed.map((recipient) => byAddress.get(addressKey(recipient)) ?? recipient),
    ...known.filter((recipient) => wasServed(recipient) && !present.has(addressKey(recipient))),
  ];
}
