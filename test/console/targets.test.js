// An action applies to what the operator sees and means, and to nothing else.
import { expect, test } from 'vitest';
import {
  button,
  enqueueDead,
  field,
  fill,
  holds,
  inBrowser,
  link,
  RARELY,
  refusing,
  region,
  rows,
  says,
  setUpConsole,
  shows,
} from './browser.js';

const smtp = { script: refusing({ 'a@example.test': '550 5.1.1 No such user' }) };
const tasks = {
  days: { sql: 'select 1 as days' },
  endless: { sql: 'with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n' },
};

inBrowser('a double click', () => {
  test('on Resume moves nothing and pauses nothing, and a pause is confirmed', async () => {
    const accounts = { ZED: { from: 'zed@example.test', smtp: { host: '127.0.0.1', port: 1 } } };
    const { api, page, dialog, outcome, visit } = await setUpConsole({ config: { accounts } });
    await api.ok(api.post('/v1/accounts/ZED/pause'));
    await page.setViewportSize({ width: 1200, height: 1000 });
    await visit('/');
    await shows(region(page, 'Health'), 'ZED is paused');
    await shows(region(page, 'The last 24 hours'), '0 sent');
    const before = await button(page, 'Resume ZED').boundingBox();

    await button(page, 'Resume ZED').click();
    await says(outcome, 'good', 'ZED is resumed');
    await shows(region(page, 'Health'), 'All is well');
    expect((await button(page, 'Pause ZED').boundingBox()).y).toBe(before.y);
    // The second click of the two, however long the page took.
    await button(page, 'Pause ZED').dispatchEvent('click', { detail: 2 });
    expect(await dialog.count()).toBe(0);

    await button(page, 'Pause SYS').click();
    await shows(dialog, 'Pause SYS?');
    expect([(await api.account('SYS')).paused, (await api.account('ZED')).paused]).toEqual([false, false]);
  });
});

inBrowser('ending a run', () => {
  test('that has ended meanwhile keeps its result', async () => {
    const { api, page, dialog, visit } = await setUpConsole();
    const { id } = await api.ok(api.post('/v1/runs', { method: 'import' }), 201);
    await visit('/runs');
    await button(page, 'End run…').click();
    await api.ok(api.patch(`/v1/runs/${id}`, { error: 'The disk is full' }));
    await shows(page.locator('tbody'), 'The disk is full');
    await button(dialog, 'Mark as failed').click();
    await shows(dialog.getByRole('alert'), 'Run 1 has already ended, as failed.');
    expect((await api.read('/v1/runs')).items[0].error).toBe('The disk is full');
  });

  test('that the service is still working on is refused, so no second copy can begin', async () => {
    const { api, page, dialog, outcome, visit } = await setUpConsole({ config: { tasks } });
    await api.ok(api.put('/v1/schedules/slow', { cron: RARELY, task: 'endless' }));
    await visit('/schedules/slow');
    await button(page, 'Run now').click();
    await says(outcome, 'info', 'has no result yet');
    await button(page, 'End run…').click();
    await button(dialog, 'Mark as failed').click();
    await dialog.getByRole('alert').waitFor();
    await button(dialog, 'Close').click();
    await button(page, 'Run now').click();
    await outcome.getByRole('alert').waitFor();
    expect((await api.read('/v1/runs')).items).toMatchObject([{ method: 'slow', endedAt: null }]);
  });
});

const EDITORS = [
  {
    section: 'Monitors',
    place: '/monitors/MAILQ_STUCK',
    label: 'Recipients',
    action: 'Send a test notice',
    settings: (recipients) => ({ recipients }),
  },
  {
    section: 'Schedules',
    place: '/schedules/debts',
    label: 'Report to',
    action: 'Run now',
    settings: (to) => ({ cron: RARELY, task: 'days', mail: { to, subject: 'Debts' } }),
  },
];

