import { expect, test } from 'vitest';
import { audit } from './audit.js';

const TO = 'ok.1@example.test';
const SENT = {
  id: 7,
  refno: 1,
  state: 'Y',
  ach: '1',
  repeats: 1,
  attempts: 1,
  failures: 0,
  messageId: '<1>',
  history: [],
};
const TOLD = { id: '5-a', type: 'message.sent' };
const EXPIRY = { event: 'lease_expired', detail: '' };
const REPEATED = { repeats: 2, attempts: 2, failures: 1, possibleDuplicate: 1, history: [EXPIRY] };

/** The checks that fail for one accepted message. */
function failedChecks({ row, rows = [{ ...SENT, ...row }], entry, copies = ['<1>'], events = [TOLD], strandings = 1 }) {
  const entries = new Map([[1, { refno: 1, id: 7, to: [TO], accepted: true, ...entry }]]);
  const { breaches } = audit({
    rows,
    entries,
    copies: new Map([[TO, copies]]),
    events: new Map([[7, events]]),
    strandings,
  });
  return Object.keys(breaches).filter((name) => breaches[name].length);
}

test('a message sent once, or repeated with its history saying so, passes', () => {
  expect(failedChecks({})).toEqual([]);
  expect(failedChecks({ row: REPEATED, copies: ['<1>', '<1>'] })).toEqual([]);
});

test.each([
  ['a 202 with no row', { rows: [] }, /has its row/],
  ['two rows for one request', { rows: [{ ...SENT, id: 6 }, SENT] }, /second row/],
  ['a message left waiting', { row: { state: 'F' } }, /sent, dead or cancelled/],
  ['a sent message that never arrived', { copies: [] }, /reached everyone/],
  ['a death for no cause', { row: { state: 'D', ach: '0', lastError: '421' }, copies: [] }, /has a reason/],
  ['retries spent on an outage', { row: { failures: 2, history: [{ event: 'failed', detail: '421' }] } }, /no outage/],
  ['a cancel that nobody asked for', { row: { state: 'X', ach: 'X' }, copies: [] }, /only what a client/],
  ['a copy after a cancel', { entry: { toCancel: true, cancelled: true } }, /answered with 200/],
  [
    'a death in an outage',
    { row: { state: 'D', ach: '0', failures: 5, lastError: '421' }, copies: [] },
    /died of an outage/,
  ],
  ['a lost event', { events: [] }, /gave its event/],
  ['events out of order', { events: [TOLD, { ...TOLD, id: '4-a' }] }, /their order/],
  ['a false bounce', { events: [TOLD, { id: '6-a', type: 'message.bounced' }] }, /came back/],
  ['a stale ACH', { row: { ach: '0' } }, /ACH/],
  ['a stale REPEAT', { row: { repeats: 0 } }, /REPEAT/],
  ['a repeat under another Message-ID', { row: REPEATED, copies: ['<1>', '<2>'] }, /Message-ID/],
  ['a repeat with no flag', { row: { ...REPEATED, possibleDuplicate: 0 }, copies: ['<1>', '<1>'] }, /every repeat/],
  ['more repeats than the history tells', { row: REPEATED, copies: ['<1>', '<1>', '<1>'] }, /every repeat/],
  ['a lease lost with no fault', { row: REPEATED, strandings: 0 }, /stranded/],
])('the audit catches %s', (_, run, check) => {
  expect(failedChecks(run)).toContainEqual(expect.stringMatching(check));
});
