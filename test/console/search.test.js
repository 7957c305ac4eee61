import { expect, test } from 'vitest';
import { latch } from '../support/harness.js';
import { button, field, fill, inBrowser, link, rows, setUpConsole, shows } from './browser.js';

inBrowser('the search', () => {
  test('is kept in the URL, through a reload and the Back button', async () => {
    const { api, page, main, visit } = await setUpConsole({ start: false });
    const sendAt = new Date(Date.now() + 3_600_000).toISOString();
    await api.enqueue({ to: 'a+b@example.test', firma: 'A&B', subject: 'Wanted', sendAt });
    await api.enqueue({ to: 'a+b@example.test', firma: 'OTHER', subject: 'Another company', sendAt });
    await visit('/messages');
    await fill(page, { Recipient: 'a+b@', Company: 'A&B', From: '2020-01-01' });
    await field(page, 'State').selectOption('Queued');
    await button(page, 'Search').click();
    await shows(main, '1 message found');
    expect(new URL(page.url()).hash).toBe('#/messages?recipient=a%2Bb%40&firma=A%26B&state=N&since=2020-01-01');

    await page.reload();
    await shows(rows(page, 'Messages'), 'Wanted');
    expect([await field(page, 'Company').inputValue(), await field(page, 'State').inputValue()]).toEqual(['A&B', 'N']);

    await fill(page, { Until: '2020-01-02' });
    await button(page, 'Search').click();
    await shows(main, 'No message matches');
    await page.goBack();
    await link(page, 'Wanted').waitFor();
    expect(await field(page, 'Until').inputValue()).toBe('');
  });

  test('shows its first results at once, goes further back by itself, and can be stopped', async () => {
    const { api, database, page, main, visit } = await setUpConsole({ start: false });
    // One call covers 20,000 ids, so it takes several to cross this gap.
    await api.enqueue({ to: 'rare@example.test', subject: 'Oldest' });
    await database.query(`
      with recursive ids(id) as (values (15000) union all select id + 15000 from ids where id < 90000)
      insert into _send (ID_SEND, EMAIL, SUBJECT, MAIL_CONTENT, ACH) select id, 'x@example.test', 'Other', '', '1' from ids`);
    await api.enqueue({ to: 'rare@example.test', subject: 'Newest' });
    const goOn = latch();
    const cursors = [];
    await page.route(/cursor=/, async (route) => {
      cursors.push(new URL(route.request().url()).searchParams.get('cursor'));
      if (cursors.length > 1) await goOn;
      await route.continue();
    });

    await visit('/messages?recipient=rare');
    await link(page, 'Newest').waitFor();
    await expect.poll(() => cursors.length).toBe(2);
    await shows(main, `Searching… 1 message found, back to message ${cursors[1]}.`);
    expect(Number(await page.getByRole('progressbar').getAttribute('value'))).toBeGreaterThan(0);

    await button(page, 'Stop').click();
    await shows(main, 'Stopped.');
    goOn.open();
    await button(page, 'Search further back').click();
    await shows(main, '2 messages found.');
    expect(cursors[2]).toBe(cursors[1]);
    expect(await rows(page, 'Messages').getByRole('link').allInnerTexts()).toEqual(['Newest', 'Oldest']);
  });

  test('rests after a full page, and goes on without a gap or a repeat', async () => {
    const { api, page, main, visit } = await setUpConsole({ start: false });
    await api.enqueueMany(60);
    await visit('/messages');
    await shows(main, '50 messages found, back to');
    await button(page, 'Search further back').click();
    await shows(main, '60 messages found.');
    const recipients = await rows(page, 'Messages').locator('[data-label=To]').allInnerTexts();
    expect(recipients).toEqual(Array.from({ length: 60 }, (_, index) => `n${59 - index}@example.test`));
  });
});