inBrowser('unsaved changes', () => {
  test.for(EDITORS)(
    'to $section are marked, survive leaving, and are warned of',
    async ({ section, place, label, action, settings }) => {
      const { api, page, main, dialog, visit, smtp: server } = await setUpConsole({ config: { tasks } });
      await api.ok(api.put(`/v1${place}`, settings('old@example.test')));
      await visit(place);
      await fill(main, { [label]: 'new@example.test' });
      await link(page, section).click();
      await main.locator('.notice', { hasText: 'Unsaved changes' }).getByRole('link').click();
      await holds(main, label, 'new@example.test');
      await shows(region(page, 'Settings'), 'Unsaved changes');

      await button(page, `${action}…`).click();
      await shows(dialog, 'Mail will go to old@example.test');
      await button(dialog, 'Close').click();
      await button(page, 'Save').click();
      await button(page, action).click();
      await expect.poll(server.recipients).toEqual(['new@example.test']);
    },
  );

  test.for([
    ...EDITORS,
    {
      section: 'Templates',
      place: '/templates/3',
      label: 'Subject',
      settings: (subject) => ({ subject, text: 'Body' }),
    },
  ])("to $section never overwrite someone else's unasked", async ({ place, label, settings }) => {
    const { api, page, main, outcome, visit } = await setUpConsole({ config: { tasks } });
    const stored = async () => JSON.stringify(await api.read(`/v1${place}`));
    await api.ok(api.put(`/v1${place}`, settings('old@example.test')));
    await visit(place);
    await fill(main, { [label]: 'mine@example.test' });
    await api.ok(api.put(`/v1${place}`, settings('theirs@example.test')));
    await button(page, 'Save').click();
    await shows(main.getByRole('alert'), 'Not saved, because someone else');
    expect(await stored()).toContain('theirs@example.test');

    await button(page, 'Keep my changes').click();
    await button(page, 'Save').click();
    await says(outcome, 'good', 'Saved');
    expect(await stored()).toContain('mine@example.test');
  });

  test('to a new template do not replace one that was made meanwhile', async () => {
    const { api, page, main, visit } = await setUpConsole();
    await visit('/templates/3');
    await fill(main, { Subject: 'Mine', 'Plain body': 'Body' });
    await api.ok(api.put('/v1/templates/3', { subject: 'Theirs', text: 'Body' }));
    await button(page, 'Save').click();
    await says(main, 'warn', 'Someone else saved');
    await button(page, 'Discard changes').click();
    await holds(main, 'Subject', 'Theirs');
  });

  test('are warned of before signing out', async () => {
    const { page, main, dialog, visit } = await setUpConsole();
    await visit('/schedules/new');
    await fill(main, { Cron: RARELY });
    await button(page, 'Sign out…').click();
    await button(dialog, 'Discard and sign out').click();
    await expect.poll(() => field(page, 'API key').count()).toBe(1);
  });
});

inBrowser("a template's version", () => {
  test('takes the place of a draft when it is restored, and says so', async () => {
    const { api, page, main, dialog, outcome, visit } = await setUpConsole();
    for (const subject of ['First', 'Second']) await api.ok(api.put('/v1/templates/3', { subject, text: 'Body' }));
    await visit('/templates/3');
    await fill(main, { Subject: 'Draft' });
    await link(page, 'Previous version').click();
    await button(page, 'Restore this version…').click();
    await shows(dialog, 'unsaved changes to this template will be lost');
    await button(dialog, 'Restore').click();
    await says(outcome, 'good', 'Version 1 is restored, and is now version 3');
    await shows(main, 'Version 3,');
    await holds(main, 'Subject', 'First');
    expect(await main.innerText()).not.toContain('Unsaved');
  });

  test('is reached across a deletion', async () => {
    const { api, page, main, visit } = await setUpConsole();
    for (const subject of ['First', 'Second']) {
      await api.ok(api.put('/v1/templates/3', { subject, text: 'Body' }));
      await api.ok(api.delete('/v1/templates/3'), 204);
    }
    for (const subject of ['Third', 'Fourth']) await api.ok(api.put('/v1/templates/3', { subject, text: 'Body' }));
    await visit('/templates/3');
    for (const subject of ['Third', 'Second', 'First']) {
      await link(page, 'Previous version').click();
      await holds(main, 'Subject', subject);
    }
    expect(await main.innerText()).not.toContain('Previous version');
  });

  test('that does not exist is not found, and cannot be saved', async () => {
    const { api, main, visit } = await setUpConsole();
    await api.ok(api.put('/v1/templates/3', { subject: 'Live', text: 'Body' }));
    await visit('/templates/3?version=99');
    await shows(main.getByRole('alert'), 'Not found. There is no template 3 in version 99');
    expect(await main.getByRole('button').count()).toBe(0);
  });
});

inBrowser('a dialog over a search', () => {
  test.for(['Cancel all…', 'Export…'])(
    '%s names the filters that were searched, not those typed since',
    async (action) => {
      const { api, page, dialog, visit } = await setUpConsole({ smtp });
      for (const firma of ['ONE', 'TWO']) await enqueueDead(api, { firma });
      await visit('/messages?state=D&firma=ONE');
      await rows(page, 'Messages').waitFor();
      await fill(page, { Company: 'TWO' });
      await button(page, action).click();
      await says(dialog, 'warn', 'You changed the filters but did not search');
      expect(await dialog.locator('dt, dd').allInnerTexts()).toEqual(['Company', 'ONE', 'State', 'Dead']);
    },
  );
});
