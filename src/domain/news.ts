// When the webhook is told that an account has paused or recovered. An account that comes and goes is told of once.
import { type AccountState, pauseReason } from './account-state.js';
import type { RetryPolicy } from './retry.js';

/** Every failing message comes round again within the cap, so twice that time without trouble means that it is over. */
const calmTime = (retry: RetryPolicy): number => 2 * retry.cap;

/** `paused` or `recovered`, if one of them should be told now. */
export function newsOf(state: AccountState, retry: RetryPolicy, now: number): 'paused' | 'recovered' | undefined {
  const { pausedBy, fault, slowdown, told, slowedUntil = 0, faultyUntil = 0 } = state;
  if (!told?.paused) {
    // Three typing slips slow an account too, until the next good message.
    const isLasting = slowdown && now - slowdown.since >= 2 * retry.base;
    return pausedBy || fault || isLasting ? 'paused' : undefined;
  }
  if (pauseReason(state)) return undefined;
  return !told.isRelapse || now - Math.max(slowedUntil, faultyUntil) >= calmTime(retry) ? 'recovered' : undefined;
}

export function noteTold(state: AccountState, paused: boolean, retry: RetryPolicy, now: number): void {
  const isRelapse = paused && !state.pausedBy && state.told !== undefined && now - state.told.at < calmTime(retry);
  state.told = { paused, at: now, isRelapse };
}
