// The state machine. Every function is pure: it takes a record and the time, and returns the change to store.
import { randomUUID } from 'node:crypto';
import type { RetryPolicy } from '../../config.js';
import { readAddresses } from '../../mail/addresses.js';
import type { Change } from '../../store/records.js';
import type { EventRow, MessageRecord } from '../../store/tables.js';
import { type Fate, fatesOf, wasServed } from './fates.js';

export type Note = Pick<EventRow, 'event'> & Partial<Pick<EventRow, 'account' | 'actor' | 'detail'>>;

export const unchanged = (record: MessageRecord): Change => ({ record, events: [] });

/** Adds new values, and a line of history, to a change. */
export function amend(change: Change, values: Partial<MessageRecord>, now: number, note?: Note): Change {
  // V8 clones one spread at once, but copies a second field by field.
  const record = Object.assign({ ...change.record }, values);
  if (!note) return { ...change, record };
  const { event, account = null, actor = null, detail = null } = note;
  const line = { sendId: record.id, seq: ++record.events, happenedAt: now, event, account, actor, detail };
  return { ...change, record, events: [...change.events, line] };
}

/** The row's id in it lets a webhook find the message without an index. */
export const newMessageId = (id: number, domain: string): string => `<${id}.${randomUUID().slice(-12)}@${domain}>`;

type Origins = Pick<MessageRecord, 'id' | 'kiedy' | 'fingerprint' | 'account' | 'messageId'>;

export function newRecord({ id, kiedy, fingerprint, account, messageId }: Origins, now: number): MessageRecord {
  return {
    id,
    kiedy,
    fingerprint,
    state: 'N',
    ach: '0',
    owed: 0,
    account,
    priority: 1,
    dueAt: now,
    sinceAt: now,
    createdAt: now,
    sendAt: null,
    expiresAt: null,
    lease: null,
    leasedAt: null,
    attempts: 0,
    failures: 0,
    events: 0,
    messageId,
    firstTriedAt: null,
    sentAt: null,
    refusedAt: null,
    lastError: null,
    recipients: null,
    partial: 0,
    bounced: 0,
    possibleDuplicate: 0,
    acknowledged: 0,
    exempt: 0,
    diverted: null,
    origin: null,
    format: null,
    parts: 0,
    archived: 0,
  };
}

/** The wait after the nth failure. */
export const backoff = ({ base, cap }: RetryPolicy, failures: number): number =>
  Math.min(base * 2 ** (failures - 1), cap);

/** The end of a message: Y if anyone was served, else D. Those still pending in a sent message count as refused. */
export function conclude(change: Change, fates: Fate[], reason: string | null, now: number, account?: string): Change {
  // ACH = 'X' is never overwritten, so nothing is owed to it.
  const { ach, attempts } = change.record;
  const ended = amend(change, { owed: ach === 'X' ? 0 : 1, dueAt: now, attempts: Math.max(attempts, 1) }, now);
  const reached = fates.find(wasServed);
  if (!reached) {
    const recipients = fates.length ? JSON.stringify(fates) : null;
    return amend(ended, { state: 'D', recipients, lastError: reason }, now, {
      event: 'dead',
      account,
      detail: reason,
    });
  }
  const final = fates.map(
    (fate): Fate => (fate.status === 'pending' ? { ...fate, status: 'refused', reply: fate.reply ?? reason } : fate),
  );
  const refusal = final.find((fate) => fate.status === 'refused');
  const bounce = final.find((fate) => fate.status === 'bounced');
  const missed = refusal ?? bounce;
  return amend(
    ended,
    {
      state: 'Y',
      sentAt: now,
      recipients: JSON.stringify(final),
      partial: refusal ? 1 : 0,
      bounced: bounce ? 1 : 0,
      refusedAt: missed ? now : null,
      lastError: missed?.reply ?? null,
    },
    now,
    {
      event: 'sent',
      account,
      detail: missed ? `${reached.reply}; not to ${missed.address}: ${missed.reply}` : reached.reply,
    },
  );
}

/** Ends a message without an attempt on the wire. Dying counts as an attempt, so that a dead row's REPEAT is never 0. */
export function giveUp(change: Change, reason: string, now: number): Change {
  return conclude(amend(change, { attempts: change.record.attempts + 1 }, now), fatesOf(change.record), reason, now);
}

export function expireLease(record: MessageRecord, retry: RetryPolicy, now: number): Change {
  const reason = 'The worker stopped during the send, so the message may have gone out';
  const failures = record.failures + 1;
  const returned = amend(
    unchanged(record),
    {
      state: 'N',
      owed: 1,
      lease: null,
      leasedAt: null,
      attempts: record.attempts + 1,
      failures,
      possibleDuplicate: 1,
      lastError: reason,
    },
    now,
    { event: 'lease_expired', detail: reason },
  );
  return failures > retry.limit ? conclude(returned, fatesOf(record), reason, now) : returned;
}

export function cancel(change: Change, now: number, by: Omit<Note, 'event'>): Change {
  return amend(change, { state: 'X', owed: 1, dueAt: now }, now, { event: 'cancelled', ...by });
}

export function hold(change: Change, now: number, detail: string): Change {
  return amend(change, { state: 'H', lease: null, leasedAt: null, dueAt: now }, now, { event: 'held', detail });
}

export function acknowledge(change: Change, now: number, actor: string): Change {
  return amend(change, { acknowledged: 1 }, now, { event: 'acknowledged', actor });
}

/** Starts again with fresh retries, for those who have not had their copy. */
export function requeue(change: Change, now: number, by: Omit<Note, 'event'>): Change {
  const { record } = change;
  // Those who were missed stay on record, or a message that ends before its next attempt would look wholly sent.
  const fates = fatesOf(record).flatMap((fate): Fate[] => {
    if (fate.status === 'sent' || fate.status === 'delivered') return [fate];
    return readAddresses(fate.address).good.length ? [{ ...fate, status: 'pending', reply: null }] : [];
  });
  const expiresAt = record.expiresAt !== null && record.expiresAt > now ? record.expiresAt : null;
  // A message that was scheduled keeps its time.
  const dueAt = Math.max(record.sendAt ?? now, now);
  return amend(
    change,
    {
      state: 'N',
      owed: 1,
      dueAt,
      sinceAt: dueAt,
      expiresAt,
      failures: 0,
      attempts: 0,
      lease: null,
      sentAt: null,
      refusedAt: null,
      partial: 0,
      bounced: 0,
      acknowledged: 0,
      recipients: fates.some(wasServed) ? JSON.stringify(fates) : null,
    },
    now,
    { event: 'requeued', ...by },
  );
}

/** Sends a sent message to everyone again. Exchange would discard a repeated Message-ID and Date. */
export function resend(change: Change, messageId: string, now: number, by: Omit<Note, 'event'>): Change {
  const forgotten = {
    recipients: null,
    messageId,
    firstTriedAt: null,
    lastError: null,
    possibleDuplicate: 0,
    diverted: null,
  } as const;
  return requeue(amend(change, forgotten, now), now, by);
}
