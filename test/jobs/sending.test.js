// With Redis, BullMQ does the sending, and its own tools show that.
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { owned, setUp } from '../support/harness.js';
import { sleep } from '../support/net.js';
import { runOutbox } from '../support/process.js';
import { findProgram } from '../support/programs.js';
import { prepareRedis } from '../support/redis.js';
import { at } from '../support/smtp-server.js';

async function onBullmq(options) {
  const redis = await (await owned(prepareRedis())).start();
  const world = await setUp('sqlite', { env: { OUTBOX_REDIS_URL: redis.url }, ...options });
  const findName = async () => (await redis.command('keys', 'bull:*:id'))[0]?.split(':')[1];
  await expect.poll(findName).toBeDefined();
  const connection = new Redis(redis.url);
  const queue = new Queue(await findName(), { connection });
  onTestFinished(() => queue.close().then(() => connection.disconnect()));
  const totals = async () => {
    const results = (await queue.getCompleted()).map((job) => job.returnvalue);
    return ['sent', 'failed'].map((name) => results.reduce((sum, result) => sum + result[name], 0));
  };
  return { ...world, redis, queue, totals, redisCheck: async () => (await world.api.health()).checks.redis };
}

describe.skipIf(!findProgram('redis-server'))('a send job', () => {
  test('returns what it sent and what failed, and a delayed job carries the backoff', async () => {
    const { api, smtp, queue, totals } = await onBullmq({
      smtp: at('rcpt', '450 Busy'),
      config: { retry: { baseSeconds: 3 } },
    });
    const { id, nextAttemptAt } = await api.reaches(await api.enqueue(), 'F');
    smtp.script = () => {};
    const delays = async () =>
      (await queue.getDelayed()).map(({ timestamp, delay }) => timestamp + delay - Date.parse(nextAttemptAt));
    await expect.poll(delays).toEqual([expect.closeTo(50, -2.5)]);
    await api.enqueueMany(30);
    await api.reaches(id, 'Y');
    await expect.poll(totals).toEqual([31, 1]);
  });

  test('ends within its time although mail is left, and the next goes on', async () => {
    const script = (step) => (step === 'message' ? sleep(100) : undefined);
    const { api, queue, totals } = await onBullmq({ smtp: { script }, account: { connections: 1 } });
    await api.enqueueMany(65);
    await expect.poll(totals, { timeout: 30_000 }).toEqual([65, 0]);
    expect((await queue.getCompleted()).filter((job) => job.returnvalue.sent).length).toBeGreaterThan(1);
  });

  test('that throws is a failed job, and its mail goes later', async () => {
    const { api, database, queue } = await onBullmq();
    await database.query(
      `create trigger veto before update on outbox_message begin select raise(abort, 'No updates'); end`,
    );
    const id = await api.enqueue();
    await expect.poll(async () => (await queue.getFailed())[0]?.failedReason).toBe('No updates');
    await database.query('drop trigger veto');
    await api.reaches(id, 'Y');
  });

  test('is rescued only once it is overdue, and health says so until the queue runs again', async () => {
    const { api, queue, totals, redisCheck } = await onBullmq();
    await expect.poll(() => queue.getJobCountByTypes('active', 'waiting')).toBe(0);
    await queue.pause();
    const { createdAt, sentAt } = await api.reaches(await api.enqueue(), 'Y');
    expect(Date.parse(sentAt) - Date.parse(createdAt)).toBeGreaterThanOrEqual(2000);
    expect(await totals()).toEqual([0, 0]);
    await expect.poll(redisCheck).toMatchObject({ status: 'warn', runner: 'in-process' });
    await queue.resume();
    await expect.poll(redisCheck).toMatchObject({ status: 'pass', runner: 'bullmq' });
  });

  test('a Redis that answers PING and refuses writes is unavailable, steadily, and fails doctor', async () => {
    const { api, env, redis, logs, redisCheck } = await onBullmq();
    await redis.command('config', 'set', 'min-replicas-to-write', '1');
    for (let count = 0; count < 4; count++) await api.reaches(await api.enqueue(), 'Y').then(() => sleep(700));
    expect(await redisCheck()).toMatchObject({ status: 'warn' });
    expect(logs.filter((line) => /Redis is unavailable|Jobs run on BullMQ/.test(line))).toHaveLength(2);
    expect(await runOutbox(['doctor'], env)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/FAIL +redis +NOREPLICAS/),
    });
  });
});
