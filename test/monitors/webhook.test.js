import { describe, expect, test } from 'vitest';
import { announceDeadLetters, DatabaseWatch, postDueAlerts } from '../../src/services/alerts.js';
import { SECOND } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { plantDead, setRecord, setUpIdle, startWebhook } from '../support/watching.js';

async function setUpHooked(engine) {
  const webhook = await startWebhook();
  const world = await setUpIdle(engine, { config: { alerts: { webhook: `${webhook.url}/hook/secret-token` } } });
  const skipWaits = () => world.database.query('update outbox_alert set dueAt = 0');
  return { ...world, webhook, skipWaits };
}

describe.each(ENGINES)('the webhook on %s', (engine) => {
  test('a notice that was not taken is not counted as given, and is posted again', async () => {
    const world = await setUpHooked(engine);
    const { api, core, webhook, skipWaits } = world;
    const run = () => api.ok(api.post('/v1/monitors/MAILQ_STUCK/run'));
    const lastResult = async () => (await api.read('/v1/monitors/MAILQ_STUCK/history')).items[0];
    await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { enabled: true }));
    await plantDead(world, { to: 'private@example.test', subject: 'Private' });

    for (const answer of [[500], 'drop']) {
      webhook.respond = () => answer;
      expect(await run()).toEqual({ total: 1, notified: false, reason: 'not_handed_over' });
    }
    expect(await lastResult()).toMatchObject({ notified: false, reason: 'not_handed_over' });
    await expect
      .poll(async () => (await api.health()).checks.sender.problems)
      .toContainEqual(expect.stringMatching(/webhook is failing, with 1 alert/));

    webhook.respond = () => [200];
    await skipWaits();
    expect(await postDueAlerts(core)).toBe(1);
    expect(await lastResult()).toMatchObject({ notified: true });
    expect(await run()).toMatchObject({ reason: 'suppressed' });
    expect(webhook.events()).toMatchObject([
      {
        event: 'notice',
        rule: 'MAILQ_STUCK',
        total: 1,
        counts: { dead: 1 },
        text: expect.stringContaining('MAILQ_STUCK'),
      },
    ]);
    expect(JSON.stringify(webhook.events())).not.toMatch(/private/i);
    expect(world.logs.join()).not.toContain('secret-token');
  });

  test('a recovery never overtakes its pause, while other news passes', async () => {
    const world = await setUpHooked(engine);
    const { api, core, database, webhook, skipWaits } = world;
    webhook.respond = () => [503];
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    expect(await postDueAlerts(core)).toBe(0);
    await database.query(`update outbox_alert set dueAt = ${Date.now() + 60 * SECOND}`);

    webhook.respond = () => [200];
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await plantDead(world);
    await announceDeadLetters(core, Date.now(), -1);
    await postDueAlerts(core);
    await skipWaits();
    await postDueAlerts(core);
    expect(webhook.events().map(({ event }) => event)).toEqual(['dead_letters', 'account_paused', 'account_recovered']);
  });

  test('dead letters are grouped, and told once by two instances', async () => {
    const world = await setUpHooked(engine);
    const cores = [world.core, (await world.another({ role: 'api', start: false })).core];
    const start = Date.now() - 100 * SECOND;
    const die = async (at) => setRecord(world, await plantDead(world), { dueAt: at });
    const tell = async (now) => {
      await Promise.all(cores.map((core) => announceDeadLetters(core, now)));
      await Promise.all(cores.map(postDueAlerts));
    };
    for (const at of [start, start + 1, start + 9 * SECOND]) await die(at);
    for (const seconds of [10, 20, 30]) await tell(start + seconds * SECOND);
    expect(world.webhook.events()).toMatchObject([
      { event: 'dead_letters', count: 2, accounts: { SYS: 2 }, text: 'ERP Outbox: 2 new dead letters (SYS: 2).' },
      { event: 'dead_letters', count: 1 },
    ]);
  });
});

test("the database's absence is told after 10 s, until the webhook takes it, and so is its return", async () => {
  const { core, webhook } = await setUpHooked('sqlite');
  const watch = new DatabaseWatch(core);
  await watch.note(0, 10 * SECOND - 1);
  expect(webhook.requests).toEqual([]);
  webhook.respond = () => [502];
  await watch.note(0, 10 * SECOND);
  webhook.respond = () => [200];
  for (const [lastWrite, now] of [
    [0, 11],
    [0, 12],
    [13, 13],
    [13, 14],
  ])
    await watch.note(lastWrite * SECOND, now * SECOND);
  expect(webhook.events().map(({ event }) => event)).toEqual(['database_away', 'database_back']);
});
