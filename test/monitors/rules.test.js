import { describe, expect, test } from 'vitest';
import { evaluate } from '../../src/services/monitors/evaluate.js';
import { readRule } from '../../src/services/monitors/rules.js';
import { putSchedule } from '../../src/services/schedules/schedules.js';

import { DAY, HOUR, iso, MINUTE } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { databaseTime, plant, setAccountState, setRecord, setUpIdle } from '../support/watching.js';

const NOW = Date.parse('2026-06-01T12:00:00Z');
const findings = async ({ core }, code, now = NOW) => evaluate(core, await readRule(core.store.internal, code), now);
const hitsOf = async (...asked) =>
  (await (await findings(...asked)).hits()).map(({ id, condition }) => [id, condition]);
const setThresholds = ({ api }, code, thresholds) => api.ok(api.put(`/v1/monitors/${code}`, { thresholds }));
const since = (ago) => ({ sinceAt: NOW - ago, createdAt: NOW - ago });
const report = async ({ api }, run) => (await api.ok(api.post('/v1/runs', run), 201)).id;

describe.each(ENGINES)('the rules on %s', (engine) => {
  test('MAILQ_STUCK, on both sides of each boundary, oldest first', async () => {
    const world = await setUpIdle(engine);
    const queued = await plant(world, { state: 'N', ...since(2 * HOUR + 1) });
    const young = await plant(world, { state: 'N', ...since(2 * HOUR) });
    const retrying = await plant(world, { state: 'F', ...since(3 * HOUR) });
    const dead = await plant(world, { state: 'D', ...since(365 * DAY) });
    const orphan = await plant(world, { state: 'R', leasedAt: NOW - HOUR - 1, ...since(4 * HOUR) });
    await plant(world, { state: 'R', leasedAt: NOW - HOUR, ...since(DAY) });
    await plant(world, { state: 'D', acknowledged: 1 });
    await plant(world, { state: 'N', createdAt: NOW - DAY, sinceAt: NOW + DAY });
    for (const state of 'YXH') await plant(world, { state, ...since(DAY) });

    const always = [
      [dead, 'dead'],
      [orphan, 'orphan_lock'],
    ];
    const usual = [...always, [retrying, 'stale'], [queued, 'stale']];
    expect(await hitsOf(world, 'MAILQ_STUCK')).toEqual(usual);
    await setThresholds(world, 'MAILQ_STUCK', { 卡件小時: 3 });
    expect(await hitsOf(world, 'MAILQ_STUCK')).toEqual(always);
    await setThresholds(world, 'MAILQ_STUCK', { stuckHours: 0.5 });
    expect(await hitsOf(world, 'MAILQ_STUCK')).toEqual([...usual, [young, 'stale']]);
  });

  test('a mailing that waits its turn is stale only once its account stops sending', async () => {
    const world = await setUpIdle(engine);
    const id = await plant(world, since(DAY), { priority: 'low' });
    for (const [standing, isHit] of [
      [{ lastSentAt: NOW - MINUTE }, false],
      [{ lastSentAt: NOW - HOUR, limitedUntil: NOW + HOUR }, false],
      [{ lastSentAt: NOW - HOUR }, true],
      [{ lastSentAt: NOW - MINUTE, pausedBy: 'admin' }, true],
    ]) {
      await setAccountState(world, standing);
      expect(await hitsOf(world, 'MAILQ_STUCK')).toEqual(isHit ? [[id, 'stale']] : []);
      expect(await hitsOf(world, 'SEND_REPEAT')).toEqual(isHit ? [[id, 'waiting']] : []);
    }
  });

  test('SEND_REPEAT and MAIL_REFUSED, on both sides of each boundary', async () => {
    const world = await setUpIdle(engine);
    const both = await plant(world, { state: 'F', attempts: 4, ...since(DAY) });
    const held = await plant(world, { state: 'H', ...since(2 * HOUR) });
    const waiting = await plant(world, since(HOUR + 1));
    const dead = await plant(world, { state: 'D', attempts: 6, ...since(HOUR) });
    await plant(world, { state: 'F', attempts: 3, ...since(HOUR) });
    await plant(world, { state: 'D', attempts: 1, ...since(DAY) });
    await plant(world, { state: 'D', attempts: 6, acknowledged: 1 });
    await plant(world, { state: 'X', attempts: 6, ...since(DAY) });
    const refused = await plant(world, { state: 'Y', attempts: 6, partial: 1, refusedAt: NOW - DAY });
    const bounced = await plant(world, { state: 'Y', bounced: 1, refusedAt: NOW - HOUR });
    await plant(world, { state: 'Y', partial: 1, refusedAt: NOW - DAY - 1 });
    await plant(world, { state: 'Y', partial: 1, refusedAt: NOW, acknowledged: 1 });

    expect(await hitsOf(world, 'SEND_REPEAT')).toEqual([
      [both, 'repeating'],
      [held, 'waiting'],
      [waiting, 'waiting'],
      [dead, 'repeating'],
    ]);
    await setThresholds(world, 'SEND_REPEAT', { maxRepeat: 6, waitingMinutes: 120 });
    expect(await hitsOf(world, 'SEND_REPEAT')).toEqual([[both, 'waiting']]);
    expect(await hitsOf(world, 'MAIL_REFUSED')).toEqual([
      [refused, 'refused'],
      [bounced, 'bounced'],
    ]);
    await setThresholds(world, 'MAIL_REFUSED', { 回看小時: 1 });
    expect(await hitsOf(world, 'MAIL_REFUSED')).toEqual([[bounced, 'bounced']]);
  });

  test('the fingerprint of mail follows ids and states, and nothing else', async () => {
    const world = await setUpIdle(engine);
    const ids = await world.api.enqueueMany(4);
    const fingerprintOf = async (states, attempts = 1) => {
      for (const [index, id] of ids.entries())
        await setRecord(world, id, { state: states[index], attempts, ...since(DAY) });
      return (await findings(world, 'MAILQ_STUCK')).fingerprint();
    };
    const seen = [];
    // The first two sets have the same size and the same sum of ids.
    for (const states of ['DYYD', 'YDDY', 'DYYF', 'FYYD', 'DYYY', 'DDYD']) seen.push(await fingerprintOf(states));
    expect(new Set(seen).size).toBe(6);
    expect(await fingerprintOf('DYYD', 5)).toBe(seen[0]);
  });

  test('SKD_HEALTH, on both sides of each boundary, newest first', async () => {
    const world = await setUpIdle(engine);
    const run = (startedAgo, endedAgo, status) =>
      report(world, {
        method: 'job',
        startedAt: iso(NOW - startedAgo),
        ...(status && { endedAt: iso(NOW - endedAgo), status }),
      });
    const failed = await run(2 * DAY, DAY, 'NG');
    const older = await run(3 * DAY, DAY + 1, 'NG');
    const hung = await run(HOUR + 1);
    const ancient = await run(400 * DAY);
    await run(HOUR);
    await run(5 * HOUR, MINUTE, 'OK');

    const usual = [
      [hung, 'hung'],
      [failed, 'failed'],
      [ancient, 'hung'],
    ];
    expect(await hitsOf(world, 'SKD_HEALTH')).toEqual(usual);
    expect((await setThresholds(world, 'SKD_HEALTH', { 回看小時: 25, 卡死分鐘: 61 })).thresholds).toEqual({
      lookbackHours: 25,
      hungMinutes: 61,
    });
    expect(await hitsOf(world, 'SKD_HEALTH')).toEqual([
      [failed, 'failed'],
      [older, 'failed'],
      [ancient, 'hung'],
    ]);
    await setThresholds(world, 'SKD_HEALTH', { lookbackHours: 24, hungMinutes: 60 });
    await world.api.ok(world.api.patch(`/v1/runs/${ancient}`, {}));
    expect(await hitsOf(world, 'SKD_HEALTH')).toEqual(usual.slice(0, 2));
  });

  test('SKD_MISSED, from the end of the grace until the job reports', async () => {
    const world = await setUpIdle(engine, { config: { timezone: 'Europe/Warsaw' } });
    await putSchedule(
      world.core,
      'backup',
      { cron: '0 14 * * *', graceMinutes: 30 },
      { actor: 'test', now: NOW - HOUR },
    );
    await putSchedule(world.core, 'off', { cron: '* * * * *', enabled: false }, { actor: 'test', now: NOW - DAY });
    const missedAt = (now) => hitsOf(world, 'SKD_MISSED', now);
    const fingerprintAt = async (now) => (await findings(world, 'SKD_MISSED', now)).fingerprint();

    expect(await missedAt(NOW + 30 * MINUTE)).toEqual([]);
    expect(await missedAt(NOW + 30 * MINUTE + 1)).toEqual([['backup', 'missed']]);
    const first = await fingerprintAt(NOW + HOUR);
    expect(await fingerprintAt(NOW + 2 * DAY)).toBe(first);

    // The job's own clock is a little ahead.
    await report(world, { method: 'backup', startedAt: iso(NOW - 20_000), status: 'OK' });
    expect(await missedAt(NOW + DAY)).toEqual([]);
    expect(await missedAt(NOW + DAY + HOUR)).toEqual([['backup', 'missed']]);
    expect(await fingerprintAt(NOW + DAY + HOUR)).not.toBe(first);
  });

  test("runLogView puts an ERP's own log under both rules, and is a hit while it cannot be read", async () => {
    const world = await setUpIdle(engine, { config: { timezone: 'UTC', runLogView: 'erp_runs' } });
    const { api, core, database } = world;
    const own = await report(world, { method: 'own', startedAt: iso(NOW - MINUTE), endedAt: iso(NOW), status: 'NG' });
    expect(await hitsOf(world, 'SKD_HEALTH')).toEqual([
      ['runLogView', 'failed'],
      [own, 'failed'],
    ]);
    expect((await api.read('/v1/monitors')).items[1].error).toMatch(/erp_runs/);

    await database.query(
      'create table log_sys_skd (pkid int, srvdbid int, name varchar(50), began datetime, ended datetime, result varchar(2))',
    );
    await database.query(`create view erp_runs as select pkid as id, srvdbid as source, name as method, 'p' as param1,
      began as startedAt, ended as endedAt, result as status, cast(null as varchar(10)) as error from log_sys_skd`);
    const ago = (minutes) => databaseTime(world, NOW - minutes * MINUTE);
    await database.query(`insert into log_sys_skd values
      (1, 7, 'AR_OVERDUE', ${await ago(10)}, ${await ago(9)}, 'NG'), (2, 7, 'STARTED_ONLY', ${await ago(20)}, null, 'NG'),
      (3, 7, 'RUNNING', ${await ago(59)}, null, null), (4, null, 'HUNG', ${await ago(61)}, null, null),
      (5, 7, 'OLD', ${await ago(1500)}, ${await ago(1441)}, 'NG'), (6, 7, 'FINE', ${await ago(90)}, ${await ago(80)}, 'OK')`);

    const found = await findings(world, 'SKD_HEALTH');
    expect(found.counts).toEqual({ failed: 3, hung: 1 });
    expect(await found.hits()).toMatchObject([
      { id: own, source: 'admin' },
      { id: 1, source: '7', method: 'AR_OVERDUE', param1: 'p', startedAt: iso(NOW - 10 * MINUTE), status: 'NG' },
      { id: 2, condition: 'failed', endedAt: null },
      { id: 4, condition: 'hung', source: 'erp_runs' },
    ]);
    const before = await found.fingerprint();
    await database.query('update log_sys_skd set srvdbid = 8 where pkid = 1');
    expect(await (await findings(world, 'SKD_HEALTH')).fingerprint()).not.toBe(before);

    for (const name of ['FINE', 'OLD'])
      await putSchedule(core, name, { cron: '30 10 * * *' }, { actor: 'test', now: NOW - 3 * HOUR });
    expect(await hitsOf(world, 'SKD_MISSED')).toEqual([['OLD', 'missed']]);
  });
});

