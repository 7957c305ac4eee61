// The promise, against generated mail servers, at the default timings.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { setPausedBy } from '../../src/domain/account-state.js';
import { readAccounts, saveAccount } from '../../src/store/accounts.js';
import { HOUR, MINUTE, SECOND } from '../../src/time.js';
import { START } from './memory-store.js';
import { RETRY, Simulation } from './simulation.js';

const { base, cap } = RETRY;
const LONG = { timeout: 240_000 };

const addresses = (count, name, domain = () => 'example.test') =>
  Array.from({ length: count }, (_, n) => `${name}${n}@${domain(n)}`);
const isBad = ({ address }) => address.startsWith('bad');
const statesOf = (messages) => [...new Set(messages.map(({ state }) => state))].sort().join('');
const longest = (times) => Math.max(0, ...times);
const check = (numRuns, ...arbitrariesAndTest) =>
  fc.assert(fc.property(...arbitrariesAndTest), { numRuns, endOnFailure: true });

const words = fc.array(
  fc.constantFrom(...'access denied blocked policy paused busy later spam tenant helo relay storage ref#7'.split(' ')),
  { maxLength: 5 },
);
/** A reply that names no mailbox and no message. */
const text = fc
  .tuple(
    fc.constantFrom(421, 451, 452, 454, 501, 504, 521, 550, 552, 553, 554),
    fc.constantFrom('', '0.0', '1.8', '3.1', '4.1', '5.2', '7.1', '7.500'),
    words,
  )
  .map(([code, detail, rest]) => [code, detail && `${String(code)[0]}.${detail}`, ...rest].join(' '));
const refusal = fc.record({ stage: fc.constantFrom('recipient', 'data', 'content'), text });
const hang = fc.constant({ stage: 'data', takes: 60 * SECOND });
const quota = fc
  .constantFrom('550 5.4.5 Daily sending limit exceeded', '454 Throttling failure')
  .map((reply) => ({ stage: 'content', text: reply }));
const anyRefusal = fc.oneof(
  { weight: 5, arbitrary: refusal },
  hang,
  quota,
  fc.record({ stage: fc.constantFrom('connect', 'sender'), text }),
);
const setup = fc.record({ workers: fc.constantFrom(1, 1, 3), connections: fc.constantFrom(1, 3, 3, 10) });

test(
  'a server that refuses everything for hours kills nothing, is not hammered, and is told of once',
  LONG,
  async () => {
    const outage = fc.record({ from: fc.constantFrom(0, 700), length: fc.integer({ min: HOUR, max: 4 * HOUR }) });
    await check(
      60,
      anyRefusal,
      fc.constantFrom(1, 1, 2, 3, 4, 20, 60),
      outage,
      setup,
      async (answer, count, { from, length }, options) => {
        const recovery = from + length;
        const world = new Simulation(
          { SYS: ({ time }) => (time >= from && time < recovery ? answer : undefined) },
          options,
        );
        world.post(
          0,
          addresses(count, 'n', (n) => `d${n % 4}.test`),
        );
        const { messages, attempts, alerts } = await world.runUntil(recovery + HOUR);
        expect(statesOf(messages)).toBe('Y');
        // A send that was hanging at the recovery has to end first.
        const sending = count * world.sendTime + (answer.takes ?? 0) + SECOND;
        expect(longest(messages.map(({ endedAt }) => endedAt - recovery))).toBeLessThanOrEqual(cap + sending);
        expect(longest(messages.map(({ retries }) => retries))).toBeLessThanOrEqual(1);
        expect(attempts.filter(({ isTaken }) => !isTaken).length).toBeLessThanOrEqual(
          length / base + 2 * options.connections + 12,
        );
        expect(['', 'account_paused,account_recovered']).toContain(String(alerts));
      },
    );
  },
);

test('a reply that names the mailbox kills nothing when a whole queue gets it', LONG, async () => {
  const reply = fc.constantFrom('450 4.2.0 Greylisted', '450 Busy');
  await check(8, reply, fc.integer({ min: 3, max: 30 }), setup, async (mailbox, count, options) => {
    const world = new Simulation(
      { SYS: ({ time }) => (time < 2 * HOUR ? { stage: 'recipient', text: mailbox } : undefined) },
      options,
    );
    world.post(0, addresses(count, 'n'));
    expect(statesOf((await world.runUntil(2 * HOUR + cap + MINUTE)).messages)).toBe('Y');
  });
});

