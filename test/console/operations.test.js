import { expect, test } from 'vitest';
import {
  button,
  enqueueDead,
  field,
  fill,
  inBrowser,
  link,
  mailFrame,
  refusing,
  region,
  rows,
  setUpConsole,
  shows,
} from './browser.js';

const smtp = { script: refusing({ 'typo@example.test': '550 5.1.1 No such user' }) };

inBrowser('the overview', () => {
  test('counts the queue and the day, and leads to what is wrong', async () => {
    const { api, page, main, visit } = await setUpConsole({ smtp });
    for (const id of await api.enqueueMany(3)) await api.reaches(id, 'Y');
    await enqueueDead(api, { to: 'typo@example.test', subject: 'Lost' });
    await visit('/');
    await shows(region(page, 'The last 24 hours'), '3 sent\n1 failed');
    await link(page, 'Dead 1').waitFor();
    await link(region(page, 'Health'), 'Mail queue').click();
    await link(main, 'Lost').waitFor();
  });

  test("gives the server's reason for a pause, and resumes the account", async () => {
    const script = (step) => (step === 'connect' ? '554 5.7.1 Client host blocked' : undefined);
    const retry = { baseSeconds: 600, capSeconds: 600 };
    const { api, page, visit, smtp: server } = await setUpConsole({ smtp: { script }, config: { retry } });
    await api.enqueue();
    await expect.poll(async () => (await api.account()).paused).toBe(true);
    await visit('/');
    await shows(rows(page, 'Accounts'), 'Client host blocked');
    server.script = () => {};
    await button(page, 'Resume SYS').click();
    await shows(rows(page, 'Accounts'), 'Active');
    await button(page, 'Pause SYS').click();
    await button(page.getByRole('dialog'), 'Pause SYS').click();
    await shows(region(page, 'Health'), 'Paused by hand');
  });

  test('shows a failing health report, not an error', async () => {
    const { page, visit } = await setUpConsole({ role: 'api' });
    await visit('/');
    await shows(region(page, 'Health'), 'No worker has been alive');
    expect(await page.getByRole('alert').count()).toBe(0);
  });
});

inBrowser('a monitor', () => {
  test('is edited, tested and run', async () => {
    const { api, page, outcome, visit, smtp: server } = await setUpConsole({ smtp });
    await enqueueDead(api, { to: 'typo@example.test' });
    await visit('/monitors');
    await shows(rows(page, 'Rules'), '1 hit');
    await link(page, 'Mail queue').click();

    await field(page, 'Give notices').check();
    await button(page, 'Save').click();
    await shows(page.getByRole('alert'), 'needs someone to tell');
    await fill(page, { Recipients: 'it@example.test', 'Stale after (hours)': '0.5', Cron: '0 3 29 2 *' });
    await field(page, 'Language').selectOption('Polski');
    await button(page, 'Save').click();
    await shows(outcome, 'Saved the');
    expect(await api.read('/v1/monitors/MAILQ_STUCK')).toMatchObject({
      enabled: true,
      recipients: 'it@example.test',
      thresholds: { stuckHours: 0.5 },
      language: 'pl',
    });

    await button(page, 'Send a test notice').click();
    await shows(outcome, 'The mail server accepted the message');
    await button(page, 'Run now').click();
    await shows(rows(page, 'Past checks'), 'A notice was created');
    await expect.poll(server.recipients).toEqual(['it@example.test', 'it@example.test']);
    await button(page, 'Run now').click();
    await shows(outcome, '1 hit. No notice: the same hits were reported recently.');
  });
});

