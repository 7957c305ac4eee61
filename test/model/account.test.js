import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { carrierOf, nextProbe, observe, observeLogin } from '../../src/services/sending/faults.js';
import { freshStanding } from '../../src/store/standings.js';
import { FAILURES, outcomeOf, REFUSALS } from './answers.js';

const HOUR = 3_600_000;
const RETRY = { limit: 5, base: 30_000, cap: 480_000 };
const WAITS = [30_000, 60_000, 120_000, 240_000, 480_000];

/** An account's pauses as the manual tells them. It shares no code with the service. */
class ExpectedAccount {
  /** Different messages that were put off, or met an unknown outcome, since the last success. */
  failing = new Set();
  pause;

  fail(cause, isProbe, now) {
    const { pause } = this;
    if (pause && !isProbe) return;
    const since = pause?.cause === cause ? pause.since : now;
    this.pause = { cause, since, at: now, waits: pause ? pause.waits + 1 : 0 };
  }

  /** Returns whether the message spends a retry. */
  attempt(id, answer, isProbe, now) {
    if (answer === 'taken') {
      this.failing.clear();
      this.pause = undefined;
      return true;
    }
    if (answer === 'outage') {
      this.fail('account', isProbe, now);
      return false;
    }
    if ((answer === 'later' || answer === 'unknown') && this.failing.add(id).size >= 3) {
      this.fail('messages', isProbe, now);
      return answer === 'unknown' || now - this.pause.since > 72 * HOUR;
    }
    // The server has answered about a message, so it is there and the login works.
    if (isProbe && this.pause.cause === 'account') this.pause = undefined;
    return true;
  }

  get nextProbe() {
    const { cause, at, waits } = this.pause;
    const any = at + (WAITS[waits] ?? RETRY.cap);
    return { any, untried: cause === 'messages' ? at + RETRY.base : any };
  }
}

const happening = fc.record({
  after: fc.constantFrom(0, 1000, HOUR, 36 * HOUR),
  id: fc.integer({ min: 1, max: 5 }),
  answer: fc.constantFrom(
    'taken',
    'later',
    'later',
    'later',
    'login',
    'no login',
    ...Object.keys({ ...FAILURES, ...REFUSALS }),
  ),
  // Sends that were under way when the account paused end too, and are no probes.
  asProbe: fc.boolean(),
});

test('an account pauses, probes, resumes and charges retries as the model does', () => {
  const seen = new Set();
  const property = fc.property(fc.array(happening, { maxLength: 40, size: 'max' }), (happenings) => {
    const expected = new ExpectedAccount();
    const standing = freshStanding();
    let now = 0;
    for (const { after, id, answer, asProbe } of happenings) {
      now += after;
      const isProbe = asProbe && Boolean(expected.pause);
      if (answer.endsWith('login')) {
        if (answer === 'login') expected.pause = undefined;
        else if (expected.pause) expected.fail('account', true, now);
        observeLogin(standing, answer === 'login' ? undefined : FAILURES.outage, RETRY, now);
      } else {
        const outcome = outcomeOf(['a@example.test'], [answer], answer in FAILURES ? answer : undefined);
        const { spendsRetry } = observe(standing, id, outcome, { isProbe, retry: RETRY, now });
        assert.equal(spendsRetry, expected.attempt(id, answer, isProbe, now), 'whether a retry is spent');
        if (answer === 'later' && expected.pause?.cause === 'messages') seen.add(spendsRetry ? 'charged' : 'spared');
      }
      assert.equal(standing.fault?.kind, expected.pause?.cause);
      if (expected.pause) assert.deepEqual(nextProbe(standing.fault, RETRY), expected.nextProbe);
    }
  });
  fc.assert(property, { numRuns: 1000 });
  expect([...seen].sort()).toEqual(['charged', 'spared']);
});

test('mail is carried by the first sound account along its fallbacks, never past a manual pause or round a loop', () => {
  const CODES = ['A', 'B', 'C', 'D'];
  const entry = fc.record({
    fallback: fc.constantFrom(undefined, ...CODES),
    is: fc.constantFrom('sound', 'faulty', 'faulty', 'paused'),
  });
  const STANDINGS = { sound: {}, faulty: { fault: {} }, paused: { pausedBy: 'admin' } };
  const property = fc.property(fc.tuple(...CODES.map(() => entry)), (entries) => {
    const accounts = new Map(CODES.map((code, index) => [code, entries[index]]));
    const standings = new Map([...accounts].map(([code, { is }]) => [code, STANDINGS[is]]));
    const chain = ['A'];
    for (const _ of CODES) chain.push(accounts.get(chain.at(-1))?.fallback);
    const first = chain.find((code) => accounts.get(code)?.is !== 'faulty');
    expect(carrierOf('A', accounts, standings)).toBe(accounts.get(first)?.is === 'sound' ? first : undefined);
  });
  fc.assert(property, { numRuns: 300 });
});