test('bad mail, however much, delays a new good message by a few times the first wait', LONG, async () => {
  const mailing = fc.record({
    count: fc.constantFrom(1, 2, 3, 40, 300),
    priority: fc.nat(2),
    domains: fc.constantFrom(1, 300),
  });
  const notices = fc.record({
    every: fc.constantFrom(45 * SECOND, 3 * MINUTE, 20 * MINUTE),
    priority: fc.nat(2),
    domain: fc.constantFrom('d0.test', 'other.test'),
  });
  await check(40, fc.oneof(refusal, refusal, hang), mailing, notices, setup, async (answer, bad, good, options) => {
    const world = new Simulation({ SYS: (attempt) => (isBad(attempt) ? answer : undefined) }, options);
    world.post(
      0,
      addresses(bad.count, 'bad', (n) => `d${n % bad.domains}.test`),
      bad.priority,
    );
    for (let time = SECOND; time < HOUR; time += good.every) world.post(time, [`good@${good.domain}`], good.priority);
    const { messages, alerts } = await world.runUntil(HOUR + 10 * MINUTE);
    const others = messages.filter((message) => !isBad(message));
    expect(statesOf(others)).toBe('Y');
    // Each send that hangs keeps its connection for twice the first wait.
    expect(longest(others.map(({ createdAt, endedAt }) => endedAt - createdAt))).toBeLessThanOrEqual(
      (answer.takes ? 7 : 4) * base + 2 * SECOND,
    );
    expect(alerts.length).toBeLessThanOrEqual(4);
  });
});

test('good mail in the middle of mail to a bad domain goes within minutes', async () => {
  await check(6, refusal, setup, async (answer, options) => {
    const world = new Simulation({ SYS: (attempt) => (isBad(attempt) ? answer : undefined) }, options);
    const bad = addresses(200, 'bad', () => 'bad.test');
    world.post(0, [...bad, ...addresses(100, 'good'), ...bad]);
    expect(statesOf((await world.runUntil(4 * base)).messages.filter((message) => !isBad(message)))).toBe('Y');
  });
});

test('while other mail flows, a failing message waits 30, 60, 120, 240 and 480 s and then dies', async () => {
  await check(12, refusal, setup, async (answer, options) => {
    const world = new Simulation({ SYS: (attempt) => (isBad(attempt) ? answer : undefined) }, options);
    world.post(0, ['bad@example.test']);
    for (let time = 0; time < 1000 * SECOND; time += 7 * SECOND) world.post(time, ['good@example.test']);
    const { messages, attempts, alerts } = await world.runUntil(950 * SECOND);
    const times = attempts.filter(isBad).map(({ time }) => time);
    expect(times.slice(1).map((time, index) => Math.floor((time - times[index]) / SECOND / 5) * 5)).toEqual([
      30, 60, 120, 240, 480,
    ]);
    expect([messages.find(isBad), alerts]).toMatchObject([{ state: 'D', retries: 5, attempts: 6 }, []]);
  });
});

test('an unknown user dies at the first attempt, also many in a row', async () => {
  const world = new Simulation({ SYS: () => ({ stage: 'recipient', text: '550 5.1.1 No such user' }) });
  world.post(0, addresses(30, 'bad'));
  const { messages, attempts } = await world.runUntil(5 * SECOND);
  expect([statesOf(messages), attempts.length]).toEqual(['D', 30]);
});

test("a refusal shown to be the message's own is repeated as late as the cap allows, unless other mail goes", async () => {
  const world = new Simulation({
    SYS: (attempt) => (isBad(attempt) ? { stage: 'content', text: '554 Refused' } : undefined),
  });
  world.post(0, ['bad@example.test']);
  for (const time of [10 * SECOND, 18 * MINUTE]) world.post(time, ['good@example.test']);
  const { attempts } = await world.runUntil(20 * MINUTE);
  expect(attempts.filter(isBad).map(({ time }) => Math.floor(time / MINUTE))).toEqual([0, 0, 8, 15, 18]);
});

test('such a refusal may turn out to be an outage, and the message still goes within the cap of its end', async () => {
  const refuses = (attempt) => attempt.time < 2 * HOUR && (isBad(attempt) || attempt.time > 20 * SECOND);
  const world = new Simulation({
    SYS: (attempt) => (refuses(attempt) ? { stage: 'content', text: '554 Sending paused' } : undefined),
  });
  world.post(0, ['bad@example.test']);
  world.post(10 * SECOND, ['good@example.test']);
  expect(statesOf((await world.runUntil(2 * HOUR + cap)).messages)).toBe('Y');
});

test('unknown users that are refused slowly do not delay a new good message', async () => {
  const refused = { stage: 'recipient', text: '550 5.1.1 No such user', takes: 5 * SECOND };
  const world = new Simulation({ SYS: (attempt) => (isBad(attempt) ? refused : undefined) });
  world.post(0, addresses(500, 'bad'));
  world.post(SECOND, ['good@example.test']);
  expect(statesOf((await world.runUntil(4 * base)).messages.filter((message) => !isBad(message)))).toBe('Y');
});

