// What the console says and does when things change behind it, or are not as they first seem.
import { expect, test } from 'vitest';
import { unsubscribe } from '../../src/services/feedback/unsubscribe.js';
import { latch } from '../support/harness.js';
import {
  button,
  enqueueDead,
  field,
  fill,
  inBrowser,
  link,
  RARELY,
  refuses,
  refusing,
  region,
  rows,
  says,
  setUpConsole,
  shows,
} from './browser.js';

const smtp = {
  script: refusing({ 'typo@example.test': '550 5.1.1 No such user', 'old@example.test': '550 5.1.1 No such user' }),
};

inBrowser('a message that someone else has handled since the dialog opened', () => {
  test.for([
    ['Send again…', 'Send again'],
    ['Correct and requeue…', 'Requeue'],
  ])('does not go to an address that "%s" did not show', async ([opener, confirm]) => {
    const { api, page, dialog, visit } = await setUpConsole({ smtp });
    const id = await enqueueDead(api, { to: 'typo@example.test' });
    await visit(`/messages/${id}`);
    await button(page, opener).click();
    await api.ok(api.post(`/v1/messages/${id}/requeue`, { to: 'old@example.test' }));
    const before = await api.reaches(id, 'D');
    await button(dialog, confirm).click();
    await shows(dialog.getByRole('alert'), 'has other recipients now');
    expect((await api.message(id)).history).toEqual(before.history);
  });

  test('is not sent again twice without a warning', async () => {
    const { api, page, dialog, visit } = await setUpConsole();
    const { id } = await api.reaches(await api.enqueue(), 'Y');
    await visit(`/messages/${id}`);
    await button(page, 'Send again…').click();
    await api.ok(api.post(`/v1/messages/${id}/resend`, {}), 202);
    await button(dialog, 'Send again').click();
    await shows(dialog.getByRole('alert'), 'has been sent again meanwhile');
    expect((await api.message(id)).resentAs).toHaveLength(1);
  });
});

inBrowser('a captured or redirected message', () => {
  const events = (page) => rows(page, 'History').locator('.badge').allInnerTexts();

  test('is not said to be sent to its recipient, and can be requeued as its advice says', async () => {
    const accounts = { FILES: { from: 'files@example.test', capture: true } };
    const { api, page, dialog, visit, smtp: server } = await setUpConsole({ config: { accounts } });
    const { id } = await api.reaches(await api.enqueue({ account: 'FILES' }), 'Y');
    await visit(`/messages/${id}`);
    await shows(rows(page, 'Recipients'), 'Not sent');
    await button(page, 'Correct and requeue…').click();
    await field(dialog, 'Send from account').selectOption('SYS');
    await button(dialog, 'Requeue').click();
    await expect.poll(() => server.recipients()).toEqual(['a@example.test']);
    await expect.poll(() => events(page)).toEqual(['Captured', 'Requeued', 'Sent']);
  });

  test.for([
    ['Captured', { accounts: { FILES: { from: 'files@example.test', capture: true } } }, 'FILES'],
    ['Redirected', { redirectTo: 'tester@example.test' }, 'SYS'],
  ])('is called %s, and not sent, even if another recipient was refused', async ([label, config, account]) => {
    const { api, page, visit } = await setUpConsole({ config });
    await api.ok(api.put('/v1/suppressions/jan@example.test', {}));
    const { id } = await api.reaches(await api.enqueue({ account, to: 'ewa@example.test; jan@example.test' }), 'Y');
    await visit(`/messages/${id}`);
    await expect.poll(() => events(page)).toEqual([label]);
    expect(await rows(page, 'Recipients').locator('.badge').allInnerTexts()).toEqual(['Not sent', 'Refused']);
    expect(await region(page, 'Diagnosis').innerText()).not.toContain('It has gone to');
    expect(await region(page, 'Details').innerText()).not.toContain('Sent');
  });
});

inBrowser('"No dead letters"', () => {
  test('goes when a message dies', async () => {
    const { api, page, main, visit } = await setUpConsole({ smtp });
    await visit('/dead-letters');
    await shows(main, 'No dead letters');
    await enqueueDead(api, { to: 'typo@example.test' });
    await shows(rows(page, 'Causes'), 'No such user');
  });
});

