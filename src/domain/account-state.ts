import { CLOCK_SKEW } from '../time.js';

export interface Load {
  messages: number;
  recipients: number;
}

/** The server or the login is at fault, so the account is paused and probes. */
export interface Fault {
  reason: string;
  probes: number;
  lastProbeAt: number;
  /** The worker whose probe is under way. */
  prober?: string;
}

/** Messages keep failing and it is not known whose fault that is, so they are tried one at a time. */
export interface Slowdown {
  reason: string;
  since: number;
  tries: number;
  lastTryAt: number;
}

/**
 * Failures are numbered in the order in which they are recorded, and a send notes the latest number when it begins.
 * That says which failures a success came after, without comparing the clocks of two workers.
 */
export interface Evidence {
  lastFailure: number;
  /** A send that began after this failure has succeeded. */
  provenUpTo: number;
  /** The account itself was failing, so failures up to this one cost nothing. */
  excusedUpTo: number;
  /** The messages of all failures up to this one have been told what the evidence means for them. */
  appliedUpTo: number;
}

/** What one worker has of an account. */
export interface Holding {
  connections: number;
  onTheWire: Load;
  /** It found mail due and no connection free. */
  wantsRoom: boolean;
}

/** Sends that ended close together, dated by the last of them. */
export interface Usage extends Load {
  from: number;
  until: number;
}

export interface Totals {
  outcomes: Record<string, number>;
  /** Sent messages by the first bucket that their time to delivery fits in. */
  delivery: number[];
  deliverySeconds: number;
}

/** What all instances share about an account. */
export interface AccountState {
  pausedBy?: string;
  fault?: Fault;
  slowdown?: Slowdown;
  /** When the last slowdown ended. */
  slowedUntil?: number;
  /** When the last fault ended. */
  faultyUntil?: number;
  /** The time spent paused by hand or for a fault: in earlier pauses, and since when in the present one. */
  stopped: { before: number; since?: number };
  evidence: Evidence;
  /** The last different messages that failed with no success between them. */
  failedInARow: number[];
  /** Domains that have failed and not taken a message since, the latest last. */
  failedDomains: string[];
  /** What the last message that went was like. */
  lastServed?: { domain: string; priority: number };
  /** A send since the last success ended without an answer. */
  unanswered?: boolean;
  /** Messages that the server has refused for good since the last success: how many, and when the first was. */
  refusals?: { count: number; since: number };
  /** Rotates the order in which mail is picked while the account is slowed or paused. */
  turn: number;
  /** The last message claimed had failed before, so untried mail is next. */
  retriedLast?: boolean;
  /** What the webhook was last told. */
  told?: { paused: boolean; at: number; isRelapse?: boolean };
  holdings: Record<string, Holding>;
  /** By the span of the rate window. */
  usage: Record<string, Usage[]>;
  /** Until when a rate window is known to keep mail waiting. */
  limitedUntil?: number;
  lastSentAt?: number;
  lastTriedAt?: number;
  totals: Totals;
}

export const newAccountState = (): AccountState => ({
  stopped: { before: 0 },
  evidence: { lastFailure: 0, provenUpTo: 0, excusedUpTo: 0, appliedUpTo: 0 },
  failedInARow: [],
  failedDomains: [],
  turn: 0,
  holdings: {},
  usage: {},
  totals: { outcomes: {}, delivery: [], deliverySeconds: 0 },
});

/** Why users see the account as paused, if they do. */
export const pauseReason = ({ pausedBy, fault, slowdown }: AccountState): string | undefined =>
  pausedBy ? `Paused by ${pausedBy}` : (fault ?? slowdown)?.reason;

/** Call after any change of `pausedBy` or `fault`. */
export function noteStoppage(state: AccountState, now: number): void {
  const { before, since } = state.stopped;
  if (state.pausedBy || state.fault) state.stopped.since ??= now;
  else if (since !== undefined) state.stopped = { before: before + Math.max(now - since, 0) };
}

/** A clock that stands still while the account is paused by hand or for a fault. */
export const workingTime = ({ stopped }: AccountState, now: number): number => (stopped.since ?? now) - stopped.before;

/** Resuming also ends what failures caused, without waiting for the next probe. */
export function setPausedBy(state: AccountState, by: string | undefined, now: number): void {
  state.pausedBy = by;
  if (!by) Object.assign(state, { fault: undefined, slowdown: undefined, failedInARow: [] });
  // What a person does is told at once.
  if (state.told) state.told.isRelapse = false;
  noteStoppage(state, now);
}

/**
 * Times of past happenings that lie in the future were noted before the clock was set back. They become the present,
 * so that no wait is longer than it was meant to be. Returns whether there were any.
 */
export function distrustFutureTimes(state: AccountState, now: number): boolean {
  let found = false;
  const correct = <Name extends string>(holder: { [N in Name]?: number } | undefined, ...names: Name[]): void => {
    for (const name of names) {
      if (!holder || (holder[name] ?? 0) <= now + CLOCK_SKEW) continue;
      holder[name] = now;
      found = true;
    }
  };
  correct(state, 'lastSentAt', 'lastTriedAt', 'slowedUntil', 'faultyUntil');
  correct(state.fault, 'lastProbeAt');
  correct(state.slowdown, 'since', 'lastTryAt');
  correct(state.stopped, 'since');
  correct(state.refusals, 'since');
  correct(state.told, 'at');
  for (const entry of Object.values(state.usage).flat()) correct(entry, 'from', 'until');
  if (found) state.limitedUntil = undefined;
  return found;
}
