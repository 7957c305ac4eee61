import Database from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { trimOldData } from '../../src/services/operations/housekeeping.js';
import { closeAbandonedRuns } from '../../src/services/schedules/task-runner.js';
import { DAY, SECOND } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { owned, setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { holdSlowQuery, runOnce, runsOf, SLOW_QUERY, setUpIdle } from '../support/watching.js';

const quick = { sql: 'select 1 as one' };

describe.each(ENGINES)('tasks on %s', (engine) => {
  const slow = { sql: SLOW_QUERY[engine] };

  test('a query gets its parameters as values, and the first is logged', async () => {
    const tasks = { note: { sql: 'insert into noted values (@label, @amount, @ratio, @flag, @absent)' } };
    const world = await setUpIdle(engine, { config: { tasks } });
    await world.database.query(
      'create table noted (label nvarchar(100), amount int, ratio float, flag int, absent int)',
    );
    const params = { label: "Łódź'); drop table noted --", amount: 7, ratio: 0.5, flag: true, absent: null };

    expect(await runOnce(world, 'note', { task: 'note', params })).toMatchObject({
      status: 'OK',
      param1: params.label,
      error: null,
    });
    expect(await world.database.query('select * from noted')).toEqual([{ ...params, flag: 1 }]);
  });

  test("a missing procedure, a missing table and a time-out are NG runs with the server's message", async () => {
    const tasks = {
      procedure: { procedure: 'dbo.NOT_DEPLOYED' },
      table: { sql: 'select * from not_created' },
      slow: { ...slow, timeoutSeconds: 0.5 },
    };
    const world = await setUpIdle(engine, { config: { tasks } });
    await holdSlowQuery(world);
    for (const [task, error] of [
      ['procedure', /NOT_DEPLOYED/i],
      ['table', /not_created/],
      ['slow', /timed out after 0.5 s/],
    ]) {
      expect(await runOnce(world, task, { task })).toMatchObject({ status: 'NG', error: expect.stringMatching(error) });
    }
    expect(world.logs.join()).not.toMatch(/not_created/);
  });

  test.runIf(engine === 'mssql')('a procedure is called with named parameters, and its error is kept', async () => {
    const world = await setUpIdle(engine, { config: { tasks: { overdue: { procedure: 'dbo.OVERDUE' } } } });
    await world.database.query('create table seen (days int, firma nvarchar(20))');
    await world.database.query(`create procedure dbo.OVERDUE @days int, @firma nvarchar(20) as begin
      if @days < 0 throw 50001, 'Days must not be negative', 1;
      insert into seen values (@days, @firma) end`);

    const run = (params) => runOnce(world, 'overdue', { task: 'overdue', params });
    expect(await run({ '@firma': '岩月', days: 30 })).toMatchObject({ status: 'OK' });
    expect(await world.database.query('select * from seen')).toEqual([{ days: 30, firma: '岩月' }]);
    expect(await run({ days: -1, firma: 'A' })).toMatchObject({ status: 'NG', error: 'Days must not be negative' });
  });

  test('mail flows beside a slow task, and stopping the service ends the run as NG', async () => {
    const { api, close, database } = await setUp(engine, { config: { tasks: { slow } } });
    await holdSlowQuery({ database });
    await api.ok(api.put('/v1/schedules/slow', { cron: '0 0 1 1 *', task: 'slow' }));
    await api.ok(api.post('/v1/schedules/slow/run'), 202);
    await api.reaches(await api.enqueue(), 'Y');
    expect(await runsOf(api, 'slow')).toMatchObject([{ status: null }]);

    await close();
    expect(await database.query('select status, error from outbox_run')).toEqual([
      { status: 'NG', error: 'The service was stopped during the run' },
    ]);
  });

  test("a killed worker's run is closed as NG after 20 s of silence, and the schedule runs again", async () => {
    const world = await setUpIdle(engine, { config: { tasks: { slow, quick } } });
    await holdSlowQuery(world);
    const worker = await world.spawn('all');
    await worker.api.ok(worker.api.put('/v1/schedules/job', { cron: '0 0 1 1 *', task: 'slow' }));
    await worker.api.ok(worker.api.post('/v1/schedules/job/run'), 202);
    expect(await closeAbandonedRuns(world.core, world.core.store.internal, Date.now())).toBe(0);
    await worker.stop('SIGKILL');

    expect(await closeAbandonedRuns(world.core, world.core.store.internal, Date.now() + 20 * SECOND)).toBe(1);
    expect(await runsOf(world.api, 'job')).toMatchObject([
      { status: 'NG', error: 'The worker stopped during the run' },
    ]);
    expect(await runOnce(world, 'job', { task: 'quick' })).toMatchObject({ status: 'OK' });
  });

  test("housekeeping trims the service's old OK runs and results, and spares the last", async () => {
    const world = await setUpIdle(engine, { config: { tasks: { quick, bad: { sql: 'select * from gone' } } } });
    const { api, core } = world;
    for (const task of ['quick', 'bad', 'quick']) await runOnce(world, 'job', { task });
    await api.ok(api.post('/v1/runs', { method: 'job', status: 'OK', startedAt: '2020-01-01' }), 201);
    await api.ok(api.post('/v1/monitors/SKD_HEALTH/run'));

    await trimOldData(core, Date.now() + 44 * DAY);
    expect(await runsOf(api, 'job')).toHaveLength(4);
    await trimOldData(core, Date.now() + 46 * DAY);
    expect((await runsOf(api, 'job')).map(({ id }) => id)).toEqual([4, 3, 2]);
    expect((await api.read('/v1/monitors/SKD_HEALTH/history')).items).toEqual([]);
  });
});

test('a task on the embedded database dies with its worker, and lets go of the database', async () => {
  const tasks = { hog: { sql: `insert into hogged ${SLOW_QUERY.sqlite}` } };
  const { database, spawn, close } = await setUpIdle('sqlite', { config: { tasks } });
  await close();
  await database.query('create table hogged (n int)');
  const probe = await owned(new Database(`${database.folder}/outbox.db`, { timeout: 300 }));
  const isFree = () => {
    try {
      return Boolean(probe.exec('begin immediate; rollback'));
    } catch {
      return false;
    }
  };
  const worker = await spawn('all');
  await worker.api.ok(worker.api.put('/v1/schedules/hog', { cron: '0 0 1 1 *', task: 'hog' }));
  await worker.api.ok(worker.api.post('/v1/schedules/hog/run'), 202);
  await until(() => !isFree());

  worker.child.kill('SIGKILL');
  await expect.poll(isFree).toBe(true);
});
