import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { newAccountState } from '../../src/domain/account-state.js';
import { noteUsage, rateGate } from '../../src/domain/limits.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { sleep, until } from '../support/net.js';

const mostWithin = (times, span) =>
  Math.max(0, ...times.map((start) => times.filter((time) => time >= start && time < start + span).length));

describe.each(ENGINES)("an account's limits on %s", (engine) => {
  test('hold over three workers together', async () => {
    const account = { connections: 3, rate: [{ messages: 10, perSeconds: 1 }] };
    const { api, smtp, another } = await setUp(engine, {
      account,
      smtp: { script: (step) => (step === 'message' ? sleep(20) : undefined) },
    });
    const apis = [api, (await another()).api, (await another()).api];
    await Promise.all(apis.map((each, index) => each.enqueueMany(15, { refnoGroup: 1 }, index * 15)));
    await until(async () => (await api.read('/v1/status?refnoGroup=1')).allSent, 50_000);
    expect(new Set(smtp.recipients()).size).toBe(45);
    expect(smtp.messages).toHaveLength(45);
    expect(smtp.mostOpen).toBeLessThanOrEqual(3);
    expect(
      mostWithin(
        smtp.messages.map(({ at }) => at),
        1000,
      ),
    ).toBeLessThanOrEqual(10);
  });

  test('a worker gives up an idle connection that another needs', async () => {
    const { api, smtp, another } = await setUp(engine, { account: { connections: 1 } });
    await api.reaches(await api.enqueue(), 'Y');
    expect(smtp.open).toBe(1);
    const second = await another();
    await expect.poll(() => smtp.open).toBe(0);
    await api.reaches(await second.api.enqueue(), 'Y');
    expect(smtp.mostOpen).toBe(1);
  });

  test("a mailing leaves a fifth of a day's recipients for other mail", async () => {
    const { api, smtp } = await setUp(engine, { account: { rate: [{ recipients: 10, perSeconds: 86_400 }] } });
    await api.enqueueMany(12, { priority: 'low', refnoGroup: 1 });
    await expect.poll(async () => (await api.read('/v1/status?refnoGroup=1')).counts.Y).toBe(8);
    await api.reaches(await api.enqueue({ cc: 'b@example.test' }), 'Y');
    const over = await api.enqueue();
    await sleep(500);
    expect([(await api.message(over)).state, smtp.recipients().length]).toEqual(['N', 10]);
  });
});

test('no stretch of time ever holds more than its window allows', async () => {
  await fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 20 }),
      fc.array(fc.nat(120), { minLength: 50, maxLength: 300 }),
      (limit, gaps) => {
        const account = { rate: [{ unit: 'messages', limit, span: 1000 }] };
        const standing = newAccountState();
        const sent = [];
        let now = 0;
        for (const gap of gaps) {
          now += gap;
          if (!rateGate(standing, account, now)(1, 1)) continue;
          noteUsage(standing, account, { messages: 1, recipients: 1 }, now);
          sent.push(now);
        }
        expect(mostWithin(sent, 1000)).toBeLessThanOrEqual(limit);
        expect(sent.length).toBeGreaterThanOrEqual(limit);
      },
    ),
  );
});
