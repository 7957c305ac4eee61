export const number = (value: number): string => value.toLocaleString('en');

export const count = (value: number, noun: string): string => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

/** `lease_expired` as "Lease expired". */
export const words = (code: string): string => code.charAt(0).toUpperCase() + code.slice(1).replaceAll('_', ' ');

export function size(bytes: number): string {
  if (bytes < 1000) return count(bytes, 'byte');
  return bytes < 1_000_000 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1_000_000).toFixed(1)} MB`;
}

export function duration(seconds: number): string {
  if (seconds < 60) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

// Swedish writes times as ISO 8601 does, which no reader takes for another day. They are in the browser's zone.
const DATE_TIME = new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'medium' });
const CLOCK = new Intl.DateTimeFormat('sv', { timeStyle: 'short' });

export const dateTime = (iso: string): string => DATE_TIME.format(new Date(iso));
export const clock = (iso: string): string => CLOCK.format(new Date(iso));

export const BROWSER_ZONE = DATE_TIME.resolvedOptions().timeZone;

/** A one-line field would drop the line breaks that may separate addresses. */
export const addressLine = (addresses: string | string[] | null | undefined): string =>
  [addresses ?? []]
    .flat()
    .join('; ')
    .replace(/\s*[\r\n]\s*/g, '; ');
