import { CronExpressionParser } from 'cron-parser';
import { DateTime } from 'luxon';
import { invalid } from '../../errors.js';
import { quote } from '../../text.js';

/** The first due time after `after`. */
export function nextDue(cron: string, after: number, zone: string): number {
  const expression = CronExpressionParser.parse(cron, { currentDate: after, tz: zone });
  for (;;) {
    const time = expression.next().getTime();
    // When the clocks go back, "at 02:30" happens once. "Every hour" goes on through the repeated one.
    const [first] = DateTime.fromMillis(time, { zone })
      .getPossibleOffsets()
      .map((reading) => reading.toMillis())
      .sort((a, b) => a - b);
    if (expression.fields.hour.values.length === 24 || time === first) return time;
  }
}

const FIELDS = [
  { name: 'second', values: '0 to 59' },
  { name: 'minute', values: '0 to 59' },
  { name: 'hour', values: '0 to 23' },
  { name: 'day of the month', values: '1 to 31' },
  { name: 'month', values: '1 to 12 or JAN to DEC' },
  { name: 'day of the week', values: '0 to 7 or SUN to SAT' },
];

function succeeds(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}

/** The parser's own errors are written for programmers, and name no field. So each field is tried alone. */
function faultInFields(parts: string[]): string | undefined {
  // The parser would fill in missing fields.
  if (![5, 6].includes(parts.length))
    return 'needs five values with spaces between them: minute, hour, day of the month, month and day of the week. A sixth, for seconds, may come first';
  for (const [place, { name, values }] of FIELDS.slice(-parts.length).entries()) {
    const part = parts[place] ?? '';
    const alone = parts.map((_, other) => (other === place ? part : '*')).join(' ');
    // The parser would give H another value at each reading.
    if (/\bH\b/.test(part) || !succeeds(() => CronExpressionParser.parse(alone)))
      return `the ${name} cannot be ${quote(part)}. Use * or ${values}, alone or as a list (1,3), a range (1-5) or a step (*/2), with no value twice`;
  }
  return undefined;
}

const faultInName = (name: string): string | undefined =>
  succeeds(() => CronExpressionParser.parse(name))
    ? undefined
    : `${quote(name)} is not a known name. Use one such as @hourly, @daily, @weekly or @monthly`;

/** Returns the expression in its plain form, or throws a 400. */
export function checkCron(typed: string, zone: string, now: number): string {
  const parts = typed.trim().split(/\s+/);
  const cron = parts.join(' ');
  const fault = cron.startsWith('@') ? faultInName(cron) : faultInFields(parts);
  if (fault) throw invalid('cron', fault);
  if (!succeeds(() => nextDue(cron, now, zone)))
    throw invalid('cron', `${quote(cron)} would never be due. Check that its months have that day`);
  return cron;
}
