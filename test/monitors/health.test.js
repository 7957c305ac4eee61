import { describe, expect, test } from 'vitest';
import { judgeHealth } from '../../src/services/health/health.js';
import { Snapshots, takeSnapshot } from '../../src/services/health/snapshot.js';

import { writeMeta } from '../../src/store/meta.js';
import { removeWorker, reportAlive } from '../../src/store/workers.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { migratedDatabase, owned, setUp, smtpAccount } from '../support/harness.js';
import { freePort, sleep, startHttp, startRelay, until } from '../support/net.js';
import { plant, plantDead, setAccountState, setRecord, setUpIdle } from '../support/watching.js';

const fault = { reason: '535 No login for erp@example.test', probes: 0, lastProbeAt: 0 };
const worker = (seenAt) => ({
  id: 'worker',
  host: 'test',
  sends: 1,
  seenAt,
  report: { accounts: ['SYS', 'MG'], failing: [] },
});

/** An idle instance with the clock stopped, beside a worker that has just reported. */
async function setUpJudged(engine, options) {
  const world = await setUpIdle(engine, options);
  const { core } = world;
  const now = Date.now();
  const write = (work) => core.store.change(work);
  await write((tx) => reportAlive(tx, worker(now)));
  const health = async (at = now) => judgeHealth(core, await takeSnapshot(core, at), 'unused', at);
  /** The checks that do not pass. */
  const troubles = async (at) =>
    Object.fromEntries(
      Object.entries((await health(at)).checks).flatMap(([name, { status }]) =>
        status === 'pass' ? [] : [[name, status]],
      ),
    );
  const stand = (standing) => setAccountState(world, standing);
  return { ...world, now, write, health, troubles, stand };
}

describe.each(ENGINES)('health on %s', (engine) => {
  test('fails with no worker for 20 s, or with sending locked; warns of a second sender for a day', async () => {
    const { now, write, troubles, health } = await setUpJudged(engine);
    const lastSeen = (seenAt) => write((tx) => reportAlive(tx, worker(seenAt)));
    await lastSeen(now - 20 * SECOND);
    expect(await troubles()).toEqual({ sender: 'fail' });
    await lastSeen(now - 20 * SECOND + 1);
    expect(await troubles()).toEqual({});

    await write((tx) => writeMeta(tx, 'secondSenderAt', String(now - DAY + 1)));
    expect(await troubles()).toEqual({ sender: 'warn' });
    await lastSeen(now);
    expect(await troubles(now + 1)).toEqual({});

    for (const [owner, remedy] of [
      [undefined, /migrate --take-over/],
      ['another server', /restored copy.*--moved/],
    ]) {
      await write((tx) => writeMeta(tx, 'owner', owner));
      expect((await health()).checks.sender).toMatchObject({ status: 'fail', locked: true });
      expect((await health()).checks.sender.problems[0]).toMatch(remedy);
    }
  });

  test('fails once mail has waited 15 minutes on an account that is not sending, unless that is meant', async () => {
    const world = await setUpJudged(engine);
    const { now, stand, troubles } = world;
    const id = await world.api.enqueue();
    for (const [standing, before, after] of [
      [{}, undefined, 'fail'],
      [{ fault }, 'warn', 'fail'],
      [{ pausedBy: 'admin' }, 'warn', 'warn'],
      [{ lastSentAt: now - MINUTE }, undefined, undefined],
      [{ limitedUntil: now + HOUR }, undefined, undefined],
    ]) {
      await stand(standing);
      for (const [waited, accounts] of [
        [15 * MINUTE - 1, before],
        [15 * MINUTE, after],
      ]) {
        await setRecord(world, id, { dueAt: now - waited, sinceAt: now - waited });
        expect(await troubles(), JSON.stringify([standing, waited])).toEqual({ accounts });
      }
    }
  });

  test('warns of the hits of disabled rules, fails on an orphan lock, and shows no address or subject', async () => {
    const world = await setUpJudged(engine);
    const { api, now, troubles } = world;
    await plantDead(world, { subject: 'Private' });
    await api.ok(api.post('/v1/runs', { method: 'job', error: 'Private' }), 201);
    expect(await troubles()).toEqual({ queue: 'warn', runs: 'warn' });
    await plant(world, { state: 'R', leasedAt: now - HOUR - 1 });
    await world.stand({ fault });

    const report = await world.health();
    expect(report).toMatchObject({
      status: 'fail',
      checks: { queue: { status: 'fail', counts: { D: 1, R: 1 }, hits: { MAILQ_STUCK: 2 } }, accounts: { paused: 1 } },
    });
    expect(JSON.stringify(report)).not.toMatch(/@|Private/);
  });
});

