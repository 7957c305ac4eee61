import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { recipientsOf } from '../../src/domain/recipients.js';
import { cancel, requeue } from '../../src/domain/transitions.js';
import { rowDeleted } from '../../src/services/erp-table/reconcile.js';

import { ActualMessage } from './actual-message.js';
import { FAILURES, outcomeOf, REFUSALS } from './answers.js';
import { ExpectedMessage } from './expected-message.js';

const RETRY = { limit: 3, base: 10, cap: 25, giveUp: Infinity, waits: [10, 20, 25] };
const ADDRESSES = ['a@example.test', 'b@example.test', 'c@example.test'];

/** The model and the service side by side, with the attempts on the wire and the copies that may have arrived. */
async function worldOf({ to, expiresAt }) {
  return {
    now: 0,
    expected: new ExpectedMessage(RETRY, to, expiresAt ?? Infinity),
    actual: await ActualMessage.create(RETRY, to, expiresAt),
    onTheWire: [],
    copies: new Map(),
    messageIds: new Set(),
  };
}

/** Each step does nothing where it could not happen. */
const STEPS = {
  wait(world, { time }) {
    world.now += time;
  },
  async claim({ expected, actual, onTheWire, now }) {
    if (actual.isLocked) return;
    const attempt = await actual.claim(now);
    const mirror = { edition: expected.edition, to: expected.to };
    assert.equal(Boolean(attempt), expected.claim(mirror, now), 'whether it is due');
    if (!attempt) return;
    assert.deepEqual(attempt.to, expected.pendingAmong(expected.to));
    onTheWire.push({ attempt, mirror });
  },
  async report({ expected, actual, onTheWire, copies, now }, { which, replies, failure, neverBegan, twice }) {
    if (!onTheWire.length) return;
    const [{ attempt, mirror }] = onTheWire.splice(which % onTheWire.length, 1);
    const outcome = outcomeOf(attempt.to, replies, failure);
    const [isUnknown, isOutage, isFinal] = ['unknown', 'outage', 'never'].map(
      (name) => outcome.failure === FAILURES[name],
    );
    const taken = attempt.to.filter((_, index) => replies[index] === 'taken' && !neverBegan);
    for (const address of !outcome.failure || isUnknown ? taken : []) {
      const key = `${address} ${attempt.record.messageId}`;
      copies.set(key, (copies.get(key) ?? 0) + 1);
    }
    const served = outcome.failure ? [] : taken;
    const refused = attempt.to.filter((_, index) => replies[index] === 'noSuchUser');
    const isLate = mirror !== expected.holder || expected.state !== 'R';
    expected.report(mirror, { served, refused, isUnknown, isOutage, isFinal, neverBegan }, now);

    // A result is reported again when its commit was left in doubt.
    for (let times = twice && !isLate ? 2 : 1; times; times--)
      await actual.report(attempt, neverBegan ? undefined : outcome, now);
  },
  async expireLease({ expected, actual, now }) {
    if (expected.state !== 'R') return;
    expected.expireLease();
    await actual.expireLease(now);
  },
  async cancel({ expected, actual, now }) {
    if (actual.isLocked || !'NFDH'.includes(expected.state)) return;
    expected.cancel();
    await actual.operate(cancel, now);
  },
  async requeue({ expected, actual, now }) {
    if (actual.isLocked || expected.ach === 'X') return;
    if (!('FDH'.includes(expected.state) || (expected.state === 'Y' && expected.partial))) return;
    expected.requeue(now);
    await actual.operate(requeue, now);
  },
  setAch({ expected, actual }, { ach }) {
    if (actual.row.ACH === ach) return;
    actual.edit('ACH', ach);
    expected.edit = ach;
  },
  resetRepeat({ expected, actual, now }) {
    if (actual.isLocked || expected.state !== 'D') return;
    actual.edit('REPEAT', 0);
    expected.requeue(now);
  },
  setRecipients({ expected, actual }, { to }) {
    actual.edit('EMAIL', to.join('; '));
    expected.to = to;
  },
  lockOrUnlock({ actual }) {
    actual.isLocked = !actual.isLocked;
  },
};

