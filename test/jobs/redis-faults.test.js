import { expect, test } from 'vitest';
import { owned, prepare } from '../support/harness.js';
import { findProgram } from '../support/programs.js';
import { prepareRedis } from '../support/redis.js';

test.skipIf(!findProgram('redis-server'))(
  'mail and monitors go on whatever Redis does, and BullMQ takes over again unasked',
  async () => {
    const redis = await owned(prepareRedis());
    const { spawn, smtp } = await prepare('sqlite', { env: { OUTBOX_REDIS_URL: redis.url } });
    const [front, worker] = await Promise.all([spawn('api'), spawn('worker')]);
    const { api } = front;
    await api.ok(
      api.put('/v1/monitors/MAILQ_STUCK', { enabled: true, recipients: 'it@example.test', cron: '* * * * * *' }),
    );
    const lastResult = async () => (await api.read('/v1/monitors/MAILQ_STUCK/history?limit=1')).items[0]?.id ?? 0;
    const sendJobs = async () => {
      const hashes = await redis.command('keys', 'bull:outbox-*:[0-9]*');
      const jobs = await Promise.all(
        hashes.map((hash) => redis.command('hmget', hash, 'name', 'finishedOn').catch(() => [])),
      );
      return jobs.filter(([name, finished]) => name === 'send' && finished).length;
    };

    async function allGoesOn(status) {
      await api.reaches(await api.enqueue(), 'Y');
      await expect.poll(lastResult).toBeGreaterThan(await lastResult());
      await expect.poll(async () => (await api.health()).checks.redis.status).toBe(status);
      if (status === 'warn') return;
      const before = await sendJobs();
      await api.reaches(await api.enqueue(), 'Y');
      await expect.poll(sendJobs).toBeGreaterThan(before);
    }

    await allGoesOn('warn');
    await redis.start();
    await allGoesOn('pass');
    await redis.command('flushall');
    await allGoesOn('pass');
    redis.signal('SIGSTOP');
    await allGoesOn('warn');
    redis.signal('SIGCONT');
    await allGoesOn('pass');
    expect(smtp.messages).toHaveLength(8);
    redis.signal('SIGSTOP');
    expect(await Promise.all([front.stop(), worker.stop()])).toEqual([0, 0]);
  },
);