test('the rules ship disabled, and a bad change gets a 400 that names the cause', async () => {
  const { api } = await setUpIdle('sqlite');
  const shipped = (await api.read('/v1/monitors')).items;
  expect(
    shipped.map(({ code, enabled, total, suppressHours, cron }) => [code, enabled, total, suppressHours, cron]),
  ).toEqual(
    ['MAILQ_STUCK', 'SKD_HEALTH', 'SEND_REPEAT', 'SKD_MISSED', 'MAIL_REFUSED'].map((code) => [
      code,
      false,
      0,
      24,
      '0 * * * *',
    ]),
  );
  for (const [code, change, cause] of [
    ['MAILQ_STUCK', { enabled: true }, /^recipients: .*someone to tell/],
    ['MAILQ_STUCK', { recipients: 'it@example.test; nobody' }, /^recipients: .*nobody/],
    ['MAILQ_STUCK', { thresholds: { stuckHours: 0 } }, /stuckHours/],
    ['MAILQ_STUCK', { thresholds: { 卡件小時: -1 } }, /卡件小時/],
    ['MAILQ_STUCK', { thresholds: { 卡件小時: 1, stuckHours: 2 } }, /both spellings/],
    ['MAILQ_STUCK', { thresholds: { hungMinutes: 5 } }, /^thresholds.hungMinutes: is unknown.*stuckHours/],
    ['SEND_REPEAT', { thresholds: { maxRepeat: 1.5 } }, /whole number/],
    ['SKD_HEALTH', { cron: 'hourly' }, /^cron/],
    ['SKD_HEALTH', { language: 'de' }, /language/],
    ['SKD_HEALTH', { suppressHours: -1 }, /suppressHours/],
  ]) {
    expect((await api.ok(api.put(`/v1/monitors/${code}`, change), 400)).detail).toMatch(cause);
  }
  expect((await api.read('/v1/monitors')).items).toEqual(shipped);
  await api.ok(api.get('/v1/monitors/NO_SUCH_RULE'), 404);

  await api.ok(api.put('/v1/monitors/SKD_HEALTH', { enabled: true, recipients: 'it@example.test' }));
  await api.ok(api.put('/v1/monitors/SKD_HEALTH', { recipients: [] }), 400);
  expect(await api.ok(api.put('/v1/monitors/SKD_HEALTH', { language: 'pl' }))).toMatchObject({
    enabled: true,
    recipients: 'it@example.test',
  });
});