async function lookAndCompare({ expected, actual, copies, messageIds, now }) {
  if (!actual.isLocked) expected.look(now);
  await actual.look(now);
  const { record, row, history } = actual;
  messageIds.add(record.messageId);
  const served = recipientsOf(record).flatMap(({ address, status }) => (status === 'sent' ? address : []));
  assert.deepEqual(
    [record.state, record.attempts, record.failures, Boolean(record.possibleDuplicate), served.sort(), messageIds.size],
    [
      expected.state,
      expected.attempts,
      expected.retries,
      expected.flagged,
      [...expected.served].sort(),
      expected.edition + 1,
    ],
  );
  if (record.state === 'Y') assert.equal(Boolean(record.partial), expected.partial, 'partial');
  if (record.state === 'D')
    assert.ok(record.lastError && record.attempts, 'a dead message has a reason and an attempt');
  if (!actual.isLocked && record.state !== 'R') {
    assert.deepEqual([row.ACH, record.owed], [expected.ach, 0], 'the row is up to date');
    if (row.ACH === '0') assert.equal(row.REPEAT, expected.attempts, 'REPEAT');
  }
  assert.ok(
    history.every(({ seq }, index) => seq === index + 1),
    'the history has no gap',
  );
  const doubts = history.filter(({ detail }) => /may have (gone|the message)/.test(detail ?? '')).length;
  assert.ok(Math.max(0, ...copies.values()) <= doubts + 1, 'each repeat has its line of history');
}

async function run(world, step) {
  await STEPS[step.name](world, step);
  await lookAndCompare(world);
}

const recipients = fc.subarray(ADDRESSES, { minLength: 1 });
const rarely = fc.constantFrom(false, false, false, false, false, true);
const step = (weight, name, fields) => ({ weight, arbitrary: fc.record({ name: fc.constant(name), ...fields }) });
const anyStep = fc.oneof(
  step(4, 'wait', { time: fc.constantFrom(1, 9, 10, 19, 20, 24, 25) }),
  step(10, 'claim'),
  step(7, 'report', {
    which: fc.nat(3),
    replies: fc.array(fc.constantFrom('taken', 'taken', 'taken', ...Object.keys(REFUSALS)), {
      minLength: 3,
      maxLength: 3,
    }),
    failure: fc.constantFrom(undefined, undefined, undefined, ...Object.keys(FAILURES)),
    neverBegan: rarely,
    twice: rarely,
  }),
  step(5, 'expireLease'),
  step(1, 'cancel'),
  step(2, 'requeue'),
  step(2, 'setAch', { ach: fc.constantFrom('0', '0', '1', 'X', 'Q') }),
  step(1, 'resetRepeat'),
  step(1, 'setRecipients', { to: recipients }),
  step(1, 'lockOrUnlock'),
);
const message = fc.record({ to: recipients, expiresAt: fc.constantFrom(null, null, 30) });
const steps = fc.array(anyStep, { maxLength: 50, size: 'max' });

test('a message follows the model through attempts, lost leases, late results, operators and edits', async () => {
  const events = new Set();
  const property = fc.property(message, steps, async (start, sequence) => {
    const world = await worldOf(start);
    for (const one of sequence) await run(world, one);
    const afterDelete = rowDeleted(world.actual.record, world.now).record;
    assert.deepEqual([afterDelete.state, afterDelete.writeBackPending], [world.expected.state === 'Y' ? 'Y' : 'X', 0]);
    for (const { event } of world.actual.history) events.add(event);
  });
  await fc.assert(property, { numRuns: 1000 });
  expect([...events].sort().join(' ')).toBe('cancelled dead failed held lease_expired marked_sent requeued sent');
});

test('whatever came before, a message that only ever fails comes to an end within its retries', async () => {
  const ending = fc.array(fc.constantFrom('later', 'unknown', 'crash'), {
    minLength: RETRY.limit + 1,
    maxLength: RETRY.limit + 1,
  });
  const property = fc.property(message, steps, ending, async (start, sequence, failures) => {
    const world = await worldOf(start);
    for (const one of sequence) await run(world, one);
    world.actual.isLocked = false;
    await run(world, { name: 'expireLease' });
    for (const failure of failures) {
      world.onTheWire.length = 0;
      await run(world, { name: 'wait', time: RETRY.cap });
      await run(world, { name: 'claim' });
      await run(
        world,
        failure === 'crash' ? { name: 'expireLease' } : { name: 'report', which: 0, replies: [], failure },
      );
    }
    expect('YDXH').toContain(world.actual.record.state);
  });
  await fc.assert(property, { numRuns: 150 });
});
