import { expect, test } from 'vitest';
import {
  button,
  downloadedBy,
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

const UNKNOWN = '550 5.1.1 No such user';
const FULL = '550 5.1.1 Mailbox closed';
const smtp = { script: refusing({ 'typo@example.test': UNKNOWN, 'gone@example.test': FULL }) };

inBrowser('a message', () => {
  test('is found dead by its REFNO, explained, corrected and seen sent', async () => {
    const { api, page, dialog, visit, smtp: server } = await setUpConsole({ smtp });
    const refno = '9223372036854775807';
    await api.enqueue({ refno: '9223372036854775806', subject: 'Its neighbour' });
    await enqueueDead(api, { refno, to: 'typo@example.test', subject: 'Invoice 7', html: '<p>Please pay</p>' });

    await visit('/');
    await field(page, 'Find a message').fill(refno);
    await page.keyboard.press('Enter');
    await shows(rows(page, 'Messages'), 'Dead');
    expect(await rows(page, 'Messages').count()).toBe(1);
    await link(page, 'Invoice 7').click();

    const diagnosis = region(page, 'Diagnosis');
    await shows(diagnosis, 'will not be tried again');
    await shows(diagnosis, UNKNOWN);
    await shows(rows(page, 'Recipients'), 'Refused');
    await shows(mailFrame(page), 'Please pay');

    await button(page, 'Correct and requeue…').click();
    await fill(dialog, { To: 'not an address' });
    await button(dialog, 'Requeue').click();
    await shows(dialog.getByRole('alert'), 'is not an e-mail address');
    await fill(dialog, { To: 'ewa@example.test' });
    await button(dialog, 'Requeue').click();

    await shows(diagnosis, 'The mail server accepted the message');
    await shows(rows(page, 'History'), 'to ewa@example.test');
    expect(server.recipients().toSorted()).toEqual(['a@example.test', 'ewa@example.test']);
    expect(await diagnosis.getByRole('button').allInnerTexts()).toEqual(['Send again…', 'Download .eml']);
  });

  test('is handled by keyboard alone', async () => {
    const { api, page, dialog, visit } = await setUpConsole({ smtp });
    const id = await enqueueDead(api, { to: 'typo@example.test', subject: 'Invoice 8' });
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    async function tabTo(text) {
      await page.getByText(text, { exact: true }).waitFor();
      for (let presses = 0; presses < 30 && (await focused()) !== text; presses++) await page.keyboard.press('Tab');
      expect(await focused()).toBe(text);
    }

    await visit('/');
    await page.keyboard.type('/typo@\n');
    await expect.poll(focused).toBe('Messages');
    await tabTo('Invoice 8');
    await page.keyboard.press('Enter');
    await tabTo('Correct and requeue…');
    await page.keyboard.press('Enter');
    await dialog.waitFor();
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect(await focused()).toBe('Correct and requeue…');

    await page.keyboard.press('Enter');
    await dialog.waitFor();
    await page.keyboard.press('ControlOrMeta+A');
    await page.keyboard.type('ewa@example.test\n');
    expect((await api.reaches(id, 'Y')).to).toBe('ewa@example.test');
    expect(await page.title()).toBe('Invoice 8 · ERP Outbox');
  });

  test('is cancelled only after a confirmation, and can be downloaded', async () => {
    const { api, page, dialog, visit } = await setUpConsole();
    const id = await api.enqueue({ subject: 'Later', sendAt: new Date(Date.now() + 3_600_000).toISOString() });
    await visit(`/messages/${id}`);

    expect(await downloadedBy(button(page, 'Download .eml'), `${id}.eml`)).toContain('Subject: Later');

    await button(page, 'Cancel message…').click();
    await button(dialog, 'Close').click();
    expect((await api.message(id)).state).toBe('N');
    await button(page, 'Cancel message…').click();
    await button(dialog, 'Cancel message').click();
    await shows(region(page, 'Diagnosis'), 'cancelled before it left');
  });

  test('that missed someone is not called sent, and can be acknowledged', async () => {
    const { api, page, visit } = await setUpConsole({ smtp });
    const id = await api.enqueue({ to: 'a@example.test; typo@example.test' });
    await visit(`/messages/${id}`);
    await shows(region(page, 'Diagnosis'), 'Partly sent');
    await button(page, 'Acknowledge').click();
    await shows(region(page, 'Diagnosis'), 'Partly sent, acknowledged');
    expect((await api.message(id)).acknowledged).toBe(true);
  });
});

inBrowser('dead letters', () => {
  test('are requeued by cause, and counted before anything changes', async () => {
    const { api, page, main, dialog, outcome, visit, smtp: server } = await setUpConsole({ smtp });
    const ids = [];
    for (const name of ['typo', 'typo', 'typo', 'gone'])
      ids.push(await enqueueDead(api, { to: `${name}@example.test` }));
    const states = () => Promise.all(ids.map(async (id) => (await api.message(id)).state));
    await api.ok(api.post(`/v1/messages/${ids[0]}/acknowledge`));
    server.script = () => {};

    await visit('/dead-letters');
    const cause = (reply) => rows(page, 'Causes').filter({ hasText: reply });
    await button(cause(UNKNOWN), 'Requeue…').click();
    await button(dialog, 'Requeue 2 messages').waitFor();
    expect(await states()).toEqual(['D', 'D', 'D', 'D']);
    await button(dialog, 'Requeue 2 messages').click();
    await shows(outcome, 'Requeued 2 messages.');
    await expect.poll(states).toEqual(['D', 'Y', 'Y', 'D']);

    await link(cause(FULL), '1 message').click();
    await shows(rows(page, 'Messages'), 'gone@example.test');
    await page.goBack();
    await button(cause(FULL), 'Acknowledge…').click();
    await button(dialog, 'Acknowledge 1 message').click();
    await shows(main, 'No dead letters');
  });

  test('are cancelled from a search, within its filter', async () => {
    const { api, page, main, dialog, visit } = await setUpConsole({ smtp });
    const ours = await enqueueDead(api, { to: 'typo@example.test', firma: 'ONE' });
    const theirs = await enqueueDead(api, { to: 'typo@example.test', firma: 'TWO' });
    await visit('/messages?state=D&firma=ONE');
    await button(page, 'Cancel all…').click();
    await button(dialog, 'Cancel 1 message').click();
    await shows(main, 'No message matches');
    expect([(await api.message(ours)).state, (await api.message(theirs)).state]).toEqual(['X', 'D']);

    await api.ok(api.post(`/v1/messages/${theirs}/acknowledge`));
    await visit('/messages?state=D');
    await button(page, 'Requeue all…').click();
    await shows(dialog, '0 messages');
    expect(await dialog.getByRole('button').allInnerTexts()).toEqual(['Close']);
  });
});
