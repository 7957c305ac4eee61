// When an account that is in trouble is next tried, and which of its mail goes first.
import type { AccountState } from './account-state.js';
import { backoff, type RetryPolicy } from './retry.js';

/** The gap between a slowed account's tries doubles this often before it reaches `retry.base`. */
const DOUBLINGS = 5;

/** After this many final refusals in a row, the head of the line is probably all bad addresses. */
const MANY_REFUSALS = 10;

/** The time before which the account tries nothing. Nothing, if it is at full speed. */
export function nextTryAt({ fault, slowdown }: AccountState, retry: RetryPolicy): number | undefined {
  if (fault) return fault.lastProbeAt + backoff(retry, fault.probes + 1);
  return slowdown && slowdown.lastTryAt + Math.ceil(retry.base / 2 ** Math.max(DOUBLINGS - slowdown.tries, 0));
}

/** One way to pick among the mail that is due. */
export interface Preference {
  tried: boolean;
  order: 'due' | 'newest' | 'newest of any priority' | 'least tried';
  exceptDomains?: string[];
  like?: AccountState['lastServed'];
}

/** Mail like the last that went is the likeliest to go too. */
const likeLastServed = ({ lastServed: like, failedDomains }: AccountState): Preference[] =>
  like && !failedDomains.includes(like.domain) ? [{ tried: false, order: 'newest', like }] : [];

/**
 * What a slowed or paused account tries next: the first of these that finds a message. Each kind of good mail gets a
 * turn, however much bad mail stands before it: what is new, what goes elsewhere, and what the server may take by now.
 */
export function preferencesForOneTry(state: AccountState): Preference[] {
  const { turn, failedDomains } = state;
  const turns: Preference[][] = [
    [{ tried: false, order: 'newest' }],
    [...likeLastServed(state), { tried: false, order: 'due', exceptDomains: failedDomains }],
    [{ tried: false, order: 'newest of any priority' }],
    [
      { tried: true, order: 'least tried', exceptDomains: failedDomains },
      { tried: true, order: 'least tried', exceptDomains: failedDomains.slice(-1) },
      { tried: true, order: 'least tried' },
    ],
  ];
  const first = turn % turns.length;
  return [...turns.slice(first), ...turns.slice(0, first)].flat();
}

/**
 * What goes ahead of the usual order at full speed. Just after a recovery, the head of the line may be the very mail
 * that caused the trouble, and would slow the account again after each good message.
 */
export function preferencesAtFullSpeed(state: AccountState, retry: RetryPolicy, now: number): Preference[] {
  if ((state.refusals?.count ?? 0) >= MANY_REFUSALS) return [{ tried: false, order: 'newest' }];
  if (state.slowedUntil === undefined || now - state.slowedUntil >= retry.base) return [];
  return [...likeLastServed(state), { tried: false, order: 'newest', exceptDomains: state.failedDomains }];
}
