// Who did not get a message, sending it again, suppressions, and the record of changes.
import { expect, test } from 'vitest';
import {
  button,
  downloadedBy,
  enqueueDead,
  field,
  fill,
  inBrowser,
  link,
  refusing,
  region,
  rows,
  says,
  setUpConsole,
  shows,
} from './browser.js';

const smtp = { script: refusing({ 'typo@example.test': '550 5.1.1 No such user' }) };

inBrowser('those who did not get their mail', () => {
  test('are listed and exported with the reason', async () => {
    const { api, page, main, dialog, visit } = await setUpConsole({ smtp });
    await api.reaches(await api.enqueue({ to: 'fine@example.test' }), 'Y');
    await api.reaches(await api.enqueue({ to: 'ewa@example.test; typo@example.test' }), 'Y');
    await enqueueDead(api, { to: 'typo@example.test' });
    await visit('/messages');
    await field(page, 'Delivery').selectOption('Someone did not get it');
    await button(page, 'Search').click();
    await shows(main, '2 messages found');
    await button(page, 'Export…').click();
    await field(dialog, 'Format').selectOption('CSV');
    const csv = await downloadedBy(button(dialog, 'Download'), 'messages.csv');
    expect(csv).toMatch(/typo@example\.test.*No such user/);
    expect(csv).not.toContain('fine@example.test');
  });
});

inBrowser('sending again', () => {
  test('makes one linked copy, even if the first answer is lost', async () => {
    const { api, page, main, dialog, outcome, visit, smtp: server } = await setUpConsole({ smtp });
    const id = await enqueueDead(api, { to: 'typo@example.test', cc: 'typo@example.test' });
    await visit(`/messages/${id}`);
    async function loseAnswer(route) {
      const key = route.request().headers()['idempotency-key'];
      await api.ok(
        api.post(`/v1/messages/${id}/resend`, { to: 'ewa@example.test', cc: [] }).set('idempotency-key', key),
        202,
      );
      await route.abort();
    }
    await page.route('**/resend', loseAnswer, { times: 1 });
    await button(page, 'Send again…').click();
    await fill(dialog, { To: 'ewa@example.test', Cc: '' });
    await button(dialog, 'Send again').click();
    await shows(dialog.getByRole('alert'), 'It may still do what you asked');
    await button(dialog, 'Send again').click();
    await says(outcome, 'good', 'The mail server accepted the message');
    await shows(region(page, 'Diagnosis'), 'Sent again as Message 2 Sent');
    expect(server.recipients()).toEqual(['ewa@example.test']);
    await outcome.getByRole('link').click();
    await link(region(main, 'Details'), `Message ${id}`).waitFor();
  });

  test('is a failure when the copy dies too', async () => {
    const { api, page, dialog, outcome, visit } = await setUpConsole({ smtp });
    await visit(`/messages/${await enqueueDead(api, { to: 'typo@example.test' })}`);
    await button(page, 'Send again…').click();
    await button(dialog, 'Send again').click();
    await says(outcome, 'bad', 'No such user');
  });
});

inBrowser('a requeue', () => {
  test('corrects Cc and empties Bcc', async () => {
    const { api, page, dialog, visit, smtp: server } = await setUpConsole({ smtp });
    const id = await enqueueDead(api, { to: 'typo@example.test', cc: 'typo@example.test', bcc: 'typo@example.test' });
    await visit(`/messages/${id}`);
    await button(page, 'Correct and requeue…').click();
    await fill(dialog, { To: 'ewa@example.test', Cc: 'jan@example.test', Bcc: '' });
    await button(dialog, 'Requeue').click();
    expect(await api.reaches(id, 'Y')).toMatchObject({ bcc: null, partial: false });
    expect(server.recipients()).toEqual(['ewa@example.test', 'jan@example.test']);
  });
});

inBrowser('a suppression', () => {
  test('says what it stops, is reached from a message that it stopped, and is removed alone', async () => {
    const { api, page, dialog, outcome, visit } = await setUpConsole();
    await api.ok(api.put('/v1/suppressions/jan@example.test', { list: 'offers' }));
    await visit('/suppressions');
    await button(page, 'Suppress an address…').click();
    await fill(dialog, { Address: 'Jan@example.test', Reason: 'Left the company' });
    await button(dialog, 'Suppress').click();
    await says(outcome, 'good', 'all mail, invoices too');

    await visit(`/messages/${await enqueueDead(api, { to: 'jan@example.test' })}`);
    await shows(rows(page, 'Recipients'), 'blocked by hand');
    await link(page, 'See the suppression').click();
    await shows(rows(page, 'Suppressions'), 'Left the company');
    await button(rows(page, 'Suppressions').filter({ hasText: 'the list offers' }), 'Remove…').click();
    await shows(dialog, 'For jan@example.test, this entry stops the list offers');
    await button(dialog, 'Remove').click();
    await says(outcome, 'good', 'Removed');
    expect((await api.read('/v1/suppressions')).items).toMatchObject([{ list: null, cause: 'manual' }]);
  });
});

inBrowser('the audit trail', () => {
  test('shows who changed what, without the fields that stayed the same', async () => {
    const { api, page, visit } = await setUpConsole();
    await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { recipients: 'it@example.test' }));
    await visit('/audit');
    await rows(page, 'Audit trail').waitFor();
    await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { recipients: 'private@example.test' }));
    const newest = rows(page, 'Audit trail').first();
    await expect
      .poll(() => newest.getByRole('listitem').allInnerTexts())
      .toEqual(['recipients: it@example.test → private@example.test']);
    await shows(newest, (await api.read('/v1/me')).name);

    await api.ok(api.post('/v1/accounts/SYS/pause'));
    await shows(newest, 'Account: pause');
    await link(page, 'MAILQ_STUCK').first().click();
    await expect
      .poll(() => rows(page, 'Audit trail').getByRole('link').allInnerTexts())
      .toEqual(['MAILQ_STUCK', 'MAILQ_STUCK']);
  });
});