test('mail that nothing can be held against dies after 72 hours, not counting a pause', LONG, async () => {
  const paused = 5 * HOUR;
  const world = new Simulation({ SYS: () => ({ stage: 'content', text: '452 4.3.1 No storage' }) });
  const setPause = (by) =>
    world.store.change(async (batch) => {
      const { state, version } = (await readAccounts(batch)).get('SYS');
      setPausedBy(state, by, START + world.time);
      saveAccount(batch, 'SYS', state, version);
    });
  world.post(0, ['a@example.test']);
  world.at(HOUR, () => setPause('admin'));
  world.at(HOUR + paused, () => setPause(undefined));
  expect((await world.runUntil(72 * HOUR + paused - MINUTE)).messages).toMatchObject([{ state: 'F', retries: 0 }]);
  expect((await world.runUntil(72 * HOUR + paused + cap)).messages).toMatchObject([
    { state: 'D', lastError: 'Not sent within 72 hours: 452 4.3.1 No storage' },
  ]);
});

test('a quota kills nothing, whatever its words', LONG, async () => {
  const window = fc.constantFrom({ limit: 30, span: MINUTE }, { limit: 40, span: HOUR });
  await check(12, fc.oneof(refusal, quota), window, setup, async (answer, { limit, span }, options) => {
    const taken = new Map();
    const server = ({ time, isLogin }) => {
      const period = Math.floor(time / span);
      if ((taken.get(period) ?? 0) >= limit) return answer;
      if (!isLogin) taken.set(period, (taken.get(period) ?? 0) + 1);
    };
    const world = new Simulation({ SYS: server }, options);
    world.post(0, addresses(150, 'n'));
    expect(statesOf((await world.runUntil(4 * span + 2 * cap)).messages)).toBe('Y');
  });
});

test('a reply that speaks of a quota spends no retry, even between successes', async () => {
  const world = new Simulation({
    SYS: (attempt) => (isBad(attempt) ? { stage: 'content', text: '550 Hourly sending rate exceeded' } : undefined),
  });
  world.post(0, ['bad@example.test']);
  for (let time = 0; time < HOUR; time += 20 * SECOND) world.post(time, ['good@example.test']);
  const { messages, alerts } = await world.runUntil(HOUR);
  expect([messages.find(isBad), alerts]).toMatchObject([{ state: 'F', retries: 0 }, []]);
});

test('a server that fails at random kills nothing, and the alerts do not flap', LONG, async () => {
  await check(
    15,
    anyRefusal,
    fc.iterator(fc.noBias(fc.nat(9)), { minLength: Infinity }),
    setup,
    async (answer, dice, options) => {
      const world = new Simulation(
        { SYS: ({ time }) => (time < HOUR && dice.next().value === 0 ? answer : undefined) },
        options,
      );
      for (let time = 0; time < HOUR; time += MINUTE) world.post(time, addresses(4, 'n'));
      const { messages, alerts } = await world.runUntil(3 * HOUR);
      expect(statesOf(messages)).toBe('Y');
      expect(alerts.length).toBeLessThanOrEqual(8);
    },
  );
});

test('sends that may have gone through are repeated a bounded number of times, and not at all while the login fails', async () => {
  await check(10, fc.integer({ min: 1, max: 10 }), fc.boolean(), setup, async (count, loginFails, options) => {
    const server = ({ time, isLogin }) =>
      time >= 3 * HOUR ? undefined : { stage: isLogin && loginFails ? 'connect' : 'content' };
    const world = new Simulation({ SYS: server }, options);
    world.post(0, addresses(count, 'n'));
    const { messages, attempts } = await world.runUntil(3 * HOUR + cap + MINUTE);
    expect(statesOf(messages)).toBe(loginFails ? 'Y' : 'D');
    const copies = messages.map(({ address }) => attempts.filter((attempt) => attempt.address === address).length);
    expect(longest(copies)).toBe(loginFails ? 2 : RETRY.limit + 1);
  });
});

test('the fallback of a slowed account takes only what has failed there', async () => {
  await check(8, refusal, setup, async (answer, options) => {
    const world = new Simulation(
      { SYS: (attempt) => (isBad(attempt) ? answer : undefined), SPARE: () => undefined },
      options,
    );
    world.post(0, addresses(5, 'bad'));
    world.post(10 * MINUTE, addresses(5, 'good'));
    const { messages, attempts } = await world.runUntil(15 * MINUTE);
    const takers = attempts
      .filter(({ isTaken }) => isTaken)
      .map((attempt) => `${isBad(attempt) ? 'bad' : 'good'} by ${attempt.account}`);
    expect([statesOf(messages), [...new Set(takers)]]).toEqual(['Y', ['bad by SPARE', 'good by SYS']]);
  });
});

test('with the fallback failing too, mail goes when either account recovers', LONG, async () => {
  await check(
    25,
    anyRefusal,
    anyRefusal,
    fc.constantFrom('SYS', 'SPARE'),
    fc.constantFrom(3, 12),
    setup,
    async (first, second, recovers, count, options) => {
      const serverOf =
        (code, answer) =>
        ({ time }) =>
          code === recovers && time >= HOUR ? undefined : answer;
      const world = new Simulation({ SYS: serverOf('SYS', first), SPARE: serverOf('SPARE', second) }, options);
      world.post(0, addresses(count, 'n'));
      expect(statesOf((await world.runUntil(HOUR + 2 * cap + 2 * MINUTE)).messages)).toBe('Y');
    },
  );
});