test('warns, and no more, while a fallback carries the mail or redirectTo is set', async () => {
  const config = { redirectTo: 'test@example.test', accounts: { MG: smtpAccount({ port: await freePort() }) } };
  const world = await setUpJudged('sqlite', { config, account: { fallback: 'MG' } });
  await plant(world, { dueAt: world.now - 30 * MINUTE, sinceAt: world.now - 30 * MINUTE });
  await world.stand({ fault });
  expect(await world.troubles()).toEqual({ accounts: 'warn', sender: 'warn' });
  expect(JSON.stringify(await world.health())).not.toContain('@');
});

test('fails when the database answers but has taken no write for 20 s', async () => {
  const { health, now } = await setUpJudged('sqlite');
  expect((await health(now + MINUTE)).checks.database).toMatchObject({
    status: 'fail',
    problems: [expect.stringMatching(/no write/)],
  });
});

test('does not wait for slow figures, and then has them ready for a rare caller', async () => {
  const { core } = await setUpIdle('sqlite', { config: { runLogView: 'erp_runs' } });
  let readings = 0;
  const zone = async (likely) => {
    await sleep(2 * SECOND);
    readings++;
    return core.store.zone(likely);
  };
  let time = 0;
  const snapshots = new Snapshots({ ...core, store: { ...core.store, zone } }, () => time);
  await expect(snapshots.read()).rejects.toThrow(/does not answer/);

  await snapshots.keepRecent();
  time = 10 * SECOND;
  const second = await snapshots.keepRecent();
  expect(readings).toBe(2);
  time = 21 * SECOND;
  expect(await snapshots.read()).toBe(second);
});

test('needs no key: pass and warn are 200, fail is 503, and the probes ignore the queue', async () => {
  const world = await setUpJudged('sqlite', { env: { OUTBOX_REDIS_URL: `redis://127.0.0.1:${await freePort()}` } });
  const anyone = world.api.as(null);
  const { status, checks } = await anyone.read('/health');
  expect(Object.keys(checks)).toEqual(['database', 'redis', 'sender', 'accounts', 'queue', 'runs']);
  expect([status, checks.redis.status]).toEqual(['warn', 'warn']);

  await world.write((tx) => removeWorker(tx, 'worker'));
  await expect.poll(async () => (await anyone.get('/health')).status).toBe(503);
  for (const probe of ['live', 'ready']) expect(await anyone.read(`/health/${probe}`)).toEqual({ status: 'pass' });
});

test('the heartbeat is fetched while health passes or warns, and not while it fails', async () => {
  const deadMan = await owned(startHttp());
  const world = await setUpJudged('sqlite', { config: { alerts: { heartbeat: deadMan.url } } });
  const beatsOnceHealthIs = async (status) => {
    await expect.poll(async () => (await world.api.health()).status).toBe(status);
    await world.app.beat(Date.now());
    return deadMan.requests.length;
  };
  expect(await beatsOnceHealthIs('pass')).toBe(1);
  await plantDead(world);
  expect(await beatsOnceHealthIs('warn')).toBe(2);
  await world.write((tx) => removeWorker(tx, 'worker'));
  expect(await beatsOnceHealthIs('fail')).toBe(2);
});

test.runIf(ENGINES.includes('mssql')).each(['refuse', 'hang'])(
  'fails while connections to SQL Server %s, and recovers',
  async (mode) => {
    const database = await migratedDatabase('mssql');
    const [server, host, port = 1433] = /Server=([^,;]+)(?:,(\d+))?/i.exec(database.env.OUTBOX_DATABASE);
    const relay = await owned(startRelay(host, Number(port)));
    const OUTBOX_DATABASE = database.env.OUTBOX_DATABASE.replace(server, `Server=127.0.0.1,${relay.port}`);
    const { api } = await setUp('mssql', { database, env: { OUTBOX_DATABASE } });
    const databaseIs = (status) => until(async () => (await api.health()).checks.database.status === status, 40_000);
    await databaseIs('pass');

    relay.set(mode);
    await databaseIs('fail');
    const statuses = await Promise.all(
      ['/health', '/health/ready', '/health/live'].map(async (path) => (await api.get(path)).status),
    );
    expect(statuses).toEqual([503, 503, 200]);
    expect((await api.get('/metrics')).text).toContain('outbox_health{check="database"} 2');
    relay.set('pass');
    await databaseIs('pass');
  },
  120_000,
);
