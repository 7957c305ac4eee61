import { DateTime, type Zone } from 'luxon';
import { invalid } from './errors.js';
import { quote } from './text.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
/** How far the clocks of two instances may differ. A stored time further ahead than this is not believed. */
export const CLOCK_SKEW = 5 * SECOND;

export const iso = (time: number): string => new Date(time).toISOString();

export const isoOrNull = (time: number | null | undefined): string | null => (time == null ? null : iso(time));

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|[+ -]?\d\d(?::?\d\d)?)?)?$/i;

/** Reads ISO 8601, also with a space for the T, or for a plus that a query string turned into one. */
export function parseTime(field: string, text: string, zone: string): number {
  const [, date, clock = '00:00', offset = ''] = ISO_TIME.exec(text.trim()) ?? [];
  const time = DateTime.fromISO(`${date}T${clock}${offset.trim().replace(/^\d/, '+$&')}`, { zone });
  if (!time.isValid) throw invalid(field, `${quote(text)} is not an ISO 8601 time such as 2027-03-01T08:00:00+01:00`);
  if (!offset && time.getPossibleOffsets().length > 1) {
    throw invalid(field, `${quote(text)} happens twice in ${zone}, when the clocks go back; add an offset`);
  }
  return time.toMillis();
}

/** A time as the database's own clock shows it, the form of KIEDY. */
export const toDatabaseTime = (time: number, zone: Zone | string): string =>
  DateTime.fromMillis(time, { zone }).toFormat("yyyy-MM-dd'T'HH:mm:ss.SSS");

export function fromDatabaseTime(text: string, zone: Zone | string): number | null {
  const time = DateTime.fromISO(text.replace(' ', 'T'), { zone });
  return time.isValid ? time.toMillis() : null;
}

/** For a wait that is worked out from a time which may have passed. Node prints a warning for a negative one. */
export const runAfter = (wait: number, work: () => void): NodeJS.Timeout => setTimeout(work, Math.max(wait, 0));

/** Rejects with `late()` if the work is not done in time. The work itself goes on. */
export function within<T>(milliseconds: number, work: Promise<T>, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), milliseconds);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Says how many milliseconds are left. */
export type Countdown = () => number;

/** Runs on the monotonic clock, which setting the time cannot lengthen. The wall clock alone counts a suspended machine's sleep. */
export function countdownTo(end: number): Countdown {
  const monotonicEnd = performance.now() + end - Date.now();
  return () => Math.min(monotonicEnd - performance.now(), end - Date.now());
}
