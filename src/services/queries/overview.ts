import { countDeadByHour, countSent } from '../../store/counts.js';
import { DAY, HOUR, iso } from '../../time.js';
import type { Needs } from '../core.js';

export interface Hour {
  from: string;
  sent: number;
  failed: number;
}

/** Messages sent, and messages that died and are still dead, in each of the last 24 hours. */
export async function readLastDay({ config, store }: Needs<'config' | 'store'>, now: number): Promise<Hour[]> {
  const until = (Math.floor(now / HOUR) + 1) * HOUR;
  const dead = await countDeadByHour(store.internal, until - DAY, until);
  const hours: Hour[] = [];
  for (let from = until - DAY; from < until; from += HOUR) {
    // Counting a range of the index is several times faster than grouping it.
    const sent = await countSent(store.internal, [...config.accounts.keys()], from, from + HOUR);
    hours.push({ from: iso(from), sent, failed: dead.find(({ hour }) => hour * HOUR === from)?.total ?? 0 });
  }
  return hours;
}
