// Whose fault a failure is. A reply's words cannot be trusted to say so, but what the account does next can.
// These functions keep the account's side of the evidence, and doubt.ts keeps the message's.
import { type AccountState, noteStoppage, workingTime } from './account-state.js';
import { doubtOf, gistOf, type Ruling } from './doubt.js';
import type { MessageRecord } from './message.js';
import type { Failure, Outcome } from './outcome.js';

const IN_A_ROW = 3;
const DOMAINS_REMEMBERED = 50;

/** The facts about a send that are fixed when it begins. */
export interface Send {
  record: MessageRecord;
  isProbe: boolean;
  /** The number of the account's latest failure at that time. */
  afterFailure: number;
}

const excuseEarlierFailures = ({ evidence }: AccountState): void => {
  evidence.excusedUpTo = evidence.lastFailure;
};

function noteFault(state: AccountState, reason: string, isProbe: boolean, now: number): void {
  excuseEarlierFailures(state);
  // Sends that were already under way when the account paused are not probes.
  if (state.fault && !isProbe) return;
  state.fault = { reason, probes: state.fault ? state.fault.probes + 1 : 0, lastProbeAt: now };
  noteStoppage(state, now);
}

function endFault(state: AccountState, now: number): void {
  if (!state.fault) return;
  state.fault = undefined;
  state.faultyUntil = now;
  noteStoppage(state, now);
}

export function endSlowdown(state: AccountState, now: number): void {
  if (state.slowdown) state.slowedUntil = now;
  state.slowdown = undefined;
  state.failedInARow = [];
}

function noteSuccess(state: AccountState, { record, afterFailure }: Send, now: number): void {
  endFault(state, now);
  endSlowdown(state, now);
  state.evidence.provenUpTo = Math.max(state.evidence.provenUpTo, afterFailure);
  if (state.failedDomains.length) state.failedDomains = state.failedDomains.filter((one) => one !== record.domain);
  state.lastServed = { domain: record.domain, priority: record.priority };
  state.lastSentAt = now;
  state.unanswered = undefined;
  state.refusals = undefined;
}

function countAgainstAccount(state: AccountState, { id, domain }: MessageRecord, failure: Failure, now: number): void {
  state.failedInARow = [...state.failedInARow.filter((other) => other !== id), id].slice(-IN_A_ROW);
  state.failedDomains = [...state.failedDomains.filter((other) => other !== domain), domain].slice(-DOMAINS_REMEMBERED);
  if (state.slowdown) state.slowdown.reason = failure.reply;
  else if (state.failedInARow.length === IN_A_ROW || failure.about === 'quota') {
    state.slowdown = { reason: failure.reply, since: now, tries: 0, lastTryAt: now };
    state.turn = 0;
  }
}

/** Of several failures in one attempt, the one that decides what the attempt costs. */
const weightiest = (failures: Failure[]): Failure | undefined =>
  failures.find(({ blame }) => blame === 'unknown') ??
  failures.find(({ about }) => about === 'quota') ??
  failures.find(({ blame, about }) => blame === 'doubtful' && !about) ??
  failures.find(({ blame }) => blame === 'doubtful');

/** Updates the account with an attempt's outcome. Returns what a doubtful or unknown failure costs the message. */
export function observe(state: AccountState, send: Send, outcome: Outcome, now: number): Ruling | undefined {
  const { record, isProbe } = send;
  const servedSomeone = outcome.accepted.length > 0;
  state.lastTriedAt = now;
  if (servedSomeone) noteSuccess(state, send, now);
  if (outcome.failure?.blame === 'account') return void noteFault(state, outcome.failure.reply, isProbe, now);
  // Any other answer to a probe shows that the connection and the login work.
  if (isProbe) endFault(state, now);

  const failures = outcome.failure ? [outcome.failure, ...outcome.refused] : outcome.refused;
  const failure = outcome.failure?.blame === 'final' ? undefined : weightiest(failures);
  if (!failure) {
    if (!servedSomeone)
      state.refusals = { count: (state.refusals?.count ?? 0) + 1, since: state.refusals?.since ?? now };
    return undefined;
  }

  const gist = gistOf(failure.reply);
  // Only the very reply that was shown to be the message's own. Another one may be the start of an outage.
  const doubt = doubtOf(record);
  const isKnownAsOwn = doubt?.own === gist;
  const rests = isKnownAsOwn && failure.reply.startsWith('5');
  // A refusal that comes again with no success in between may be everyone's by now.
  const isStale = rests && (state.lastSentAt ?? 0) < doubt.at;
  if (!servedSomeone && (!isKnownAsOwn || isStale)) countAgainstAccount(state, record, failure, now);
  const number = ++state.evidence.lastFailure;
  if (state.slowdown) excuseEarlierFailures(state);
  const ruling = { gist, number, workingTime: workingTime(state, now) };
  if (failure.blame === 'unknown') {
    state.unanswered = true;
    // A message that may have gone always pays, which bounds its repeats.
    return { ...ruling, cost: 'retry' };
  }
  if (failure.about === 'quota') return { ...ruling, cost: 'nothing' };
  if (servedSomeone) return { ...ruling, cost: 'retry', isOwn: true };
  if (failure.about === 'mailbox' && !state.slowdown) return { ...ruling, cost: 'retry' };
  return { ...ruling, cost: state.slowdown && !rests ? 'nothing' : 'undecided', rests };
}

/** Updates the account with the result of a probe that was a login alone. */
export function observeLogin(state: AccountState, failure: Failure | undefined, now: number): void {
  if (!failure) endFault(state, now);
  else if (state.fault) noteFault(state, failure.reply, true, now);
}
