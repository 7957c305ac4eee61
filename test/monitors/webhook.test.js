import { describe, expect, test } from 'vitest';
import { sync } from '../../src/services/erp-table/sync.js';
import { DatabaseWatch, postDueAlerts } from '../../src/services/webhooks/alerts.js';
import { announceDeadLetters } from '../../src/services/webhooks/announcements.js';
import { formatAlert } from '../../src/services/webhooks/formats.js';
import { SECOND } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { insertRow } from '../support/erp.js';
import { plantDead, setUpIdle, startWebhook } from '../support/watching.js';

async function setUpHooked(engine) {
  const webhook = await startWebhook();
  const world = await setUpIdle(engine, { config: { alerts: { webhook: `${webhook.url}/hook/secret-token` } } });
  const skipWaits = () => world.database.query('update outbox_alert set dueAt = 0');
  const die = async () => sync(world.core, [await insertRow(world.database, { KONTO_MAIL: 'NONE' })], Date.now());
  return { ...world, webhook, skipWaits, die };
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
    await world.die();
    await announceDeadLetters(core, Date.now());
    await postDueAlerts(core);
    await skipWaits();
    await postDueAlerts(core);
    expect(webhook.events().map(({ event }) => event)).toEqual(['dead_letters', 'account_paused', 'account_recovered']);
  });

  test('Retry-After holds back every alert for as long as it says', async () => {
    const { api, core, webhook, skipWaits, die } = await setUpHooked(engine);
    webhook.respond = () => [429, {}, { 'retry-after': '3' }];
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    await postDueAlerts(core);
    webhook.respond = () => [200];
    await die();
    await announceDeadLetters(core, Date.now());
    await skipWaits();
    await expect.poll(() => postDueAlerts(core)).toBe(2);
    expect(webhook.requests[1].at - webhook.requests[0].at).toBeGreaterThanOrEqual(3 * SECOND);
  });

  test('dead letters are grouped, and told once by two instances', async () => {
    const world = await setUpHooked(engine);
    const cores = [world.core, (await world.another({ role: 'api', start: false })).core];
    for (const deaths of [2, 1, 0]) {
      for (let count = 0; count < deaths; count++) await world.die();
      await Promise.all(cores.map((core) => announceDeadLetters(core, Date.now())));
      await Promise.all(cores.map((core) => postDueAlerts(core)));
    }
    expect(world.webhook.events()).toMatchObject([
      { event: 'dead_letters', count: 2, accounts: { NONE: 2 }, text: 'ERP Outbox: 2 new dead letters (NONE: 2).' },
      { event: 'dead_letters', count: 1 },
    ]);
  });
});

test("the database's absence is told after 10 s, until the webhook takes it, and so is its return", async () => {
  const { core, webhook } = await setUpHooked('sqlite');
  const watch = new DatabaseWatch(core);
  await watch.note(10 * SECOND - 1);
  expect(webhook.requests).toEqual([]);
  webhook.respond = () => [502];
  await watch.note(10 * SECOND);
  webhook.respond = () => [200];
  for (const silence of [11, 12, 0, 1]) await watch.note(silence * SECOND);
  expect(webhook.events().map(({ event }) => event)).toEqual(['database_away', 'database_back']);
});

describe("each format shows the text, and a server's words stay words", () => {
  const text = 'ERP Outbox: <!channel> [a](b) @everyone';
  const shown = (format) => JSON.parse(formatAlert({ event: 'account_paused', text }, format));

  test('Slack', () => {
    expect(shown('slack')).toEqual({ text: 'ERP Outbox: &lt;!channel&gt; [a](b) @everyone', mrkdwn: false });
  });

  test('Discord, within its 2,000 characters', () => {
    expect(shown('discord')).toEqual({
      content: 'ERP Outbox: \\<!channel> \\[a](b) @everyone',
      allowed_mentions: { parse: [] },
    });
    expect(JSON.parse(formatAlert({ text: '*'.repeat(5000) }, 'discord')).content).toHaveLength(2000);
  });

  test('Teams, as the service posts it', async () => {
    const webhook = await startWebhook();
    const { api, core } = await setUpIdle('sqlite', { config: { alerts: { webhook: webhook.url, format: 'teams' } } });
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    await postDueAlerts(core);
    const body = [{ inlines: [{ type: 'TextRun', text: expect.stringContaining('account SYS is paused') }] }];
    expect(webhook.events()).toMatchObject([
      {
        type: 'message',
        attachments: [
          { contentType: 'application/vnd.microsoft.card.adaptive', content: { type: 'AdaptiveCard', body } },
        ],
      },
    ]);
  });
});
