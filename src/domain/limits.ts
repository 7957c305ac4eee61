// An account's connections and rate windows, which hold over all instances together.
import { HOUR } from '../time.js';
import type { AccountState, Load, Usage } from './account-state.js';
import { LOW_PRIORITY } from './message.js';

export interface RateWindow {
  unit: keyof Load;
  limit: number;
  span: number;
}

export interface Limits {
  connections: number;
  rate: RateWindow[];
}

/** Keeps room in a long window, such as a day's quota, for mail that matters more than a mailing. */
const LOW_PRIORITY_SHARE = 0.8;
/** Bounds the size of a window's record. A send stays in its window up to 1% too long, never too short. */
const ENTRIES_A_WINDOW = 100;

export const NO_LOAD: Load = { messages: 0, recipients: 0 };

export const addLoad = (a: Load, b: Load): Load => ({
  messages: a.messages + b.messages,
  recipients: a.recipients + b.recipients,
});

const current = (state: AccountState, span: number, now: number): Usage[] =>
  (state.usage[span] ?? []).filter(({ until }) => until + span > now);

/** A send counts from when it ended, since the server saw it no later than that. Until then it is on the wire. */
export function noteUsage(state: AccountState, { rate }: Limits, load: Load, now: number): void {
  if (!load.messages) return;
  const usage: AccountState['usage'] = {};
  for (const span of new Set(rate.map((window) => window.span))) {
    const entries = current(state, span, now);
    const last = entries.at(-1);
    if (last && now - last.from < span / ENTRIES_A_WINDOW) Object.assign(last, addLoad(last, load), { until: now });
    else entries.push({ ...load, from: now, until: now });
    usage[span] = entries;
  }
  state.usage = usage;
}

function fitsWindow({ unit, limit, span }: RateWindow, used: Load, wanted: Load, priority: number): boolean {
  const allowed = priority === LOW_PRIORITY && span > HOUR ? limit * LOW_PRIORITY_SHARE : limit;
  // A message with more recipients than a whole window goes alone, or it would never go.
  return used[unit] === 0 || used[unit] + wanted[unit] <= allowed;
}

/** Returns a function that admits messages one at a time, for as long as every window has room. */
export function rateGate(
  state: AccountState,
  { rate }: Limits,
  now: number,
): (recipients: number, priority: number) => boolean {
  let onTheWire = Object.values(state.holdings).reduce((load, holding) => addLoad(load, holding.onTheWire), NO_LOAD);
  const windows = rate.map((window) => ({
    window,
    used: current(state, window.span, now).reduce(addLoad, NO_LOAD),
  }));
  return (recipients, priority) => {
    const wanted = { messages: 1, recipients };
    if (!windows.every(({ window, used }) => fitsWindow(window, addLoad(used, onTheWire), wanted, priority)))
      return false;
    onTheWire = addLoad(onTheWire, wanted);
    return true;
  };
}

/** When the next send leaves a window. */
export function nextRoomAt(state: AccountState, { rate }: Limits, now: number): number | undefined {
  const times = rate.flatMap(({ span }) =>
    current(state, span, now)
      .slice(0, 1)
      .map(({ until }) => until + span),
  );
  return times.length ? Math.min(...times) : undefined;
}

/** Whether a window has recently kept mail waiting. */
export const isAtRateLimit = (state: AccountState, now: number): boolean => (state.limitedUntil ?? 0) > now;

/** How many connections a worker may have. When another is short of room, each gets an equal share. */
export function connectionsFor(worker: string, { connections }: Limits, { holdings }: AccountState): number {
  const others = Object.entries(holdings).flatMap(([id, holding]) => (id === worker ? [] : [holding]));
  const room = connections - others.reduce((held, holding) => held + holding.connections, 0);
  const share = others.some((holding) => holding.wantsRoom)
    ? Math.ceil(connections / (others.length + 1))
    : connections;
  return Math.max(Math.min(room, share), 0);
}

/** Frees what workers that have stopped reporting held. Their sends may have arrived, and so count as used. */
export function dropDeadHolders(state: AccountState, account: Limits, alive: Set<string>, now: number): void {
  for (const [id, holding] of Object.entries(state.holdings)) {
    if (alive.has(id)) continue;
    noteUsage(state, account, holding.onTheWire, now);
    delete state.holdings[id];
  }
  if (state.fault?.prober && !alive.has(state.fault.prober)) state.fault.prober = undefined;
}
