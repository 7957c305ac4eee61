// What is heard of a recipient after the mail server has taken the message.

import { MINUTE } from '../time.js';
import { amend, type Change, type MessageRecord } from './message.js';
import { addressKey, type Recipient, recipientsOf, wasDiverted } from './recipients.js';

/** How far the clock of whoever reports may be behind ours. */
const CLOCK_LAG = 5 * MINUTE;

/** Whether something that happened at this time can be about the copy that was sent last. */
export function mayBeAboutLastCopy({ state, attempts, firstTriedAt, sinceAt }: MessageRecord, time: number): boolean {
  if (firstTriedAt === null || (state === 'N' && !attempts)) return false;
  const wasRequeued = sinceAt > firstTriedAt;
  return !wasRequeued || time >= sinceAt - CLOCK_LAG;
}

/** A bounce outranks a delivery whichever is heard first, so neither order nor repetition changes the result. */
export function noteRecipient(change: Change, heard: Recipient, actor: string, now: number): Change {
  const { record } = change;
  const recipients = recipientsOf(record);
  const known = recipients.find((recipient) => addressKey(recipient) === addressKey(heard));
  // Before the send is recorded, the list of recipients is not there yet.
  const isNews = known
    ? known.status !== heard.status && known.status !== 'bounced' && !wasDiverted(known)
    : record.state === 'R' || record.state === 'N';
  if (!isNews) return change;

  const updated = known
    ? recipients.map((recipient) => (recipient === known ? { ...heard, address: known.address } : recipient))
    : [...recipients, heard];
  const event = heard.status === 'bounced' ? 'bounced' : 'delivered';
  const bounce =
    event === 'bounced' && record.state === 'Y'
      ? ({ bounced: 1, refusedAt: now, acknowledged: 0, lastError: heard.reply } as const)
      : {};
  const note = { event, actor, detail: `${heard.address}: ${heard.reply}` } as const;
  return amend(change, { recipients: JSON.stringify(updated), ...bounce }, now, note);
}
