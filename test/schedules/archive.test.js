import { describe, expect, test } from 'vitest';
import { closeAbandonedRuns } from '../../src/services/schedules/task-runner.js';
import { DAY } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { databaseTime, numbers, runOnce, runsOf, setUpIdle } from '../support/watching.js';

const count = async ({ database }, from) => (await database.query(`select count(*) as total from ${from}`))[0].total;
const archive = (world, params) => runOnce(world, 'archive', { task: 'archive', params });
const file = (text) => ({ filename: 'a.txt', content: Buffer.from(text).toString('base64') });
const refusingBad = {
  script: (step, { address }) => (step === 'rcpt' && address.startsWith('bad') ? '550 5.1.1 Unknown' : undefined),
};

async function age(world, days, ids) {
  const time = await databaseTime(world, Date.now() - days * DAY);
  await world.database.query(`update _send set KIEDY = ${time} where ID_SEND in (${ids})`);
}

describe.each(ENGINES)('the archive on %s', (engine) => {
  test('takes old sent, cancelled and acknowledged rows alone, and status still finds them', async () => {
    const world = await setUp(engine, { smtp: refusingBad });
    const { api } = world;
    const later = { sendAt: new Date(Date.now() + DAY).toISOString() };
    const sent = await api.enqueue({ refno: 1, subject: '對帳單 Łódź' });
    const cancelled = await api.enqueue({ refno: 2, ...later });
    const acknowledged = await api.enqueue({ refno: 3, to: 'bad@example.test' });
    const dead = await api.enqueue({ to: 'bad@example.test' });
    const waiting = await api.enqueue(later);
    const recent = await api.enqueue({ refno: 1 });
    for (const id of [sent, recent]) await api.reaches(id, 'Y');
    for (const id of [acknowledged, dead]) await api.reaches(id, 'D');
    await until(async () => !(await count(world, 'outbox_message where owed = 1')));
    await api.ok(api.post(`/v1/messages/${cancelled}/cancel`));
    await api.ok(api.post(`/v1/messages/${acknowledged}/acknowledge`));
    await age(world, 30.01, [sent, cancelled, acknowledged, dead, waiting]);
    await age(world, 29.99, [recent]);

    expect(await archive(world, { olderThanDays: 30 })).toMatchObject({ status: 'OK', param1: '30' });
    const left = await world.database.query('select ID_SEND as id from _send order by ID_SEND');
    expect(left.map(({ id }) => Number(id))).toEqual([dead, waiting, recent]);

    // The sweep must not take the moved rows for deleted ones.
    await world.app.work.once(Date.now());
    expect(await api.message(sent)).toMatchObject({
      state: 'Y',
      subject: '對帳單 Łódź',
      text: 'Body',
      history: [{ event: 'sent' }],
    });
    expect(await api.message(acknowledged)).toMatchObject({ state: 'D' });
    expect(await api.read('/v1/status?refno=1')).toMatchObject({ total: 2, allSent: true });
    expect(await api.read('/v1/status?refno=2')).toMatchObject({ counts: { X: 1 } });
    expect((await api.read('/v1/messages?refno=1')).items.map(({ id }) => id)).toEqual([recent, sent]);
    expect((await api.read('/v1/monitors/MAILQ_STUCK')).hits.filter((hit) => hit.condition === 'dead')).toMatchObject([
      { id: dead },
    ]);
    await api.ok(api.post(`/v1/messages/${acknowledged}/requeue`), 409);
  });

  test('purges bodies and attachments, but no file that a kept message shares', async () => {
    const world = await setUp(engine);
    const { api } = world;
    const body = { html: '<p>秘密 secret</p>', text: 'secret' };
    const old = await api.enqueue({ refno: 1, ...body, attachments: [file('own'), file('shared')] });
    const kept = await api.enqueue({ refno: 1, attachments: [file('shared')] });
    for (const id of [old, kept]) await api.reaches(id, 'Y');
    await until(async () => !(await count(world, 'outbox_message where owed = 1')));
    await age(world, 400, [old]);
    await age(world, 100, [kept]);

    expect(await archive(world, { olderThanDays: 30, purgeAfterDays: 365 })).toMatchObject({ status: 'OK' });
    const purged = await api.message(old);
    expect(purged).toMatchObject({ state: 'Y', subject: 'Hello', attachments: [] });
    expect(JSON.stringify(purged)).not.toContain('secret');
    expect(await count(world, `outbox_part where sendId = ${old}`)).toBe(0);
    expect(await count(world, 'outbox_blob')).toBe(1);
    expect((await api.get(`/v1/messages/${kept}/raw`).buffer()).status).toBe(200);
    expect(await api.message(kept)).toMatchObject({ text: 'Body', attachments: [{ filename: 'a.txt' }] });
    expect(await api.read('/v1/status?refno=1')).toMatchObject({ total: 2, allSent: true });
  });

  const digits = engine === 'sqlite' ? 5 : 4;
  test(`keeps its progress when killed amid ${10 ** digits} rows, while mail goes on`, {
    timeout: 180_000,
  }, async () => {
    const world = await setUpIdle(engine);
    const total = 10 ** digits;
    const old = await databaseTime(world, Date.now() - 400 * DAY);
    await world.database.query(`insert into _send (EMAIL, SUBJECT, MAIL_CONTENT, REFNO_GROUP, KIEDY, ACH)
      select 'a@example.test', 'Old', 'Body', 9, ${old}, case when n % 1000 = 0 then 'W' else '1' end from ${numbers(digits)}`);
    const worker = await world.spawn('all');
    const { api } = worker;
    await api.ok(
      api.put('/v1/schedules/archive', { cron: '0 3 1 1 *', task: 'archive', params: { olderThanDays: 30 } }),
    );
    await api.ok(api.post('/v1/schedules/archive/run'), 202);
    await until(() => count(world, 'outbox_archive'));
    await api.reaches(await api.enqueue(), 'Y');
    await worker.stop('SIGKILL');

    await closeAbandonedRuns(world.core, world.core.store.internal, Date.now() + 20_000);
    expect(await runsOf(world.api, 'archive')).toMatchObject([
      { status: 'NG', error: 'The worker stopped during the run' },
    ]);
    const moved = await count(world, 'outbox_archive');
    const unsent = total / 1000;
    expect(moved).toBeGreaterThan(0);
    expect(moved).toBeLessThan(total - unsent);
    expect(moved + (await count(world, '_send where REFNO_GROUP = 9'))).toBe(total);

    expect(await archive(world, { olderThanDays: 30 })).toMatchObject({ status: 'OK' });
    expect(await count(world, '_send where REFNO_GROUP = 9')).toBe(unsent);
    expect(await world.api.read('/v1/status?refnoGroup=9')).toMatchObject({
      total,
      counts: { Y: total - unsent, H: unsent },
    });
  });
});
