import { describe, expect, test } from 'vitest';
import { putSchedule } from '../../src/services/schedules/schedules.js';
import { DAY, HOUR } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { owned, prepare } from '../support/harness.js';
import { until } from '../support/net.js';
import { findProgram } from '../support/programs.js';
import { prepareRedis } from '../support/redis.js';
import { holdSlowQuery, runsOf, SLOW_QUERY, setUpIdle } from '../support/watching.js';

const quick = { sql: 'select 1 as one' };
const MIDNIGHT = Date.parse('2027-06-01T00:00:00Z');

describe.each(ENGINES)('due times on %s', (engine) => {
  const config = { timezone: 'UTC', tasks: { quick, slow: { sql: SLOW_QUERY[engine], timeoutSeconds: 2 } } };

  test('three instances start a due time once, never early, and once after downtime', async () => {
    const { api, app, core, another } = await setUpIdle(engine, { config });
    const others = [await another({ role: 'api', start: false }), await another({ role: 'api', start: false })];
    const runners = [app.tasks, ...others.map((other) => other.app.tasks)];
    const startedAt = async (now) => {
      const runs = await Promise.all(runners.map((tasks) => tasks.startIfDue('hourly', now)));
      await Promise.all(runners.map((tasks) => tasks.untilIdle()));
      return runs.filter(Boolean).length;
    };
    await putSchedule(core, 'hourly', { cron: '0 * * * *', task: 'quick' }, { actor: 'test', now: MIDNIGHT });

    expect(await startedAt(MIDNIGHT + HOUR - 1)).toBe(0);
    expect(await startedAt(MIDNIGHT + HOUR)).toBe(1);
    expect(await startedAt(MIDNIGHT + HOUR + 1)).toBe(0);
    expect(await startedAt(MIDNIGHT + 3 * DAY + 5)).toBe(1);
    expect(await startedAt(MIDNIGHT + 3 * DAY + 6)).toBe(0);
    expect(await api.read('/v1/schedules/hourly')).toMatchObject({
      nextRunAt: '2027-06-04T01:00:00.000Z',
      lastRun: { source: 'outbox', method: 'hourly', status: 'OK' },
    });
  });

  test('a run never starts beside the previous one, which it follows instead', async () => {
    const { api, app, core, database } = await setUpIdle(engine, { config });
    await holdSlowQuery({ database });
    await putSchedule(core, 'job', { cron: '0 * * * *', task: 'slow' }, { actor: 'test', now: MIDNIGHT });
    expect(await app.tasks.startIfDue('job', MIDNIGHT + HOUR)).toBeDefined();
    expect(await app.tasks.startIfDue('job', MIDNIGHT + 2 * HOUR)).toBeUndefined();
    expect((await api.ok(api.post('/v1/schedules/job/run'), 409)).detail).toMatch(/running already/);

    await putSchedule(core, 'job', { cron: '0 * * * *', task: 'quick' }, { actor: 'test', now: MIDNIGHT + 2 * HOUR });
    await app.tasks.untilIdle();
    expect(await app.tasks.startIfDue('job', MIDNIGHT + 2 * HOUR + 1)).toBeDefined();
  });

  test('a schedule that is switched on, or given a task, waits for its next time', async () => {
    const { app, core } = await setUpIdle(engine, { config });
    const cron = '0 * * * *';
    await putSchedule(core, 'off', { cron, task: 'quick', enabled: false }, { actor: 'test', now: MIDNIGHT });
    await putSchedule(core, 'outside', { cron }, { actor: 'test', now: MIDNIGHT });
    for (const name of ['off', 'outside']) {
      expect(await app.tasks.startIfDue(name, MIDNIGHT + DAY)).toBeUndefined();
      const saved = await putSchedule(core, name, { cron, task: 'quick' }, { actor: 'test', now: MIDNIGHT + DAY + 1 });
      expect(saved.nextRunAt).toBe('2027-06-02T01:00:00.000Z');
    }
  });

  describe.each(['in-process', 'bullmq'])('on the %s runner', (runner) => {
    const onRedis = runner === 'bullmq';

    test.skipIf(onRedis && !findProgram('redis-server'))('two instances run each due time once', async () => {
      const redis = onRedis && (await (await owned(prepareRedis())).start());
      const { another } = await prepare(engine, { config, env: redis ? { OUTBOX_REDIS_URL: redis.url } : {} });
      const [{ api }] = [await another(), await another()];
      await api.ok(api.put('/v1/schedules/tick', { cron: '*/2 * * * * *', task: 'quick' }));
      const succeeded = async () => (await runsOf(api, 'tick')).filter(({ status }) => status === 'OK').length;
      await until(async () => (await succeeded()) >= 2, 40_000);

      if (redis) {
        const schedulers = async () => (await redis.command('keys', '*:repeat:schedule-*')).length;
        await until(schedulers);
        await redis.command('flushall');
        await until(schedulers);
      }
      const before = await succeeded();
      await until(async () => (await succeeded()) >= before + 2, 40_000);

      const runs = await runsOf(api, 'tick');
      const slots = runs.map(({ startedAt }) => Math.floor(Date.parse(startedAt) / 2000));
      expect(new Set(slots).size).toBe(runs.length);
      expect(runs.filter(({ status }) => status === 'NG')).toEqual([]);
    });
  });
});
