import * as fc from 'fast-check';
import { DateTime } from 'luxon';
import { describe, expect, test } from 'vitest';
import { checkCron, nextDue } from '../../src/services/schedules/cron.js';
import { DAY } from '../../src/time.js';

function dueTimes(cron, from, zone, count) {
  let time = Date.parse(from);
  return Array.from({ length: count }, () => {
    time = nextDue(cron, time, zone);
    return DateTime.fromMillis(time, { zone }).toFormat('MM-dd HH:mmZZ');
  });
}

describe('due times', () => {
  test.each([
    [
      'in the configured zone',
      '0 6 * * *',
      '2027-01-01T00:00Z',
      'Asia/Taipei',
      ['01-02 06:00+08:00', '01-03 06:00+08:00'],
    ],
    [
      'a time that spring skips runs an hour later',
      '30 2 * * *',
      '2027-03-27T12:00Z',
      'Europe/Warsaw',
      ['03-28 03:30+02:00', '03-29 02:30+02:00'],
    ],
    [
      'a time that autumn repeats runs once',
      '30 2 * * *',
      '2027-10-30T12:00Z',
      'Europe/Warsaw',
      ['10-31 02:30+02:00', '11-01 02:30+01:00'],
    ],
    [
      'hourly passes over the skipped hour',
      '0 * * * *',
      '2027-03-27T23:30Z',
      'Europe/Warsaw',
      ['03-28 01:00+01:00', '03-28 03:00+02:00', '03-28 04:00+02:00'],
    ],
    [
      'hourly goes on through the repeated hour',
      '0 * * * *',
      '2027-10-30T23:30Z',
      'Europe/Warsaw',
      ['10-31 02:00+02:00', '10-31 02:00+01:00', '10-31 03:00+01:00'],
    ],
    ['a name such as @daily', '@daily', '2027-01-01T12:00Z', 'UTC', ['01-02 00:00+00:00']],
  ])('%s', (_, cron, from, zone, expected) => {
    expect(dueTimes(cron, from, zone, expected.length)).toEqual(expected);
  });

  const changes = [
    ['Europe/Warsaw', '2027-03-28T01:00Z'],
    ['Europe/Warsaw', '2027-10-31T01:00Z'],
    ['America/New_York', '2027-03-14T07:00Z'],
    ['America/New_York', '2027-11-07T06:00Z'],
  ];

  test('a daily job runs once on each day around a clock change', async () => {
    const time = [fc.integer({ min: 0, max: 4 }), fc.integer({ min: 0, max: 59 })];
    await fc.assert(
      fc.property(fc.constantFrom(...changes), ...time, ([zone, change], hour, minute) => {
        const from = new Date(Date.parse(change) - 2.5 * DAY).toISOString();
        const days = dueTimes(`${minute} ${hour} * * *`, from, zone, 5).map((due) =>
          Date.parse(`2027-${due.slice(0, 5)}`),
        );
        expect(days.map((day) => (day - days[0]) / DAY)).toEqual([0, 1, 2, 3, 4]);
      }),
    );
  });

  test('a restart within the repeated hour neither repeats a run nor loses one', async () => {
    const minutes = fc.integer({ min: -120, max: 120 });
    await fc.assert(
      fc.property(
        fc.constantFrom(changes[1], changes[3]),
        fc.integer({ min: 1, max: 3 }),
        minutes,
        ([zone, change], hour, offset) => {
          const cron = `30 ${hour} * * *`;
          const asked = Date.parse(change) + offset * 60_000;
          let expected = Date.parse(change) - 2 * DAY;
          while (expected <= asked) expected = nextDue(cron, expected, zone);
          expect(nextDue(cron, asked, zone)).toBe(expected);
        },
      ),
      { numRuns: 300 },
    );
  });
});

test.each([
  ['', 'needs five values'],
  ['* * *', 'needs five values'],
  ['every day', 'needs five values'],
  ['* * * * * * *', 'needs five values'],
  ['61 * * * *', 'the minute cannot be "61". Use * or 0 to 59,'],
  ['61 * * * * *', 'the second cannot be "61"'],
  ['H * * * *', 'the minute cannot be "H"'],
  ['*/0 * * * *', 'the minute cannot be "*/0"'],
  ['0 24 * * *', 'the hour cannot be "24". Use * or 0 to 23,'],
  ['0 17-9 * * *', 'the hour cannot be "17-9"'],
  ['0 0 0 * *', 'the day of the month cannot be "0"'],
  ['0 0 1 sty *', 'the month cannot be "sty"'],
  ['0 0 * * monday', 'the day of the week cannot be "monday"'],
  ['@reboot', '"@reboot" is not a known name'],
  ['0 0 30 2 *', '"0 0 30 2 *" would never be due'],
  ['0 0 31 4,6 *', '"0 0 31 4,6 *" would never be due'],
])('refuses the cron %j in plain words', (cron, words) => {
  expect(() => checkCron(cron, 'UTC', Date.now())).toThrow(`cron: ${words}`);
});

test.each(['@daily', '0 3 29 2 *', '*/5 * * * * *', '0 9-17 * JAN,JUL MON-FRI', '0 0 L * *', '0 0 * * THU#2'])(
  'accepts the cron %j',
  (cron) => {
    expect(checkCron(` ${cron.replace(' ', '  ')} `, 'UTC', Date.now())).toBe(cron);
  },
);
