import { describe, expect, test } from 'vitest';
import { runRule } from '../../src/services/monitors/notify.js';
import { changeRule } from '../../src/services/monitors/rules.js';
import { DAY, HOUR } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { plantDead, setRecord, setUpIdle, startWebhook } from '../support/watching.js';

const recipients = 'it@example.test';
const enable = ({ api }, code, more) =>
  api.ok(api.put(`/v1/monitors/${code}`, { enabled: true, recipients, cron: '0 0 1 1 *', ...more }));
const run = ({ api }, code) => api.ok(api.post(`/v1/monitors/${code}/run`));
const history = async ({ api }, code) => (await api.read(`/v1/monitors/${code}/history`)).items;
const noticeIds = async (world, code) => (await history(world, code)).flatMap(({ messageId }) => messageId ?? []);

describe.each(ENGINES)('notices on %s', (engine) => {
  test('two instances give one notice, and a restart gives none', async () => {
    const world = await setUpIdle(engine);
    const second = await world.another({ role: 'api', start: false });
    await enable(world, 'MAILQ_STUCK');
    expect(await run(world, 'MAILQ_STUCK')).toEqual({ total: 0, notified: false, reason: 'no_hits' });
    await plantDead(world);

    const verdicts = await Promise.all([world, second, world, second].map((instance) => run(instance, 'MAILQ_STUCK')));
    expect(verdicts.map(({ reason }) => reason).sort()).toEqual([
      'first_notice',
      'suppressed',
      'suppressed',
      'suppressed',
    ]);
    await Promise.all([world.close(), second.close()]);
    const restarted = await world.another({ role: 'api', start: false });
    expect(await run(restarted, 'MAILQ_STUCK')).toEqual({ total: 1, notified: false, reason: 'suppressed' });
    expect((await restarted.api.read(`/v1/messages?recipient=${recipients}`)).items).toMatchObject([
      { state: 'N', priority: 'high' },
    ]);
    expect(await history(restarted, 'MAILQ_STUCK')).toHaveLength(6);
  });

  test('a set that grows or shrinks is notified again, in place of the unsent notice', async () => {
    const world = await setUpIdle(engine);
    await enable(world, 'MAILQ_STUCK');
    const first = await plantDead(world);
    await run(world, 'MAILQ_STUCK');
    await plantDead(world);
    expect(await run(world, 'MAILQ_STUCK')).toEqual({ total: 2, notified: true, reason: 'changed' });
    await world.api.ok(world.api.post(`/v1/messages/${first}/acknowledge`));
    expect(await run(world, 'MAILQ_STUCK')).toEqual({ total: 1, notified: true, reason: 'changed' });

    const notices = await Promise.all((await noticeIds(world, 'MAILQ_STUCK')).map(world.api.message));
    expect(notices.map(({ state }) => state)).toEqual(['N', 'X', 'X']);
  });

  test("a mail rule's dead notice is no hit and was not given; a run rule's is a hit", async () => {
    const world = await setUpIdle(engine);
    await plantDead(world);
    await world.api.ok(world.api.post('/v1/runs', { method: 'job', status: 'NG' }), 201);
    for (const code of ['MAILQ_STUCK', 'SKD_HEALTH']) {
      await enable(world, code);
      await run(world, code);
      await setRecord(world, (await noticeIds(world, code))[0], { state: 'D', attempts: 6, owed: 1 });
    }
    const { hits } = await world.api.read('/v1/monitors/MAILQ_STUCK');
    expect(hits.map(({ subject }) => subject)).toEqual(['Hello', expect.stringContaining('[Scheduled jobs]')]);
    expect((await world.api.read('/v1/monitors/SEND_REPEAT')).total).toBe(1);
    expect(await run(world, 'SKD_HEALTH')).toMatchObject({ notified: true, reason: 'first_notice' });
  });

  test('a daily rule runs once at each due time, and reminds every day', async () => {
    const world = await setUpIdle(engine, { config: { timezone: 'UTC' } });
    const midnight = Math.floor(Date.now() / DAY) * DAY;
    await changeRule(
      world.core,
      'MAILQ_STUCK',
      { enabled: true, recipients, cron: '0 6 * * *' },
      { actor: 'test', now: midnight },
    );
    await plantDead(world);
    const reasonAt = async (time) =>
      (await runRule(world.core, 'MAILQ_STUCK', midnight + time, { onlyIfDue: true }))?.reason;

    expect(await reasonAt(6 * HOUR - 1)).toBeUndefined();
    expect(await reasonAt(6 * HOUR + 900)).toBe('first_notice');
    expect(await reasonAt(6 * HOUR + 901)).toBeUndefined();
    expect(await reasonAt(DAY + 6 * HOUR + 5)).toBe('reminder');
  });

  test('the test notice goes by both channels, and leaves suppression alone', async () => {
    const webhook = await startWebhook();
    const world = await setUp(engine, { config: { alerts: { webhook: webhook.url } } });
    await enable(world, 'SKD_HEALTH', { language: 'zh-TW' });
    const { messageId, webhook: fate } = await world.api.ok(world.api.post('/v1/monitors/SKD_HEALTH/test'));
    await world.api.reaches(messageId, 'Y');

    const mail = await world.smtp.parsed();
    expect(mail.subject).toMatch(/^【測試】 ?【排程健康監控通知】/);
    for (const part of [mail.html, mail.text]) expect(part).toMatch(/執行失敗.*執行中卡住/s);
    expect(fate).toBe('delivered');
    expect(webhook.events()).toMatchObject([{ event: 'notice', rule: 'SKD_HEALTH', test: true }]);
    expect(await history(world, 'SKD_HEALTH')).toEqual([]);
  });

  test('an enabled rule runs on its cron without being asked', async () => {
    const world = await setUp(engine);
    await world.api.ok(world.api.post('/v1/runs', { method: 'AR_OVERDUE', status: 'NG' }), 201);
    await enable(world, 'SKD_HEALTH', { cron: '* * * * * *' });
    await until(async () => (await history(world, 'SKD_HEALTH')).length >= 3 && world.smtp.messages.length);
    expect(world.smtp.recipients()).toEqual([recipients]);
    expect((await world.smtp.parsed()).text).toContain('AR_OVERDUE');
  });
});

test('with nobody to tell, a run says so and the test notice is a 400', async () => {
  const world = await setUpIdle('sqlite');
  await plantDead(world);
  expect(await run(world, 'MAILQ_STUCK')).toEqual({ total: 1, notified: false, reason: 'nobody_to_tell' });
  expect((await world.api.ok(world.api.post('/v1/monitors/MAILQ_STUCK/test'), 400)).detail).toMatch(/nobody to tell/);
});
