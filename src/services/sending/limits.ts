// An account's connections and rate windows, which hold over all instances together.
import type { Account, RateWindow } from '../../config/accounts.js';
import type { Load, Standing, Usage } from '../../store/standings.js';
import { LOW_PRIORITY } from '../../store/tables.js';
import { HOUR } from '../../time.js';

/** Keeps room in a long window, such as a day's quota, for mail that matters more than a mailing. */
const LOW_PRIORITY_SHARE = 0.8;
/** Bounds the size of a window's record. A send stays in its window up to 1% too long, never too short. */
const ENTRIES_A_WINDOW = 100;

export const NO_LOAD: Load = { messages: 0, recipients: 0 };

export const addLoad = (a: Load, b: Load): Load => ({
  messages: a.messages + b.messages,
  recipients: a.recipients + b.recipients,
});

const current = (standing: Standing, span: number, now: number): Usage[] =>
  (standing.usage[span] ?? []).filter(({ until }) => until + span > now);

/** A send counts from when it ended, since the server saw it no later than that. Until then it is on the wire. */
export function noteUsage(standing: Standing, { rate }: Account, load: Load, now: number): void {
  if (!load.messages) return;
  const usage: Standing['usage'] = {};
  for (const span of new Set(rate.map((window) => window.span))) {
    const entries = current(standing, span, now);
    const last = entries.at(-1);
    if (last && now - last.from < span / ENTRIES_A_WINDOW) Object.assign(last, addLoad(last, load), { until: now });
    else entries.push({ ...load, from: now, until: now });
    usage[span] = entries;
  }
  standing.usage = usage;
}

function fitsWindow({ unit, limit, span }: RateWindow, used: Load, wanted: Load, priority: number): boolean {
  const allowed = priority === LOW_PRIORITY && span > HOUR ? limit * LOW_PRIORITY_SHARE : limit;
  // A message with more recipients than a whole window goes alone, or it would never go.
  return used[unit] === 0 || used[unit] + wanted[unit] <= allowed;
}

/** Returns a function that admits messages one at a time, for as long as every window has room. */
export function rateGate(
  standing: Standing,
  { rate }: Account,
  now: number,
): (recipients: number, priority: number) => boolean {
  let onTheWire = Object.values(standing.holdings).reduce((load, holding) => addLoad(load, holding.onTheWire), NO_LOAD);
  const windows = rate.map((window) => ({
    window,
    used: current(standing, window.span, now).reduce(addLoad, NO_LOAD),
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
export function nextRoomAt(standing: Standing, { rate }: Account, now: number): number | undefined {
  const times = rate.flatMap(({ span }) =>
    current(standing, span, now)
      .slice(0, 1)
      .map(({ until }) => until + span),
  );
  return times.length ? Math.min(...times) : undefined;
}

/** Whether a window has recently kept mail waiting. */
export const isAtRateLimit = (standing: Standing, now: number): boolean => (standing.limitedUntil ?? 0) > now;

/** How many connections a worker may have. When another is short of room, each gets an equal share. */
export function connectionsFor(worker: string, { connections }: Account, { holdings }: Standing): number {
  const others = Object.entries(holdings).flatMap(([id, holding]) => (id === worker ? [] : [holding]));
  const room = connections - others.reduce((held, holding) => held + holding.connections, 0);
  const share = others.some((holding) => holding.wantsRoom)
    ? Math.ceil(connections / (others.length + 1))
    : connections;
  return Math.max(Math.min(room, share), 0);
}

/** Frees what workers that have stopped reporting held. Their sends may have arrived, and so count as used. */
export function dropDeadHolders(standing: Standing, account: Account, alive: Set<string>, now: number): void {
  for (const [id, holding] of Object.entries(standing.holdings)) {
    if (alive.has(id)) continue;
    noteUsage(standing, account, holding.onTheWire, now);
    delete standing.holdings[id];
  }
  if (standing.fault?.prober && !alive.has(standing.fault.prober)) standing.fault.prober = undefined;
}
