// The ways in which mail can stop while the processes and the database are all there. Each one fails health.
import { type AccountState, newAccountState } from '../../domain/account-state.js';
import { carrierOf } from '../../domain/fallback.js';
import { isAtRateLimit } from '../../domain/limits.js';
import { isWaiting } from '../../domain/message.js';
import { nextTryAt } from '../../domain/pace.js';
import { countDoubted, countOpenDeaths, type Depth, type Doubted } from '../../store/counts.js';
import type { Worker } from '../../store/workers.js';
import { plural, withoutAddresses } from '../../text.js';
import { HOUR, MINUTE } from '../../time.js';
import type { Needs } from '../core.js';
import { waitingOn } from '../delivery/accounts.js';
import type { Stall } from '../webhooks/announcements.js';

/** Fewer failing messages than this may simply be bad ones. */
const ENOUGH = { domains: 3, messages: 10 };

/** What has become of an account's mail since its last success, where that is long ago. */
export interface Undelivered {
  doubted: Doubted;
  /** Refused for good, and not acknowledged. */
  refused: number;
}

export interface StallFigures {
  at: number;
  accountStates: Map<string, AccountState>;
  undelivered: Map<string, Undelivered>;
  depths: Depth[];
  workers: Worker[];
}

export async function readUndelivered(
  { config, store }: Needs<'config' | 'store'>,
  states: Map<string, AccountState>,
  now: number,
): Promise<Map<string, Undelivered>> {
  const accounts = { settings: config.accounts, states };
  const longAgo = now - config.alerts.stalledAfter;
  const read = async (code: string, state: AccountState): Promise<[string, Undelivered][]> => {
    const carrier = states.get(state.fault ? (carrierOf(code, accounts) ?? code) : code) ?? state;
    const lastSentAt = Math.max(state.lastSentAt ?? 0, carrier.lastSentAt ?? 0);
    if (lastSentAt > longAgo || (carrier.lastTriedAt ?? 0) < lastSentAt) return [];
    const { count = 0, since = now } = carrier.refusals ?? {};
    const [doubted, refused] = await Promise.all([
      countDoubted(store.internal, code, lastSentAt, longAgo),
      count >= ENOUGH.messages && since <= longAgo ? countOpenDeaths(store.internal, code, since) : 0,
    ]);
    return [[code, { doubted, refused }]];
  };
  return new Map((await Promise.all([...states].map(([code, state]) => read(code, state)))).flat());
}

const minutes = (time: number): string => plural(Number((time / MINUTE).toFixed(2)), 'minute');

function whyNothingIsDelivered(found: Undelivered | undefined, forLong: string, reason: string): string | undefined {
  const { doubted, refused = 0 } = found ?? {};
  // Three of them must have waited the whole time, or one bad message from last night would make a fresh failure count.
  if (
    doubted &&
    doubted.longWaiting >= ENOUGH.domains &&
    (doubted.domains >= ENOUGH.domains || doubted.total >= ENOUGH.messages)
  )
    return `has delivered nothing ${forLong}, while ${doubted.total} messages keep failing. ${reason}`.trim();
  return refused >= ENOUGH.messages
    ? `has delivered nothing ${forLong}, and its server has refused ${refused} messages in a row. Requeue or acknowledge them.`
    : undefined;
}

function whyAccountStalls(
  { config }: Needs<'config'>,
  code: string,
  figures: StallFigures,
  stuckHours: number,
): string | undefined {
  const { at, accountStates, undelivered, depths, workers } = figures;
  const { stalledAfter } = config.alerts;
  const state = accountStates.get(code) ?? newAccountState();
  const accounts = { settings: config.accounts, states: accountStates };
  const hasWaited = (since: 'firstDueAt' | 'firstSinceAt', time: number): boolean =>
    waitingOn(depths, code).some((depth) => at - depth[since] >= time);
  const reason = withoutAddresses((state.fault ?? state.slowdown)?.reason ?? '');
  const forLong = `for ${minutes(stalledAfter)}`;

  if (state.pausedBy && hasWaited('firstSinceAt', stuckHours * HOUR))
    return `is paused by hand, and its mail has waited for ${plural(stuckHours, 'hour')}.`;
  // A pause by hand does not end a stall: only a success does.
  if (state.pausedBy) return whyNothingIsDelivered(undelivered.get(code), forLong, reason);
  if (isOrphaned(code, workers))
    return hasWaited('firstDueAt', stalledAfter)
      ? `has had mail due ${forLong}, and no worker's configuration has this account.`
      : undefined;
  const carrier = carrierOf(code, accounts);
  if (!carrier) return hasWaited('firstSinceAt', stalledAfter) ? `is paused: ${reason}` : undefined;

  const undeliverable = whyNothingIsDelivered(undelivered.get(code), forLong, reason);
  if (undeliverable) return undeliverable;

  const carrying = accountStates.get(carrier) ?? state;
  const lastActive = Math.max(
    carrying.lastSentAt ?? 0,
    carrying.lastTriedAt ?? 0,
    nextTryAt(carrying, config.retry) ?? 0,
  );
  const isIdle = at - lastActive >= stalledAfter && !isAtRateLimit(carrying, at);
  return isIdle && carrier === code && hasWaited('firstDueAt', stalledAfter)
    ? `has had mail due ${forLong} and is not sending.`
    : undefined;
}

/** Workers are alive, and none of them has the account. */
export function isOrphaned(code: string, workers: Worker[]): boolean {
  const senders = workers.filter(({ sends }) => sends);
  return senders.length > 0 && !senders.some(({ report }) => report.accounts.includes(code));
}

export const accountsWithWaitingMail = (depths: Depth[]): string[] => [
  ...new Set(depths.flatMap(({ account, state }) => (isWaiting(state) ? account : []))),
];

/** Each stall's key is its account's code. */
export function findAccountStalls(core: Needs<'config'>, figures: StallFigures, stuckHours: number): Stall[] {
  return [...new Set([...core.config.accounts.keys(), ...accountsWithWaitingMail(figures.depths)])].flatMap((code) => {
    const why = whyAccountStalls(core, code, figures, stuckHours);
    return why ? [{ key: code, text: `Account ${code} ${why}` }] : [];
  });
}

/** The background passes that have been throwing in any process, once each. */
export function findFailingPasses({ config }: Needs<'config'>, workers: Worker[]): Stall[] {
  const { stalledAfter } = config.alerts;
  const failing = workers.flatMap(({ report }) => report.failing).filter(({ duration }) => duration >= stalledAfter);
  const byName = new Map(failing.map(({ name, reason }) => [name, reason]));
  return [...byName].map(([name, reason]) => ({
    key: `pass ${name}`,
    text: `The background pass "${name}" has been failing for ${minutes(stalledAfter)}: ${withoutAddresses(reason)}`,
  }));
}
