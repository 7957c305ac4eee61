// Which events a webhook gets next. An event that fails steps out of line, with the later events of its message, so
// one that the endpoint always refuses holds up no other message.
import { CLOCK_SKEW, DAY, MINUTE, SECOND } from '../time.js';
import { backoff } from './retry.js';

const KEEPS_TRYING = 3 * DAY;
const BACKOFF = { base: SECOND, cap: 5 * MINUTE };
/** With this many events out of line, no new one is tried. They wait in the feed. */
export const MOST_PENDING = 500;

/** An event that has been taken from the feed, and has not arrived. */
export interface Pending {
  position: number;
  sendId: number;
  happenedAt: number;
  failures: number;
  dueAt: number;
}

export interface WebhookProgress {
  /** Every event up to this position has arrived, was given up, or is pending. */
  upTo: number;
  /** In the order of their positions. */
  pending: Pending[];
  /** Why the last post that failed did so. */
  reason?: string;
  /** The endpoint has asked to be left alone. */
  rests?: { from: number; until: number };
  givenUp?: { count: number; lastAt: number };
}

export interface PostResult {
  position: number;
  failure?: { reason: string; retryAfter: number };
}

/** A time further ahead than any wait was set before the clock went back. */
const isDue = ({ dueAt }: Pending, now: number): boolean => dueAt <= now || dueAt > now + BACKOFF.cap + CLOCK_SKEW;

export const isResting = ({ rests }: WebhookProgress, now: number): boolean =>
  rests !== undefined && now >= rests.from - CLOCK_SKEW && now < rests.until;

/** The pending events of each message whose first is due. Those that have failed least come first. */
export function duePosts({ pending }: WebhookProgress, now: number): Pending[][] {
  const lines = new Map<number, Pending[]>();
  for (const event of pending) lines.get(event.sendId)?.push(event) ?? lines.set(event.sendId, [event]);
  return [...lines.values()]
    .filter(([first]) => first && isDue(first, now))
    .sort(([a], [b]) => (a?.failures ?? 0) - (b?.failures ?? 0));
}

export function afterPosts(before: WebhookProgress, results: PostResult[], now: number): WebhookProgress {
  const byPosition = new Map(results.map((result) => [result.position, result]));
  // An event that had failed has arrived, so the endpoint is probably back.
  const isBack = before.pending.some(({ position, failures }) => {
    const result = byPosition.get(position);
    return failures > 0 && result && !result.failure;
  });
  const progress: WebhookProgress = { ...before, pending: [] };
  for (const event of before.pending) {
    const result = byPosition.get(event.position);
    if (!result) progress.pending.push(isBack ? { ...event, dueAt: now } : event);
    if (!result?.failure) continue;

    const { reason, retryAfter } = result.failure;
    const failures = event.failures + 1;
    progress.reason = reason;
    if (retryAfter) progress.rests = { from: now, until: now + retryAfter };
    if (now - event.happenedAt < KEEPS_TRYING)
      progress.pending.push({ ...event, failures, dueAt: now + backoff(BACKOFF, failures) });
    else progress.givenUp = { count: (progress.givenUp?.count ?? 0) + 1, lastAt: now };
  }
  return progress;
}
