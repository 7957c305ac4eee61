import { expect, test } from 'vitest';
import { decide } from '../../src/services/monitors/dedup.js';
import { HOUR } from '../../src/time.js';

const last = { fingerprint: 'a', at: 0, given: true };
const usual = { total: 2, fingerprint: 'a', hasAudience: true, isLocked: false, suppressHours: 24, last, now: HOUR };

test.each([
  ['no hits', { total: 0, fingerprint: 'b' }, false, 'no_hits'],
  ['no recipients and no webhook', { hasAudience: false, last: undefined }, false, 'nobody_to_tell'],
  ['a restored copy', { isLocked: true, last: undefined }, false, 'locked'],
  ['never notified', { last: undefined }, true, 'first_notice'],
  ['the last notice never arrived', { last: { ...last, given: false } }, true, 'first_notice'],
  ['the same set', {}, false, 'suppressed'],
  ['the same set, just within the window', { now: 24 * HOUR - 1 }, false, 'suppressed'],
  ['the same set, at the end of the window', { now: 24 * HOUR }, true, 'reminder'],
  ['the same set, with no window', { suppressHours: 0, now: 0 }, true, 'reminder'],
  ['the same set, on a clock that is behind', { now: -HOUR }, false, 'suppressed'],
  ['a set that grew', { total: 3, fingerprint: 'b' }, true, 'changed'],
  ['a set that shrank', { total: 1, fingerprint: 'b' }, true, 'changed'],
  ['another set of the same size', { fingerprint: 'b' }, true, 'changed'],
])('%s', (_, question, notify, reason) => {
  expect(decide({ ...usual, ...question })).toEqual({ notify, reason });
});
