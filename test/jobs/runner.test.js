// What the service relies on from a runner. Every implementation must pass all of it.
import { pino } from 'pino';
import { describe, expect, test } from 'vitest';
import { BullmqRunner } from '../../src/jobs/bullmq-runner.js';
import { LocalRunner } from '../../src/jobs/local-runner.js';
import { latch, owned } from '../support/harness.js';
import { sleep } from '../support/net.js';
import { findProgram } from '../support/programs.js';
import { prepareRedis } from '../support/redis.js';

const hasRedis = Boolean(findProgram('redis-server'));
const SEND = { kind: 'send', name: 'SYS' };

async function bullmq(redis, handler) {
  const runner = await owned(
    new BullmqRunner(handler, {
      url: redis.url,
      queue: 'test',
      timezone: 'UTC',
      concurrency: 10,
      log: pino({ enabled: false }),
    }),
  );
  await runner.ready;
  return runner;
}

const runningRedis = async () => (await owned(prepareRedis())).start();

const RUNNERS = {
  'in the process': (handler) => owned(new LocalRunner(handler, 'UTC')),
  'on BullMQ without its Redis': async (handler) => bullmq(await prepareRedis(), handler),
  ...(hasRedis && { 'on BullMQ': async (handler) => bullmq(await runningRedis(), handler) }),
};

function recorder(during) {
  const runs = [];
  const handler = async (job) => {
    runs.push({ ...job, at: Date.now() });
    await during;
  };
  return { runs, handler };
}

describe.each(Object.entries(RUNNERS))('jobs %s', (_, open) => {
  test('a job runs, under any name', async () => {
    const { runs, handler } = recorder();
    const runner = await open(handler);
    runner.add({ kind: 'schedule', name: '12:30 對帳單' });
    await expect.poll(() => runs).toMatchObject([{ kind: 'schedule', name: '12:30 對帳單' }]);
  });

  test('a job that is added while its twin runs is not lost', async () => {
    const held = latch();
    const { runs, handler } = recorder(held);
    const runner = await open(handler);
    runner.add(SEND);
    await expect.poll(() => runs.length).toBe(1);
    runner.add(SEND);
    await sleep(100);
    held.open();
    await expect.poll(() => runs.length).toBe(2);
  });

  test('a delayed job is not early, and does not swallow one for now', async () => {
    const { runs, handler } = recorder();
    const runner = await open(handler);
    const at = Date.now() + 1000;
    runner.add(SEND, Date.now() + 90 * 86_400_000);
    runner.add(SEND, at);
    runner.add(SEND);
    await expect.poll(() => runs.length).toBe(2);
    expect(runs[1].at).toBeGreaterThanOrEqual(at);
  });

  test('a recurring job recurs until it is taken away', async () => {
    const { runs, handler } = recorder();
    const runner = await open(handler);
    const recurring = [{ kind: 'rule', name: 'MAILQ_STUCK', cron: '* * * * * *' }];
    await runner.setRecurring(recurring);
    await runner.setRecurring(recurring);
    await expect.poll(() => runs.length).toBeGreaterThanOrEqual(2);
    await runner.setRecurring([]);
    await sleep(300);
    const count = runs.length;
    await sleep(1500);
    expect(runs).toHaveLength(count);
  });

  test('nothing runs once it is closed', async () => {
    const { runs, handler } = recorder();
    const runner = await open(handler);
    runner.add(SEND, Date.now() + 1500);
    await runner.close();
    runner.add(SEND);
    await sleep(1800);
    expect(runs).toEqual([]);
  });
});

describe.skipIf(!hasRedis)('BullMQ', () => {
  test('carries a job from a process that has no handler to one that has', async () => {
    const redis = await runningRedis();
    const { runs, handler } = recorder();
    (await bullmq(redis, undefined)).add(SEND);
    await bullmq(redis, handler);
    await expect.poll(() => runs).toMatchObject([SEND]);
  });

  test('gets its schedulers back after a flush', async () => {
    const redis = await runningRedis();
    const { runs, handler } = recorder();
    const runner = await bullmq(redis, handler);
    const recurring = [{ kind: 'schedule', name: 'a', cron: '* * * * * *' }];
    await runner.setRecurring(recurring);
    await redis.command('flushall');
    await runner.setRecurring(recurring);
    const count = runs.length;
    await expect.poll(() => runs.length).toBeGreaterThan(count + 1);
    expect(runner.redis).toBe('up');
  });
});
