// The state machine. Each function takes a change and the time, and returns the change with one more step in it.

import { CLOCK_SKEW } from '../time.js';
import { causeOf } from './cause.js';
import { amend, type Change, type MessageRecord, type Note, unchanged } from './message.js';
import { isPending, NOT_AN_ADDRESS, type Recipient, recipientsOf, wasDiverted, wasServed } from './recipients.js';
import type { RetryPolicy } from './retry.js';

type Cause = Pick<Note, 'actor' | 'detail'>;

const NO_DOUBT = { doubt: null, doubtSince: null, failedOn: null, failureNumber: null } as const;

export function takeLease(change: Change, lease: string, now: number): Change {
  const firstTriedAt = change.record.firstTriedAt ?? now;
  // A failure that still awaits evidence is dropped: this attempt takes its place.
  return amend(change, { state: 'R', lease, leasedAt: now, firstTriedAt, failureNumber: null }, now);
}

/** Gives back a lease under which nothing was sent. */
export const returnLease = (record: MessageRecord, now: number): Change =>
  amend(unchanged(record), { state: record.attempts ? 'F' : 'N', lease: null, leasedAt: null }, now);

/** The end of a message: Y if anyone was served, else D. Those still pending in a sent message count as refused. */
export function conclude(
  change: Change,
  recipients: Recipient[],
  reason: string | null,
  now: number,
  attempt: Pick<Note, 'account' | 'served'> = {},
): Change {
  const { ach, attempts } = change.record;
  // ACH = 'X' is never overwritten.
  const writeBackPending = ach === 'X' ? 0 : 1;
  const ended = amend(change, { writeBackPending, dueAt: now, attempts: Math.max(attempts, 1), ...NO_DOUBT }, now);
  const reached = recipients.find(wasServed);
  if (!reached) {
    const known = recipients.length ? JSON.stringify(recipients) : null;
    const note = { event: 'dead', ...attempt, detail: reason } as const;
    return amend(ended, { state: 'D', recipients: known, lastError: reason, cause: causeOf(reason) }, now, note);
  }
  const final = recipients.map(
    (one): Recipient => (isPending(one) ? { ...one, status: 'refused', reply: one.reply ?? reason } : one),
  );
  const refusal = final.find(({ status }) => status === 'refused');
  const bounce = final.find(({ status }) => status === 'bounced');
  const missed = refusal ?? bounce;
  const detail = missed ? `${reached.reply}; not to ${missed.address}: ${missed.reply}` : reached.reply;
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
    { event: 'sent', ...attempt, detail },
  );
}

/** The failure that ends a message is followed by no retry, so it is not counted as one. */
export const withoutLastRetry = (change: Change, now: number): Change =>
  amend(change, { failures: change.record.failures - 1 }, now);

/** Ends a message without an attempt on the wire. Dying counts as an attempt, so that a dead row's REPEAT is never 0. */
export function giveUp(change: Change, reason: string, now: number): Change {
  const { record } = change;
  return conclude(amend(change, { attempts: record.attempts + 1 }, now), recipientsOf(record), reason, now);
}

/** The first and last change of a message that is stored only to be counted. Its row is written with this result. */
export const rejectAtIntake = (record: MessageRecord, reason: string, now: number): Change =>
  amend(giveUp({ record, events: [] }, reason, now), { writeBackPending: 0 }, now);

export function expireLease(record: MessageRecord, retry: RetryPolicy, now: number): Change {
  const reason = 'The worker stopped during the send, so the message may have gone out';
  const failures = record.failures + 1;
  const returned = amend(
    unchanged(record),
    {
      state: 'N',
      writeBackPending: 1,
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
  return failures > retry.limit
    ? conclude(withoutLastRetry(returned, now), recipientsOf(record), reason, now)
    : returned;
}

export function cancel(change: Change, now: number, cause: Cause): Change {
  const partial = recipientsOf(change.record).some(wasServed) ? 1 : 0;
  return amend(change, { state: 'X', writeBackPending: 1, dueAt: now, partial, ...NO_DOUBT }, now, {
    event: 'cancelled',
    ...cause,
  });
}

export function hold(change: Change, now: number, detail: string): Change {
  const values = { state: 'H', lease: null, leasedAt: null, dueAt: now, ...NO_DOUBT } as const;
  return amend(change, values, now, { event: 'held', detail });
}

export function markSent(change: Change, now: number, cause: Cause): Change {
  const { state, partial } = change.record;
  const values = { state: 'Y', dueAt: now, partial: state === 'X' ? 0 : partial, ...NO_DOUBT } as const;
  return amend(change, values, now, { event: 'marked_sent', ...cause });
}

export const acknowledge = (change: Change, now: number, actor: string): Change =>
  amend(change, { acknowledged: 1 }, now, { event: 'acknowledged', actor });

/** A new message has taken its place, so a bulk requeue must not send this one too. */
export const markResent = (change: Change, now: number, cause: Cause): Change =>
  amend(change, { acknowledged: 1 }, now, { event: 'resent', ...cause });

/** Starts again with fresh retries, for those who have not had their copy. */
export function requeue(change: Change, now: number, cause: Cause): Change {
  const { record } = change;
  // Those who were missed stay on record, or a message that ends before its next attempt would look wholly sent.
  const recipients = recipientsOf(record).flatMap((one): Recipient[] => {
    if ((one.status === 'sent' || one.status === 'delivered') && !wasDiverted(one)) return [one];
    return one.reply === NOT_AN_ADDRESS ? [] : [{ ...one, status: 'pending', reply: null }];
  });
  const expiresAt = record.expiresAt !== null && record.expiresAt > now ? record.expiresAt : null;
  // A message that was scheduled keeps its time.
  const dueAt = Math.max(record.sendAt ?? now, now);
  return amend(
    change,
    {
      state: 'N',
      writeBackPending: 1,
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
      diverted: null,
      cause: null,
      recipients: recipients.some(wasServed) ? JSON.stringify(recipients) : null,
      ...NO_DOUBT,
    },
    now,
    { event: 'requeued', ...cause },
  );
}

/** Sends a sent message to everyone again. Exchange would discard a repeated Message-ID and Date. */
export function sendAgain(change: Change, messageId: string, now: number, cause: Cause): Change {
  const forgotten = {
    recipients: null,
    messageId,
    firstTriedAt: null,
    lastError: null,
    possibleDuplicate: 0,
    proof: null,
    clientMessageId: null,
  } as const;
  return requeue(amend(change, forgotten, now), now, cause);
}

/**
 * A record that was last changed in the future was written before the clock was set back. Its waits move back by as
 * much, or it would stand still until the clock caught up. A time that the caller asked for stays.
 */
export function correctForClock(change: Change, now: number): Change {
  const { changedAt, dueAt, sinceAt, sendAt, leasedAt, doubtSince } = change.record;
  const step = changedAt - now;
  if (step <= CLOCK_SKEW) return change;
  const earlier = (time: number): number => Math.max(time - step, Math.min(sendAt ?? 0, time));
  return amend(
    change,
    {
      dueAt: earlier(dueAt),
      sinceAt: earlier(sinceAt),
      leasedAt: leasedAt && leasedAt - step,
      doubtSince: doubtSince && doubtSince - step,
    },
    now,
  );
}
