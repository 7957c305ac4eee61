import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { runOnce, setUpIdle } from '../support/watching.js';

const RUNS_KEY = 'runs-key-0123456789';
const config = {
  timezone: 'Asia/Taipei',
  tasks: { quick: { sql: 'select 1 as one' } },
  keys: [{ name: 'backup-host', key: RUNS_KEY, scopes: ['runs'] }],
};
const cron = '0 6 * * *';

describe.each(ENGINES)('on %s', (engine) => {
  test('a schedule is saved, listed, replaced and deleted', async () => {
    const { api } = await setUpIdle(engine, { config });
    const path = `/v1/schedules/${encodeURIComponent('夜間 backup')}`;
    const saved = await api.ok(api.put(path, { cron: ' 0  6 * * * ' }));
    expect(saved).toMatchObject({ name: '夜間 backup', cron, enabled: true, graceMinutes: 15 });
    expect(saved.nextRunAt).toMatch(/T22:00:00.000Z$/);
    expect((await api.ok(api.post(`${path}/run`), 409)).detail).toMatch(/runs elsewhere/);

    await api.ok(api.put(path, { cron, task: 'quick', enabled: false }));
    expect((await api.read('/v1/schedules')).items).toMatchObject([{ task: 'quick', nextRunAt: null }]);
    await api.ok(api.delete(path), 204);
    for (const request of [() => api.get(path), () => api.delete(path), () => api.post(`${path}/run`)])
      await api.ok(request(), 404);
  });

  test('an outside job opens, closes and lists its runs', async () => {
    const world = await setUpIdle(engine, { config });
    const { api } = world;
    const job = api.as(RUNS_KEY);
    const open = await job.ok(job.post('/v1/runs', { method: 'backup', param1: 42 }), 201);
    expect(open).toMatchObject({ source: 'backup-host', param1: '42', endedAt: null, status: null });
    const closed = await job.ok(job.patch(`/v1/runs/${open.id}`, { error: '磁碟已滿' }));
    expect(closed).toMatchObject({ status: 'NG', endedAt: expect.any(String) });
    const whole = { method: 'import', source: 'erp2', startedAt: '2026-05-01 08:00', endedAt: '2026-05-01T01:00Z' };
    const done = await job.ok(job.post('/v1/runs', whole), 201);
    expect(done).toMatchObject({ status: 'OK', startedAt: '2026-05-01T00:00:00.000Z' });

    const listed = async (query) => (await api.read(`/v1/runs?${query}`)).items;
    expect(await listed('status=NG')).toEqual([closed]);
    expect(await listed('method=IMPORT&source=erp2')).toEqual([done]);
    const { items, nextCursor } = await api.read('/v1/runs?limit=1');
    expect([...items, ...(await listed(`cursor=${nextCursor}`))]).toEqual([done, closed]);

    const own = await runOnce(world, 'own', { task: 'quick' });
    await job.ok(job.patch(`/v1/runs/${own.id}`, { status: 'NG' }), 403);
    await job.ok(job.patch('/v1/runs/999', {}), 404);
  });
});

test('bad schedules and runs get a 400 that names the cause, and change nothing', async () => {
  const { api } = await setUpIdle('sqlite', { config });
  const schedules = [
    [{}, /cron/],
    [{ cron: '0 25 * * *' }, /^cron: .*25/],
    [{ cron, task: 'drop' }, /^task: there is no task "drop".*archive, quick/],
    [{ cron, sql: 'select 1' }, /sql/],
    [{ cron, graceMinutes: 0 }, /graceMinutes/],
    [{ cron, params: { a: 1 } }, /^params: needs a task/],
    [{ cron, task: 'quick', params: { 'a = 1; --': 1 } }, /^params: .* not a parameter name/],
    [{ cron, task: 'quick', params: { a: [1] } }, /params/],
    [{ cron, task: 'quick', mail: { to: 'nobody', subject: 'S' } }, /^mail\.to.*nobody/],
    [{ cron, task: 'quick', mail: { to: [], subject: 'S' } }, /^mail\.to/],
    [{ cron, task: 'archive' }, /^params\.olderThanDays/],
    [{ cron, task: 'archive', params: { olderThanDays: 30, purgeAfterDays: 7 } }, /^params\.purgeAfterDays/],
    [{ cron, task: 'archive', params: { olderThanDays: 30, purge: 7 } }, /^params\.purge: is unknown/],
  ];
  for (const [body, cause] of schedules)
    expect((await api.ok(api.put('/v1/schedules/bad', body), 400)).detail).toMatch(cause);
  await api.ok(api.put('/v1/schedules/%20', { cron }), 400);

  const runs = [
    [{}, /method/],
    [{ method: ' ' }, /method/],
    [{ method: 'a', status: 'FAILED' }, /status/],
    [{ method: 'a', startedAt: 'yesterday' }, /^startedAt/],
    [{ method: 'a', startedAt: '2026-05-02', endedAt: '2026-05-01' }, /^endedAt: is before startedAt/],
  ];
  for (const [body, cause] of runs) expect((await api.ok(api.post('/v1/runs', body), 400)).detail).toMatch(cause);
  for (const path of ['/v1/schedules', '/v1/runs']) expect((await api.read(path)).items).toEqual([]);
});
