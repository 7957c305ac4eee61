import { describe, expect, test } from 'vitest';
import { readMailbox } from '../../src/services/feedback/mailboxes.js';
import { report } from '../support/bounce-report.js';
import { makeCertificate } from '../support/certificate.js';
import { ENGINES } from '../support/database.js';
import { canRunDovecot, NOBODY, startDovecot } from '../support/dovecot.js';
import { owned, setUp } from '../support/harness.js';
import { freePort, sleep } from '../support/net.js';
import { startPostfix, whyNoPostfix } from '../support/postfix.js';
import { runOutbox } from '../support/process.js';
import { refusingGone, startSmtp } from '../support/smtp-server.js';

async function withMailbox(engine, { imap, certificate, pollSeconds = 0.2, ...options } = {}) {
  const dovecot = await owned(startDovecot({ certificate }));
  const bounces = { imap: { ...dovecot.imap, ...imap }, pollSeconds };
  const world = await setUp(engine, { ...options, account: { bounces } });
  const send = async (fields) => world.api.reaches(await world.api.enqueue(fields), 'Y');
  const statuses = async (id) => (await world.api.message(id)).recipients.map(({ status }) => status);
  const look = () => readMailbox(world.core, world.core.config.defaultAccount);
  return { ...world, dovecot, send, statuses, look };
}

describe.skipIf(!canRunDovecot()).each(ENGINES)('bounces from a mailbox, on %s', (engine) => {
  test('a report marks its recipient alone, and the mailbox stays as it was', async () => {
    const { api, dovecot, send, statuses } = await withMailbox(engine);
    const { id, messageId } = await send({ to: 'Ewa@example.test; jan@example.test', refno: 7 });
    dovecot.deliver(report(`Message-ID: ${messageId}`, 'ewa@example.test'));
    await expect.poll(() => statuses(id)).toEqual(['bounced', 'sent']);

    expect((await api.message(id)).recipients[0].reply).toContain('550 5.1.1 User unknown');
    expect(await api.read('/v1/status?refno=7')).toMatchObject({ allSent: false, diagnosis: { code: 'bounced' } });
    expect((await api.read('/v1/events')).items.map(({ type }) => type)).toEqual(['message.sent', 'message.bounced']);
    expect((await api.read('/v1/suppressions')).items).toMatchObject([
      { address: 'ewa@example.test', cause: 'unknown_address' },
    ]);
    expect(dovecot.untouched()).toBe(1);
  });

  test('only a failure that quotes our message and names its recipient counts', async () => {
    const { api, smtp, dovecot, send, statuses } = await withMailbox(engine);
    const { id, messageId } = await send({ to: 'ewa@example.test' });
    const last = await send({ to: 'full@example.test' });
    const quoted = `Message-ID: ${messageId}`;
    dovecot.deliver(report(quoted, 'ewa@example.test', { action: 'delayed', status: '4.4.1', words: '421 Try later' }));
    dovecot.deliver(report(quoted, 'stranger@example.test'));
    dovecot.deliver(report(`Message-ID: <${id}.0123456789ab@example.test>`, 'ewa@example.test'));
    const answer = `From: ewa@example.test\nIn-Reply-To: ${messageId}\n`;
    dovecot.deliver(`${answer}Subject: Re: Hello\n\nIt said 550 User unknown for ewa@example.test: delivery failed.\n`);
    dovecot.deliver(
      `${answer}Auto-Submitted: auto-replied\nSubject: Automatic reply: Hello\n\nI am out of the office.\n`,
    );

    // The provider has replaced the Message-ID, and returns 5 MB.
    const [own] = /^X-Outbox-Id:.*/m.exec(smtp.messages[1].raw.toString());
    const full = { status: '5.2.2', words: '552 5.2.2 Mailbox full', attachment: `${'x'.repeat(75)}\n`.repeat(70_000) };
    dovecot.deliver(report(`Message-ID: <other@provider.test>\n${own}`, 'full@example.test', full));
    await expect.poll(() => statuses(last.id)).toEqual(['bounced']);
    expect(await statuses(id)).toEqual(['sent']);
    expect((await api.read('/v1/suppressions')).items).toEqual([]);
  });

  test('after a new UIDVALIDITY, old reports change nothing and new ones count', async () => {
    const { api, dovecot, send, statuses, look } = await withMailbox(engine, { pollSeconds: 1000 });
    const first = await send({ to: 'ewa@example.test' });
    for (let count = 0; count < 3; count++) dovecot.deliver('From: jan@example.test\nSubject: Lunch\n\nAt one?\n');
    dovecot.deliver(report(`Message-ID: ${first.messageId}`, 'ewa@example.test'));
    await expect.poll(() => look().then(() => statuses(first.id))).toEqual(['bounced']);
    await api.ok(api.post(`/v1/messages/${first.id}/requeue`));
    await api.reaches(first.id, 'Y');

    // UIDVALIDITY is the time in seconds.
    await sleep(1100);
    dovecot.renumber();
    await look();
    const second = await send({ to: 'jan@example.test' });
    dovecot.deliver(report(`Message-ID: ${second.messageId}`, 'jan@example.test'));
    await look();
    expect([await statuses(first.id), await statuses(second.id)]).toEqual([['sent'], ['bounced']]);
  });

  test('one instance reads at a time, and the next goes on from its place', async () => {
    const { another, close, database, dovecot, send, core } = await withMailbox(engine);
    const { id, messageId } = await send({ to: 'ewa@example.test' });
    const holders = async () => (await database.query('select holder from outbox_cursor')).map(({ holder }) => holder);
    await expect.poll(holders).toEqual([core.id]);
    const next = await another();
    await readMailbox(next.core, next.core.config.defaultAccount);
    expect(await holders()).toEqual([core.id]);

    await close();
    dovecot.deliver(report(`Message-ID: ${messageId}`, 'ewa@example.test'));
    await expect.poll(async () => (await next.api.message(id)).diagnosis.code).toBe('bounced');
    expect(await holders()).toEqual([next.core.id]);
  });
});

