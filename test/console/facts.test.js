// What the console says about a message, or about its absence, is true.
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { insertRow, updateRow } from '../support/erp-rows.js';
import { owned } from '../support/harness.js';
import { MAILGUN, signedEvent, startMailgun } from '../support/mailgun.js';
import {
  button,
  enqueueDead,
  fill,
  inBrowser,
  link,
  mailFrame,
  quickFind,
  refuses,
  refusing,
  region,
  rows,
  setUpConsole,
  shows,
  withKey,
} from './browser.js';

const smtp = {
  script: refusing({ 'typo@example.test': '550 5.1.1 No such user', 'busy@example.test': '451 4.2.1 Mailbox busy' }),
};
const subjects = (page) => rows(page, 'Messages').getByRole('link').allInnerTexts();

inBrowser('a message', () => {
  test('that is acknowledged is counted and marked apart', async () => {
    const { api, page, main, visit } = await setUpConsole({ smtp });
    for (const subject of ['One', 'Two']) await enqueueDead(api, { to: 'typo@example.test', subject });
    await api.ok(api.post('/v1/messages/acknowledge', { filter: { state: 'D' } }));
    await visit('/');
    await shows(region(page, 'Health'), 'All is well');
    await link(page, 'Dead 0').waitFor();
    expect(await main.locator('.bad').count()).toBe(0);
    await link(page, '2 acknowledged').click();
    await expect
      .poll(() => main.locator('.badge.plain').allInnerTexts())
      .toEqual(['Dead, acknowledged', 'Dead, acknowledged']);
  });

  test('that is cancelled after someone got it says who has it', async () => {
    const retry = { baseSeconds: 600, capSeconds: 600 };
    const { api, page, dialog, visit } = await setUpConsole({ smtp, config: { retry } });
    const id = await api.enqueue({ to: 'ewa@example.test; busy@example.test' });
    await api.reaches(id, 'F');
    await visit(`/messages/${id}`);
    await button(page, 'Cancel message…').click();
    await shows(dialog, 'It has already gone to ewa@example.test.');
    await button(dialog, 'Cancel message').click();
    await shows(region(page, 'Diagnosis'), 'Cancelled, partly sent');
    await shows(region(page, 'Diagnosis'), 'It has gone to ewa@example.test.');
    expect(await region(page, 'Diagnosis').innerText()).not.toContain('before it left');
    expect(await rows(page, 'Recipients').locator('.badge').allInnerTexts()).toEqual(['Sent', 'Not sent']);
  });

  test('that comes back stops being called sent, and gives the reason', async () => {
    const { url } = await owned(startMailgun());
    const accounts = { MG: { from: 'erp@mg.example.test', mailgun: { ...MAILGUN, url } } };
    const { api, page, visit } = await setUpConsole({ config: { accounts } });
    const { id, messageId } = await api.reaches(
      await api.enqueue({ account: 'MG', to: 'a@example.test; b@example.test' }),
      'Y',
    );
    const bounce = {
      event: 'failed',
      severity: 'permanent',
      recipient: 'b@example.test',
      'delivery-status': { message: 'No such user' },
    };
    await api.ok(api.post('/v1/webhooks/mailgun', signedEvent(messageId, bounce)));
    await visit('/messages?undelivered=true');
    await shows(rows(page, 'Messages'), 'Bounced');
    await visit(`/messages/${id}`);
    await shows(region(page, 'Diagnosis'), 'It has gone to a@example.test.');
    await shows(rows(page, 'Recipients').filter({ hasText: 'Bounced' }), 'No such user');
  });

  test('that was erased says so, and cannot be sent again', async () => {
    const { api, page, main, visit } = await setUpConsole();
    const { id } = await api.reaches(await api.enqueue({ to: 'ewa@example.test' }), 'Y');
    await api.ok(api.post('/v1/erasures', { address: 'ewa@example.test' }));
    await visit(`/messages/${id}`);
    await shows(region(page, 'Content'), 'was erased');
    expect(await main.innerText()).not.toMatch(/No body|ewa@/);
    expect(await main.getByRole('button').count()).toBe(0);
  });

  test('that was edited since it left is not offered as proof', async () => {
    const { api, database, page, outcome, visit } = await setUpConsole();
    const { id } = await api.reaches(await api.enqueue(), 'Y');
    await updateRow(database, id, "SUBJECT = 'Altered'");
    await visit(`/messages/${id}`);
    await button(page, 'Download .eml').click();
    await shows(outcome.getByRole('alert'), 'edited');
  });

  test('that the ERP wrote for a template shows what was sent', async () => {
    const { api, database, page, visit } = await setUpConsole();
    await api.ok(
      api.put('/v1/templates/7', { subject: 'Order {{ REFNO }}', html: '<p>Thank you for {{ REFNO }}</p>' }),
    );
    const id = await insertRow(database, { SUBJECT: '', MAIL_CONTENT: '', REFNO: 42, REFNO_TEMPLATE: 7 });
    await api.reaches(id, 'Y');
    await visit(`/messages/${id}`);
    await shows(page.getByRole('heading', { level: 1 }), 'Order 42');
    await shows(mailFrame(page), 'Thank you for 42');
  });
});

