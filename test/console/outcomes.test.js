// Green means that it worked.
import { expect, test } from 'vitest';
import { owned } from '../support/harness.js';
import { startHttp, startRelay } from '../support/net.js';
import { KEY } from '../support/process.js';
import {
  button,
  enqueueDead,
  fill,
  inBrowser,
  link,
  RARELY,
  refusing,
  region,
  rows,
  says,
  setUpConsole,
  shows,
  signIn,
} from './browser.js';

const smtp = { script: refusing({ 'gone@example.test': '550 5.1.1 No such user' }) };

/** A console that reaches the service through a relay, which can hold every call as a frozen process does. */
async function setUpFreezable(place) {
  const world = await setUpConsole();
  const relay = await owned(startRelay('127.0.0.1', Number(new URL(world.api.url).port)));
  await world.page.goto(`http://127.0.0.1:${relay.port}/#${place}`);
  await signIn(world.page, KEY);
  return { ...world, relay };
}

inBrowser('a frozen service', () => {
  test('is said not to answer, with nothing green beside it, until it is back', async () => {
    const { page, main, relay } = await setUpFreezable('/');
    await shows(region(page, 'Health'), 'All is well');
    relay.set('hang');
    await main.getByRole('alert').filter({ hasText: 'The service does not answer' }).first().waitFor();
    await expect.poll(() => main.locator('.good').count()).toBe(0);
    relay.set('pass');
    await shows(region(page, 'Health'), 'All is well');
  });

  test('marks a list as out of date, and leaves it open whether a change was made', async () => {
    const { api, page, main, dialog, relay } = await setUpFreezable('/suppressions');
    await api.ok(api.put('/v1/suppressions/jan@example.test', {}));
    await rows(page, 'Suppressions').waitFor();
    await button(page, 'Suppress an address…').click();
    await fill(dialog, { Address: 'ewa@example.test' });
    relay.set('hang');
    await button(dialog, 'Suppress').click();
    await dialog.getByText('It may still do what you asked').waitFor();
    await shows(main, 'may be out of date');
  });
});

inBrowser('a slow call', () => {
  test('is waited for while the service is alive', async () => {
    const { page, main, visit } = await setUpConsole();
    await page.route('**/v1/dead-letters', async (route) => {
      for (let asked = 0; asked < 2; asked++) await page.waitForResponse('**/health/live');
      await route.continue();
    });
    await visit('/dead-letters');
    await shows(main, 'No dead letters');
  });
});

inBrowser("a monitor's notice", () => {
  test.for(['Send a test notice', 'Run now'])(
    'from %s is a failure when its mail dies, and leads to that mail',
    async (action) => {
      const { api, page, outcome, visit } = await setUpConsole({ smtp });
      await enqueueDead(api, { to: 'gone@example.test' });
      await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { recipients: 'gone@example.test' }));
      await visit('/monitors/MAILQ_STUCK');
      await button(page, action).click();
      await says(outcome, 'bad', 'No such user');
      if (action === 'Run now') await shows(rows(page, 'Past checks'), 'Dead');
      await outcome.getByRole('link').click();
      await shows(region(page, 'Diagnosis'), 'Dead');
    },
  );

  test('is a failure when the webhook answers 500, even if the mail goes', async () => {
    const webhook = await owned(startHttp(() => [500]));
    const { api, page, outcome, visit } = await setUpConsole({ config: { alerts: { webhook: webhook.url } } });
    await visit('/monitors/MAILQ_STUCK');
    await button(page, 'Send a test notice').click();
    await says(outcome, 'bad', 'The webhook failed: HTTP 500');
    await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { recipients: 'it@example.test' }));
    await button(page, 'Send a test notice').click();
    await says(outcome, 'bad', 'The mail server accepted the message');
  });

  test('that nobody can get is a failure', async () => {
    const { api, page, outcome, visit } = await setUpConsole({ smtp });
    await enqueueDead(api, { to: 'gone@example.test' });
    await visit('/monitors/MAILQ_STUCK');
    await button(page, 'Run now').click();
    await says(outcome, 'bad', 'the rule has no recipients');
  });
});

inBrowser('Run now', () => {
  test('gives the error of a run that fails, and leads to the run', async () => {
    const tasks = { broken: { sql: 'select * from missing_table' } };
    const { api, page, outcome, visit } = await setUpConsole({ config: { tasks } });
    await api.ok(api.put('/v1/schedules/debts', { cron: RARELY, task: 'broken' }));
    await visit('/schedules/debts');
    await button(page, 'Run now').click();
    await says(outcome, 'bad', 'missing_table');
    await link(outcome, 'Run 1').click();
    await page.getByRole('heading', { name: 'Runs', level: 1 }).waitFor();
    await shows(rows(page, 'Runs'), 'Failed');
  });
});

inBrowser('"Saved"', () => {
  test('goes as soon as the form is changed again', async () => {
    const { page, main, outcome, visit } = await setUpConsole();
    await visit('/schedules/backup');
    await fill(main, { Cron: RARELY });
    await button(page, 'Save').click();
    await says(outcome, 'good', 'Saved the');
    await fill(main, { Cron: '0 4 * * *' });
    await expect.poll(() => outcome.innerText()).toBe('');
  });
});