inBrowser('a schedule', () => {
  test('is made, run, changed without loss and deleted', async () => {
    const tasks = { overdue: { sql: 'select @days as days' } };
    const { api, page, main, dialog, visit, smtp: server } = await setUpConsole({ config: { tasks } });
    await visit('/schedules');
    await button(page, 'New schedule…').click();
    await fill(dialog, { Name: 'debts/weekly' });
    await button(dialog, 'Continue').click();
    await fill(main, {
      Cron: '0 3 29 2 *',
      'Report to': 'cfo@example.test',
      'Report subject': 'Debts',
    });
    await field(page, 'Task').selectOption('overdue');
    for (const [text, problem] of [
      ['[30]', 'This must be an object'],
      ['{"days": 9007199254740993}', 'Put long numbers in quotation marks'],
      ['{"days": 30}', 'Saved the'],
    ]) {
      await fill(main, { Parameters: text });
      await button(page, 'Save').click();
      await shows(page.locator('body'), problem);
    }

    await button(page, 'Run now').click();
    await shows(rows(page, 'Runs'), 'OK');
    await expect.poll(server.recipients).toEqual(['cfo@example.test']);

    const before = await api.read('/v1/schedules/debts%2Fweekly');
    await page.reload();
    await field(page, 'Enabled').uncheck();
    await button(page, 'Save').click();
    await shows(main, 'Disabled.');
    expect(await api.read('/v1/schedules/debts%2Fweekly')).toEqual({
      ...before,
      enabled: false,
      nextRunAt: null,
      etag: expect.any(String),
    });

    await button(page, 'Delete…').click();
    await button(dialog, 'Delete').click();
    await shows(main, 'No schedules yet');
  });

  test('has its runs filtered, and an abandoned one ended', async () => {
    const { api, page, dialog, visit } = await setUpConsole();
    await api.ok(api.post('/v1/runs', { method: 'backup', status: 'OK' }), 201);
    await api.ok(api.post('/v1/runs', { method: 'import' }), 201);
    await visit('/runs');
    await button(page, 'End run…').click();
    await button(dialog, 'Mark as failed').click();
    await shows(rows(page, 'Runs'), 'Ended by hand');
    await field(page, 'Result').selectOption('Failed');
    await button(page, 'Search').click();
    await expect.poll(() => rows(page, 'Runs').locator('[data-label=Job]').allInnerTexts()).toEqual(['import']);
  });
});

inBrowser('a template', () => {
  test('is previewed as it is typed, and stored only when saved', async () => {
    const { api, page, main, dialog, outcome, visit } = await setUpConsole();
    await visit('/templates');
    await button(page, 'New template…').click();
    await fill(dialog, { REFNO_TEMPLATE: '12' });
    await button(dialog, 'Continue').click();

    const html =
      '<p>Dear {{ buyer.name }}: {% for line in lines %}{{ forloop.index }}. {{ line.item }}{% endfor %}</p>';
    await fill(main, { Subject: 'Invoice {{ number }}', 'HTML body': html });
    await shows(mailFrame(page), 'Dear [name]: 1. [item]');
    await fill(main, { 'Sample data': '{"number": 7, "buyer": {"name": "<b>Ewa</b>"}, "lines": []}' });
    await shows(mailFrame(page), 'Dear <b>Ewa</b>:');
    await shows(region(page, 'Preview'), 'Invoice 7');
    await fill(main, { 'Plain body': '{% if %}' });
    await shows(page.getByRole('alert'), 'Plain body:');
    await fill(main, { 'Plain body': 'Number {{ number }}' });
    await button(page, 'Plain text').click();
    await shows(region(page, 'Preview'), 'Number 7');
    expect((await api.get('/v1/templates/12')).status).toBe(404);

    await button(page, 'Save').click();
    await shows(outcome, 'as version 1');
    expect(await api.read('/v1/templates/12')).toMatchObject({ subject: 'Invoice {{ number }}', html });
  });

  test('keeps a draft while another page is open, and goes back to an earlier version', async () => {
    const { api, page, main, visit } = await setUpConsole();
    for (const subject of ['First', 'Second']) await api.ok(api.put('/v1/templates/3', { subject, text: 'Body' }));
    await visit('/templates/3');
    await fill(main, { Subject: 'Draft' });
    await link(page, 'Templates').click();
    await link(page, 'Second').click();
    await shows(main, 'Unsaved changes');
    expect(await field(page, 'Subject').inputValue()).toBe('Draft');
    await button(page, 'Discard changes').click();

    await link(page, 'Previous version').click();
    await shows(main, 'Version 1,');
    await button(page, 'Restore this version…').click();
    await button(page.getByRole('dialog'), 'Restore').click();
    await shows(main, 'Version 3,');
    expect((await api.read('/v1/templates/3')).subject).toBe('First');
  });
});