inBrowser('a search', () => {
  describe.for(ENGINES)('on %s', (engine) => {
    test('finds an address from before a correction, a name in another case, and digits', async () => {
      const { api, page, main, visit } = await setUpConsole({ smtp, engine });
      const id = await enqueueDead(api, { to: 'typo@example.test', subject: 'Corrected' });
      await api.ok(api.post(`/v1/messages/${id}/requeue`, { to: 'ewa@example.test' }));
      await api.enqueue({ to: 'Łukasz Nowak <ln@example.test>', subject: 'Polish' });
      await api.enqueue({ to: '886012345@example.test', subject: 'Digits' });
      await api.enqueue({ refno: 886, subject: 'Reference' });
      await visit('/');
      const expected = {
        'typo@example.test': 'Corrected',
        12345: 'Digits',
        łukasz: 'Polish',
        '0123': 'Digits',
        886: 'Reference',
      };
      for (const [text, subject] of Object.entries(expected)) {
        await quickFind(page, text);
        await expect.poll(() => subjects(page), { message: text }).toEqual([subject]);
      }
      await quickFind(page, '886');
      await link(main, 'Find 886 in addresses').click();
      await expect.poll(() => subjects(page)).toEqual(['Digits']);
    });

    test("reads its dates in the service's time zone, and says when they are the wrong way round", async () => {
      const timezone = 'Pacific/Kiritimati';
      const { api, page, main, visit } = await setUpConsole({ engine, config: { timezone } });
      const { createdAt } = await api.message(await api.enqueue());
      const day = (offset) =>
        new Date(Date.parse(createdAt) + offset * 86_400_000).toLocaleDateString('sv', { timeZone: timezone });
      await visit(`/messages?since=${day(0)}&until=${day(0)}`);
      await shows(main, '1 message found');
      await visit(`/messages?until=${day(-1)}`);
      await shows(main, 'No message matches');
      await fill(page, { From: day(0) });
      await button(page, 'Search').click();
      await refuses(page, 'From', 'From is later than Until');
      expect(await main.innerText()).not.toContain('No message matches');
    });

    test("leads from a cause to its messages, whatever address each server's reply quotes", async () => {
      const postfix = (address) =>
        `550 5.1.1 <${address}>: Recipient address rejected: User unknown in virtual mailbox table`;
      const replies = {
        'ala@example.test': postfix('ala@example.test'),
        'ola@example.test': postfix('ola@example.test'),
        'ela@example.test': '550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found by SMTP address lookup',
      };
      const { api, page, visit } = await setUpConsole({ engine, smtp: { script: refusing(replies) } });
      for (const to of Object.keys(replies)) await enqueueDead(api, { to, subject: to });
      await visit('/dead-letters');
      await expect
        .poll(() => rows(page, 'Causes').getByRole('link').allInnerTexts())
        .toEqual(['2 messages', '1 message']);
      await link(page, '2 messages').click();
      await expect.poll(() => subjects(page)).toEqual(['ola@example.test', 'ala@example.test']);
    });
  });

  test("for another company's REFNO says that the key cannot see it", async () => {
    const { api, page, main, visit } = await setUpConsole(withKey({ scopes: ['read'], firma: ['ONE'] }));
    await api.enqueue({ refno: 77, firma: 'TWO' });
    await visit('/');
    await quickFind(page, '77');
    await shows(main.locator('.placeholder'), 'This key sees only the messages of company ONE. The message may exist');
    expect(await main.innerText()).not.toContain('not written');
  });

  test('blames the ERP only when no other filter hides the REFNO', async () => {
    const { api, page, main, visit } = await setUpConsole();
    await api.enqueue({ refno: 77, firma: 'TWO' });
    await visit('/messages?refno=77&firma=ONE');
    await shows(main, 'There is a message with this REFNO, of company TWO');
    await link(page, 'Search by the REFNO alone').click();
    await shows(main, '1 message found');
    await visit('/messages?refno=78&firma=ONE');
    await shows(main, 'the ERP has not written the message');
  });

  test('is made afresh when it is repeated', async () => {
    const { api, page, main, visit } = await setUpConsole();
    await visit('/');
    await quickFind(page, '77');
    await shows(main, 'No message matches');
    await api.enqueue({ refno: 77 });
    await quickFind(page, '77');
    await shows(main, '1 message found');

    await link(page, 'Messages').click();
    await page.getByRole('link', { name: 'Clear' }).waitFor({ state: 'detached' });
    await shows(main, '1 message found');
    await api.enqueue();
    await link(page, 'Messages').click();
    await shows(main, '2 messages found');
  });

  test('says which filters of a link it does not know', async () => {
    const { main, visit } = await setUpConsole();
    await visit('/messages?refNo=77');
    await shows(main, 'unknown filters in the link: refNo');
  });
});