inBrowser('a schedule', () => {
  test('whose report dies is no success, and leads to the report', async () => {
    const tasks = { debts: { sql: 'select 1 as amount' } };
    const { api, page, outcome, visit } = await setUpConsole({ smtp, config: { tasks } });
    const mail = { to: 'typo@example.test', subject: 'Debts' };
    await api.ok(api.put('/v1/schedules/debts', { cron: RARELY, task: 'debts', mail }));
    await visit('/schedules/debts');
    await button(page, 'Run now').click();
    await says(outcome, 'info', 'does not mean that its report was sent');
    await api.reaches(1, 'D');
    await link(outcome, 'See the mail since the run began').click();
    await shows(rows(page, 'Messages'), 'No such user');
  });

  test('is named when its save ends while another one is open', async () => {
    const { page, main, outcome, visit } = await setUpConsole();
    await visit('/schedules/first');
    await fill(main, { Cron: RARELY });
    const answer = latch();
    await page.route('**/v1/schedules/first', (route) => answer.then(() => route.continue()));
    await button(page, 'Save').click();
    await visit('/schedules/second');
    answer.open();
    await says(outcome, 'good', 'Saved the schedule first.');
  });

  test('has a bad value inside its parameters explained at that field', async () => {
    const { page, main, visit } = await setUpConsole();
    await visit('/schedules/tidy');
    await fill(main, { Cron: RARELY, Parameters: '{"olderThanDays": [90]}' });
    await button(page, 'Save').click();
    await refuses(main, 'Parameters', 'Use only texts, numbers');
  });
});

inBrowser("a template's images", () => {
  test('each get a cid of their own, keep it when replaced, and are removed one at a time', async () => {
    const { api, page, outcome, visit } = await setUpConsole();
    const attachments = ['logo@erp', 'second'].map((cid) => ({ filename: 'logo.png', cid, content: 'eA==' }));
    await api.ok(api.put('/v1/templates/5', { subject: 'Hello', html: '<img src="cid:logo@erp">', attachments }));
    await visit('/templates/5');
    await button(rows(page, 'Attachments').last(), 'Remove').click();
    for (const name of ['標誌.png', '印章.png', 'logo.png']) {
      await field(page, 'Add an attachment').setInputFiles({ name, mimeType: 'image/png', buffer: Buffer.from(name) });
      await shows(rows(page, 'Attachments').last(), name);
    }
    await button(page, 'Save').click();
    await says(outcome, 'good', 'as version 2');
    const saved = await api.read('/v1/templates/5');
    expect(saved.attachments.map(({ cid }) => cid)).toEqual(['__.png', '2-__.png', 'logo@erp']);
  });
});

inBrowser('an address', () => {
  test('that has unsubscribed keeps that cause when it is suppressed by hand', async () => {
    const { api, core, page, dialog, visit } = await setUpConsole();
    await unsubscribe(core, { id: 1, list: 'offers', address: 'jan@example.test' }, Date.now());
    await visit('/suppressions');
    await button(page, 'Suppress an address…').click();
    await fill(dialog, { Address: 'Jan@example.test', List: 'Offers' });
    await button(dialog, 'Suppress').click();
    await refuses(dialog, 'List', 'already unsubscribed');
    expect((await api.read('/v1/suppressions')).items).toMatchObject([{ cause: 'unsubscribed' }]);
  });

  test('that gets no mail at all does not seem free when one list is searched', async () => {
    const { api, page, visit } = await setUpConsole();
    await api.ok(api.put('/v1/suppressions/jan@example.test', {}));
    await visit('/suppressions?address=jan@example.test&list=offers');
    await link(page, 'Show them too').click();
    await shows(rows(page, 'Suppressions'), 'all mail, invoices too');
  });
});

inBrowser('a pasted filter', () => {
  test('finds an address in the audit trail in any case, and a job despite a space', async () => {
    const { api, page, visit } = await setUpConsole();
    await api.ok(api.put('/v1/suppressions/Jan@example.test', {}));
    await api.ok(api.post('/v1/runs', { method: 'import' }), 201);
    await visit('/audit?target=Jan@example.test%20');
    await link(page, 'Search for jan@example.test').click();
    await shows(rows(page, 'Audit trail'), 'Suppression: save');
    await visit('/runs?method=import%20');
    await shows(rows(page, 'Runs'), 'Running');
  });
});
