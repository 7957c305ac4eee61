import { CronExpressionParser } from 'cron-parser';
import { DateTime } from 'luxon';
import { invalid, reasonOf } from '../../errors.js';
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

/** Returns the expression in its plain form, or throws a 400. */
export function checkCron(typed: string, zone: string, now: number): string {
  const cron = typed.trim().split(/\s+/).join(' ');
  try {
    // The parser would fill in missing fields, and give H another value at each reading.
    if (!cron.startsWith('@') && ![5, 6].includes(cron.split(' ').length))
      throw new Error('it needs five fields, or six with seconds');
    if (/\bH\b/.test(cron)) throw new Error('H is not supported');
    nextDue(cron, now, zone);
    return cron;
  } catch (error) {
    throw invalid('cron', `${quote(typed)} is not a cron expression: ${reasonOf(error)}`);
  }
}
