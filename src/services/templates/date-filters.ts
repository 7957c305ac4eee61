// Liquid's date filters, on dates that are read without guessing.

import { type Context, filters, toValue } from 'liquidjs';
import { DateTime, FixedOffsetZone, IANAZone, type Zone } from 'luxon';
import { describe, numberOf, textOf } from './values.js';

const CLOCK = String.raw`(?:(?:T|,? +)(?<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?<offset>Z|UTC|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?)?$`;
/** With dots, the day comes first in every country that writes them. */
const NUMERIC_FORMS = [
  String.raw`^(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?${CLOCK}`,
  String.raw`^(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d{4})${CLOCK}`,
  String.raw`^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)${CLOCK}`,
].map((form) => new RegExp(form, 'i'));
const OTHER_FORMS = ['yyyyMMddHHmmss', 'yyyy-MM', 'MMMM d, yyyy', 'MMM d, yyyy', 'd MMMM yyyy', 'd MMM yyyy'];

/** A time without an offset is in `zone`. A date alone is that day wherever it is shown. */
function parse(text: string, zone: string, shownIn: Zone | string): DateTime | undefined {
  const parts = NUMERIC_FORMS.find((form) => form.test(text))?.exec(text)?.groups;
  if (parts) {
    const { year, month = '', day = '', clock, offset = '' } = parts;
    const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
    if (!clock) return DateTime.fromISO(date, { zone: shownIn });
    return DateTime.fromISO(`${date}T${clock.replace(/^\d:/, '0$&')}${offset.replace(/utc|z/i, 'Z')}`, { zone });
  }
  // As .NET writes a date in JSON, and as Unix counts it. Digits that begin like a date are more likely a mistyped one.
  const [, milliseconds] =
    /^\\?\/Date\((-?\d{1,15})(?:[+-]\d{4})?\)\\?\/$/.exec(text) ?? /^(\d{13}|[3-9]\d{11})$/.exec(text) ?? [];
  if (milliseconds) return DateTime.fromMillis(Number(milliseconds));
  if (/^\d{9,10}$/.test(text) && !/^(19|20)\d\d(0\d|1[0-2])[0-3]/.test(text)) return DateTime.fromSeconds(Number(text));
  const others = OTHER_FORMS.map((form) => DateTime.fromFormat(text, form, { zone: shownIn, locale: 'en' }));
  return [...others, DateTime.fromRFC2822(text)].find((time) => time.isValid);
}

function dateOf(given: unknown, zone: string, shownIn: Zone | string, now: number): DateTime {
  const value = toValue(given);
  const text = typeof value === 'object' ? '' : String(value).trim();
  const time = text === 'now' || text === 'today' ? DateTime.fromMillis(now) : parse(text, zone, shownIn);
  // The year 1 is .NET's empty date.
  if (time?.isValid && time.year >= 1000) return time.setZone(shownIn);
  const cause = /^\d\d?[-/]\d\d?[-/]\d/.test(text)
    ? 'is ambiguous: the day or the month may come first'
    : 'is not a date';
  throw new Error(`${describe(value)} ${cause}. Write it as 2027-03-01`);
}

/** Liquid takes a zone's name, or minutes west of Greenwich. */
function zoneOf(given: unknown): Zone {
  const zone = typeof given === 'number' ? FixedOffsetZone.instance(-given) : IANAZone.create(textOf(given));
  if (!zone.isValid) throw new Error(`${describe(given)} is not a zone such as Europe/Warsaw`);
  return zone;
}

/** The codes that Liquid fills in without regard to the locale or the zone. */
function localise(format: string, time: DateTime): string {
  return format.replace(/%[%cxXBZ]/g, (code) => {
    if (code === '%c') return time.toLocaleString(DateTime.DATETIME_SHORT_WITH_SECONDS);
    if (code === '%x') return time.toLocaleString(DateTime.DATE_SHORT);
    if (code === '%X') return time.toLocaleString(DateTime.TIME_WITH_SECONDS);
    if (code === '%Z') return time.zoneName ?? code;
    if (code !== '%B' || !/%-?[de]/.test(format)) return code;
    // Beside a day, Polish has "1 marca", where the month alone is "marzec".
    const month = time.toLocaleParts({ day: 'numeric', month: 'long' }).find(({ type }) => type === 'month');
    return month && !/\d/.test(month.value) ? month.value : code;
  });
}

type Filter = (this: { context: Context }, ...values: unknown[]) => unknown;
const usual = filters as Record<string, Filter>;

/** `now` gives the time that "now" stands for. */
export function dateFilters(locale: string, zone: string, now: () => number): Record<string, Filter> {
  const named = ['date_to_xmlschema', 'date_to_rfc822', 'date_to_string', 'date_to_long_string'].map(
    (name): [string, Filter] => [
      name,
      function (value, ...rest) {
        return usual[name]?.call(this, dateOf(value, zone, zone, now()).toJSDate(), ...rest);
      },
    ],
  );
  return {
    ...Object.fromEntries(named),
    // Adding seconds would be an hour out across a change of the clocks, and so perhaps a day.
    add_days(value, given) {
      const days = numberOf(given).toNumber();
      if (!Number.isInteger(days)) throw new Error(`${describe(given)} is not a whole number of days`);
      const time = dateOf(value, zone, zone, now()).plus({ days });
      // A date alone does not move with the zone, and must stay one.
      const isDateAlone = +dateOf(value, zone, 'UTC+1', now()) !== +dateOf(value, zone, 'UTC', now());
      return isDateAlone ? time.toISODate() : time.toISO();
    },
    date(value, format, otherZone) {
      if (typeof format === 'string' && !format.includes('%'))
        throw new Error(`${describe(format)} is not a format such as "%d.%m.%Y"`);
      const time = dateOf(value, zone, otherZone === undefined ? zone : zoneOf(otherZone), now()).setLocale(locale);
      if (format === undefined && !locale.startsWith('en')) return time.toLocaleString(DateTime.DATETIME_FULL);
      const localised = format === undefined ? undefined : localise(textOf(format), time);
      return usual.date?.call(this, time.toJSDate(), localised, -time.offset);
    },
  };
}
