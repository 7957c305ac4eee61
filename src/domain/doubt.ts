// A message's side of the evidence: what its doubtful failures have cost it, and when it is next tried.
import { shorten } from '../text.js';

import type { Evidence } from './account-state.js';
import { amend, type Change, type MessageRecord, unchanged } from './message.js';
import { recipientsOf } from './recipients.js';
import { backoff, type RetryPolicy } from './retry.js';
import { conclude, withoutLastRetry } from './transitions.js';

/** The doubtful failures of a message since it was queued or requeued. */
export interface Doubt {
  count: number;
  /** The last one: when it was, also by its account's working time, and the gist of its reply. */
  at: number;
  workingTime: number;
  gist: string;
  /** The account's working time that has passed since the first one. */
  elapsed: number;
  /** The gist of a reply that came while the account worked for others, and so is about this message. */
  own?: string;
}

/** What one doubtful or unknown failure costs. */
export interface Ruling extends Pick<Doubt, 'gist' | 'workingTime'> {
  /** `undecided` costs a retry later, if a send that begins after it succeeds. */
  cost: 'retry' | 'nothing' | 'undecided';
  number: number;
  isOwn?: boolean;
  /** It waits for other mail to go, or as long as it may: repeating a refused send can get the whole account blocked. */
  rests?: boolean;
}

export const doubtOf = ({ doubt }: MessageRecord): Doubt | undefined => (doubt ? JSON.parse(doubt) : undefined);

/** A reply's codes and words, without the addresses, queue ids and times that differ each time. */
export function gistOf(reply: string): string {
  const words = reply.split(/\s+/).filter((word, place) => !(place < 2 ? /@/ : /[@\d]/).test(word));
  return shorten(words.join(' '), 80);
}

/** A wait that no retry paid for ends a little before the cap, so that mail has left within the cap of a recovery. */
const unpaidWait = (retry: RetryPolicy, count: number): number =>
  Math.min(backoff(retry, count), Math.max(retry.cap - retry.base, retry.base));

/** The record's values after a doubtful failure, and whether it has been trying for too long. */
export function afterDoubt(
  record: MessageRecord,
  { cost, number, gist, workingTime, isOwn, rests }: Ruling,
  account: string,
  retry: RetryPolicy,
  now: number,
): { values: Partial<MessageRecord>; isTooOld: boolean } {
  const earlier = doubtOf(record);
  const count = (earlier?.count ?? 0) + 1;
  // Two accounts' working times cannot be compared, so between accounts the plain time counts.
  const passed = earlier ? (record.failedOn === account ? workingTime - earlier.workingTime : now - earlier.at) : 0;
  const elapsed = (earlier?.elapsed ?? 0) + Math.max(passed, 0);
  const doubt: Doubt = { count, at: now, workingTime, gist, elapsed, own: isOwn ? gist : earlier?.own };
  const failures = record.failures + (cost === 'retry' ? 1 : 0);
  const wait = cost === 'retry' ? backoff(retry, failures) : unpaidWait(retry, rests ? Infinity : count);
  return {
    values: {
      failures,
      dueAt: now + wait,
      doubt: JSON.stringify(doubt),
      doubtSince: record.doubtSince ?? now,
      failedOn: account,
      failureNumber: cost === 'undecided' ? number : null,
    },
    isTooOld: elapsed >= retry.giveUp,
  };
}

/** Decides an undecided failure, now that a send which began after it has succeeded. */
export function applyEvidence(
  record: MessageRecord,
  { excusedUpTo }: Evidence,
  retry: RetryPolicy,
  now: number,
): Change {
  const decided = amend(unchanged(record), { failureNumber: null }, now);
  const doubt = doubtOf(record);
  if (!doubt || record.state !== 'F') return decided;
  const failedAt = Math.min(doubt.at, now);
  if ((record.failureNumber ?? 0) <= excusedUpTo)
    return amend(decided, { dueAt: failedAt + unpaidWait(retry, doubt.count) }, now);
  const failures = record.failures + 1;
  const own = JSON.stringify({ ...doubt, own: doubt.gist });
  const charged = amend(decided, { failures, doubt: own, dueAt: failedAt + backoff(retry, failures) }, now);
  if (failures <= retry.limit) return charged;
  return conclude(withoutLastRetry(charged, now), recipientsOf(record), record.lastError, now, {
    account: record.failedOn,
  });
}