describe.skipIf(!canRunDovecot())('a mailbox', () => {
  test.each([
    ['a wrong password', async () => ({ password: 'wrong-secret' }), /login was refused/],
    ['a wrong folder', async () => ({ folder: 'Zwroty' }), /no folder "Zwroty"/],
    ['no server', async () => ({ port: await freePort() }), /ECONNREFUSED/],
    ['no STARTTLS', async () => ({ tls: 'starttls' }), /STARTTLS/],
  ])('with %s is a warning in health and a failure in doctor, and mail goes on', async (_, settings, cause) => {
    const { api, env, send, logs } = await withMailbox('sqlite', { imap: await settings() });
    await send();
    await expect
      .poll(async () => (await api.health()).checks.accounts)
      .toMatchObject({ status: 'warn', problems: [expect.stringMatching(cause)] });
    const { code, stdout } = await runOutbox(['doctor'], env);
    expect([code, stdout.split('\n').find((line) => line.startsWith('FAIL'))]).toEqual([
      1,
      expect.stringMatching(cause),
    ]);
    expect(logs.join() + stdout).not.toContain('wrong-secret');
  });

  test('is read over STARTTLS only with a certificate that can be verified', async () => {
    const certificate = await makeCertificate();
    const trusting = await withMailbox('sqlite', { certificate, imap: { ca: certificate.cert } });
    const { id, messageId } = await trusting.send();
    trusting.dovecot.deliver(report(`Message-ID: ${messageId}`, 'a@example.test'));
    await expect.poll(() => trusting.statuses(id)).toEqual(['bounced']);

    const { api } = await withMailbox('sqlite', { certificate, imap: { tls: 'starttls' } });
    await expect.poll(async () => (await api.health()).checks.accounts.problems.join()).toMatch(/self.signed/);
  });

  test.skipIf(whyNoPostfix())('gets the bounce that Postfix makes', async () => {
    const dovecot = await owned(startDovecot());
    const outside = await owned(startSmtp({ script: refusingGone }));
    const more = `virtual_mailbox_domains = erp.test
virtual_mailbox_base = ${dovecot.folder}
virtual_mailbox_maps = static:mail/
virtual_uid_maps = static:${NOBODY}
virtual_gid_maps = static:${NOBODY}
`;
    const { port } = await owned(startPostfix({ relayPort: outside.port, more }));
    const account = { from: 'erp@erp.test', smtp: { port }, bounces: { imap: dovecot.imap, pollSeconds: 0.2 } };
    const { api } = await setUp('sqlite', { account });

    const id = await api.enqueue({ to: 'ewa@example.test', bcc: 'gone@example.test', subject: 'Faktura za styczeń' });
    await expect
      .poll(async () => (await api.message(id)).recipients)
      .toMatchObject([
        { address: 'ewa@example.test', status: 'sent' },
        { address: 'gone@example.test', status: 'bounced', reply: expect.stringContaining('No such user') },
      ]);
  });
});
