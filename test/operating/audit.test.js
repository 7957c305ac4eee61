import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { setUpIdle } from '../support/watching.js';

const keyOf = (name, scopes) => ({ name, key: `${name}-0123456789abcdef`, scopes });
const KEYS = [keyOf('ewa', ['admin']), keyOf('reader', ['read']), keyOf('backup', ['runs'])];
const config = { keys: KEYS, tasks: { stock: { sql: 'select 1 as one' } } };
const report = (to) => ({ cron: '0 0 1 1 *', task: 'stock', mail: { to, subject: 'Stock' } });

const SETTINGS = [
  ['/v1/templates/7', (mark) => ({ subject: `Hello ${mark}`, text: 'Body' })],
  ['/v1/schedules/stock', (mark) => report(`${mark}@example.test`)],
  ['/v1/monitors/MAILQ_STUCK', (mark) => ({ recipients: `${mark}@example.test` })],
];

describe.each(ENGINES)('the audit trail, on %s', (engine) => {
  test('has each change, with who made it and what was there before', async () => {
    const { api, app, database } = await setUp(engine, { config });
    const [ewa, reader, backup] = KEYS.map(({ key }) => api.as(key));
    const act = async (method, path, body) =>
      expect((await ewa[method](`/v1/${path}`, body)).status, path).toBeLessThan(300);
    await act('put', 'schedules/stock', report('office@example.test'));
    await act('put', 'schedules/stock', report('private@example.test'));
    await act('post', 'schedules/stock/run');
    await app.tasks.untilIdle();
    await act('delete', 'schedules/stock');
    await act('put', 'monitors/MAILQ_STUCK', { enabled: true, recipients: 'it@example.test' });
    await act('put', 'monitors/MAILQ_STUCK', { enabled: false });
    for (const path of [
      'monitors/MAILQ_STUCK/run',
      'monitors/MAILQ_STUCK/test',
      'accounts/SYS/pause',
      'accounts/SYS/resume',
    ])
      await act('post', path);
    for (const [path, body] of [
      ['templates/7', { subject: 'a', text: 'b' }],
      ['users/jan', { name: 'Jan', email: 'jan@example.test' }],
      ['suppressions/x@example.test', {}],
    ]) {
      await act('put', path, body);
      await act('delete', path);
    }
    const run = await backup.ok(backup.post('/v1/runs', { method: 'nightly' }), 201);
    await act('patch', `runs/${run.id}`, { status: 'NG' });
    await api.enqueueMany(30, { refnoGroup: 9, sendAt: '2099-01-01' });
    await act('post', 'messages/cancel', { filter: { refnoGroup: 9 }, dryRun: true });
    await act('post', 'messages/cancel', { filter: { refnoGroup: 9 } });
    await act('get', 'messages/export?format=csv&state=X');
    await ewa.ok(ewa.put('/v1/schedules/stock', { cron: 'wrong' }), 400);
    await database.migrate('--take-over');

    const entries = (await api.read('/v1/audit')).items.reverse();
    expect(entries.map(({ action }) => action).join(' ')).toBe(
      'schedule.save schedule.save schedule.run schedule.delete monitor.save monitor.save monitor.run monitor.test account.pause account.resume ' +
        'template.save template.delete user.save user.delete suppression.save suppression.delete run.end messages.cancel messages.export database.take-over',
    );
    expect(new Set(entries.slice(0, -1).map(({ actor }) => actor))).toEqual(new Set(['ewa']));
    expect([entries[0].before, entries[1], entries[5], entries.at(-3)]).toMatchObject([
      null,
      { target: 'stock', before: report('office@example.test'), after: report('private@example.test') },
      { target: 'MAILQ_STUCK', before: { enabled: true }, after: { enabled: false } },
      { after: { filter: { refnoGroup: 9 }, count: 30 } },
    ]);
    expect((await api.read('/v1/audit?action=user.save&actor=ewa&target=jan')).items).toHaveLength(1);
    await reader.ok(reader.get('/v1/audit'), 403);
  });

  test('a change whose entry cannot be written is not made', async () => {
    const { api, database } = await setUpIdle(engine, { config });
    await database.query('drop table outbox_audit');
    for (const [path, body] of SETTINGS) expect((await api.put(path, body('a'))).status).toBeGreaterThanOrEqual(500);
    expect([
      (await api.get(SETTINGS[0][0])).status,
      (await api.get(SETTINGS[1][0])).status,
      (await api.read(SETTINGS[2][0])).recipients,
    ]).toEqual([404, 404, null]);
  });

  test.each(SETTINGS)('of two saves of %s from one reading, the second is a 412', async (path, body) => {
    const { api } = await setUpIdle(engine, { config });
    const saved = await api.put(path, body('a'));
    const { etag } = (await api.get(path)).headers;
    expect([saved.headers.etag, saved.body.etag]).toEqual([etag, etag]);
    const answers = await Promise.all(['b', 'c'].map((mark) => api.put(path, body(mark)).set('if-match', `W/${etag}`)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 412]);
    expect((await api.get(path)).headers.etag).toBe(answers.find(({ ok }) => ok).headers.etag);
    await api.ok(api.put(path, body('d')).set('if-none-match', '*'), 412);
    await api.ok(api.put(path, body('d')));
  });
});

test('a key learns what it is, and only a reader learns the tasks', async () => {
  const { api } = await setUpIdle('sqlite', { config: { ...config, timezone: 'Asia/Taipei' } });
  expect(await api.as(KEYS[1].key).read('/v1/me')).toMatchObject({
    name: 'reader',
    firma: null,
    timezone: 'Asia/Taipei',
    tasks: ['archive', 'stock'],
  });
  expect(await api.as(KEYS[2].key).read('/v1/me')).toMatchObject({ scopes: ['runs'], tasks: [] });
});
