import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { SmtpServer } from '../../src/routes/smtp/server.js';
import { makeCertificate } from '../support/certificate.js';
import { ENGINES } from '../support/database.js';
import { owned, prepare, setUp } from '../support/harness.js';
import { freePort, until } from '../support/net.js';
import { startPostfix, whyNoPostfix } from '../support/postfix.js';
import { KEY, runOutbox } from '../support/process.js';
import { findProgram } from '../support/programs.js';
import { idIn, loginAs, smtpDialogue } from '../support/smtp-client.js';

const keyOf = (name, scopes) => ({ name, key: `${name}-0123456789abcdef`, scopes });
const [DEVICES, READER] = [keyOf('devices', ['send']), keyOf('reader', ['read'])];
const MESSAGE = 'Subject: Hello\r\n\r\nBody';
const run = promisify(execFile);
const listening = (smtpServer, options) =>
  setUp('sqlite', { ...options, config: { smtpServer: { port: 0, ...smtpServer }, keys: [DEVICES, READER] } });

test('only a key with the scope send, under its own name, or a trusted address gets in', async () => {
  const { api, smtpPort, logs } = await listening({ trusted: [{ networks: ['127.0.0.8/30'], key: 'devices' }] });
  const outcome = async (options) => {
    const client = await owned(smtpDialogue(smtpPort, options));
    return [client.loggedIn?.slice(0, 3), (await client.send(MESSAGE)).slice(0, 3)];
  };
  expect(await outcome({ login: null })).toEqual([undefined, '530']);
  expect(await outcome({ login: null, localAddress: '127.0.0.12' })).toEqual([undefined, '530']);
  for (const login of [loginAs('admin', 'wrong'), loginAs('devices', KEY), loginAs('reader', READER.key)])
    expect(await outcome({ login })).toEqual(['535', '530']);
  expect(await outcome({ login: null, localAddress: '127.0.0.9' })).toEqual([undefined, '250']);
  expect((await api.as(DEVICES.key).read('/v1/messages')).items).toHaveLength(1);
  expect(logs.join()).not.toContain('0123456789');
});

test('a login from another machine needs TLS', async () => {
  const { core, smtpPort } = await listening();
  // Test traffic stays on loopback, so this client is made up.
  const logIn = (secure) =>
    new SmtpServer({}, core.config.smtpServer, core.config.keys).logIn(
      { username: 'admin', password: KEY },
      { secure, remoteAddress: '192.0.2.5' },
    );
  expect([logIn(false).responseCode, logIn(true).name]).toEqual([538, 'admin']);
  // Without a certificate of ours, the library's own must not be offered.
  expect(await (await owned(smtpDialogue(smtpPort))).say('STARTTLS')).toMatch(/^5/);
});

test.each([
  [{ host: '0.0.0.0' }, /needs cert and key/],
  [{ cert: 'a.pem' }, /cert and key together/],
  [{ trusted: [{ networks: ['0.0.0.0/0'], key: 'devices' }] }, /open relay/],
  [{ trusted: [{ networks: ['::ffff:0:0/96'], key: 'devices' }] }, /open relay/],
  [{ trusted: [{ networks: ['10.0.5.*'], key: 'devices' }] }, /not an address or a network/],
  [{ trusted: [{ networks: ['10.0.5.0/24'], key: 'reader' }] }, /name of a key with the scope send/],
])('the setting %j is refused', async (smtpServer, cause) => {
  const { env } = await prepare('sqlite', { config: { smtpServer, keys: [DEVICES, READER] } });
  expect(() => loadConfig(env)).toThrow(cause);
});

test('a port that is taken stops the start, and names the setting', async () => {
  const { smtpPort } = await listening();
  const { env } = await prepare('sqlite', { config: { smtpServer: { port: smtpPort } } });
  const { code, stdout, stderr } = await runOutbox(['serve'], { ...env, OUTBOX_PORT: String(await freePort()) });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/EADDRINUSE.*smtpServer/)]);
  expect(stdout).not.toContain('Listening for SMTP');
});

test.each(['smtpServer', 'https'])("another certificate's key in %s is refused by name", async (setting) => {
  const [{ cert }, { key }] = await Promise.all([makeCertificate(), makeCertificate()]);
  const { env } = await prepare('sqlite', { config: { [setting]: { cert, key } } });
  expect(() => loadConfig(env)).toThrow(new RegExp(`${setting}: .*the key that belongs to it`));
});

test('past a limit the reply says so, and the connection goes on', async () => {
  const { api, smtpPort, smtp } = await listening();
  const client = await owned(smtpDialogue(smtpPort));
  expect(await client.send(`${MESSAGE}\r\n${`${'x'.repeat(998)}\r\n`.repeat(27_000)}`)).toMatch(/^552/);
  expect(await client.send(`${'X-A: b\r\n'.repeat(40_000)}${MESSAGE}`)).toMatch(/^552 .*header/);
  expect(await client.send(MESSAGE, ['root@localhost'])).toMatch(/^553/);
  const many = Array.from({ length: 300 }, (_, place) => `person${place}@example.test`);
  expect(await client.send(MESSAGE, many)).toMatch(/^452/);
  await api.reaches(idIn(await client.send(MESSAGE, many.slice(0, 200))), 'Y');
  expect(smtp.recipients().toSorted()).toEqual(many.slice(0, 200).toSorted());

  const others = await Promise.all(Array.from({ length: 205 }, () => owned(smtpDialogue(smtpPort, { login: null }))));
  expect(others.filter(({ greeting }) => greeting.startsWith('421'))).toHaveLength(6);
});

test('while the database is locked the reply is 451, and nothing is stored', async () => {
  const { database, smtpPort } = await listening();
  const client = await owned(smtpDialogue(smtpPort));
  const lock = await database.begin();
  expect(await client.send(MESSAGE)).toMatch(/^451/);
  await lock.rollback();
  expect(idIn(await client.send(MESSAGE))).toBe(1);
});

test('an account that leads back to the listener does not have its mail marked as sent', async () => {
  const port = await freePort();
  const { api } = await listening({ port }, { account: { smtp: { port, user: 'admin', password: KEY } } });
  const id = await api.enqueue();
  await expect.poll(async () => (await api.message(id)).lastError).toMatch(/Mail loop/);
});

describe('clients that we did not write', () => {
  test.skipIf(!findProgram('python3'))("Python's smtplib, over STARTTLS", async () => {
    const certificate = await makeCertificate();
    const { api, smtp, smtpPort, database } = await listening(certificate);
    const ca = join(database.folder, 'ca.pem');
    writeFileSync(ca, certificate.cert);
    const program = `import smtplib, ssl, sys
from email.message import EmailMessage
mail = EmailMessage()
mail['From'], mail['To'], mail['Bcc'], mail['Subject'] = 'Łucja <l@example.test>', 'a@example.test', 'b@example.test', 'Zażółć 對帳單'
mail.set_content('Treść')
mail.add_attachment(bytes(range(256)) * 4000, maintype='application', subtype='pdf', filename='fv.pdf')
with smtplib.SMTP('127.0.0.1', ${smtpPort}) as client:
    client.starttls(context=ssl.create_default_context(cafile=sys.argv[1]))
    client.login('devices', '${DEVICES.key}')
    client.send_message(mail)`;
    await run('python3', ['-X', 'utf8', '-c', program, ca]);
    expect(await api.reaches(1, 'Y')).toMatchObject({
      subject: 'Zażółć 對帳單',
      bcc: 'b@example.test',
      attachments: [{ size: 1_024_000 }],
    });
    expect((await smtp.parsed()).from.value).toEqual([{ name: 'Łucja', address: 'erp@example.test' }]);
  });

  test.skipIf(!findProgram('swaks'))('swaks, with AUTH LOGIN and pipelining', async () => {
    const { api, smtpPort } = await listening();
    const flags = `--server 127.0.0.1:${smtpPort} --helo client.test --from s@example.test --to a@example.test --pipeline -a LOGIN -au devices -ap ${DEVICES.key}`;
    expect((await run('swaks', [...flags.split(' '), '--h-X-Outbox-Refno', '42'])).stdout).toContain('Queued as 1');
    expect(await api.reaches(1, 'Y')).toMatchObject({ refno: '42' });
  });

  test.skipIf(whyNoPostfix())('Postfix, relaying from a trusted address', async () => {
    const { api, smtpPort, smtp } = await listening({ trusted: [{ networks: '127.0.0.1', key: 'devices' }] });
    const postfix = await owned(startPostfix({ relayPort: smtpPort }));
    const client = await owned(smtpDialogue(postfix.port, { login: null }));
    for (const to of ['a@example.test', 'b@example.test']) await client.send(`To: ${to}\r\n${MESSAGE}`, [to]);
    await expect.poll(() => smtp.recipients().toSorted()).toEqual(['a@example.test', 'b@example.test']);
    expect((await api.read('/v1/messages')).items).toMatchObject([{ subject: 'Hello' }, { subject: 'Hello' }]);
  });
});

test.each(ENGINES)(
  'kill -9 amid submissions loses none that got a 250, and a repeat makes no second row, on %s',
  async (engine) => {
    const total = engine === 'sqlite' ? 10_000 : 500;
    const config = { smtpServer: { port: 0 }, leaseSeconds: 4 };
    const { database, smtp, spawn } = await prepare(engine, { config, account: { connections: 10 } });
    const waiting = Array.from({ length: total }, (_, place) => place);
    const submitAll = async ({ smtpPort }) => {
      const client = await owned(smtpDialogue(smtpPort));
      for (let place = waiting.pop(); place !== undefined; place = waiting.pop()) {
        const message = `Message-ID: <${place}@client.test>\r\nDate: Mon, 4 Jan 2027 10:00:00 +0100\r\n${MESSAGE}`;
        if (!idIn(await client.send(message, [`n${place}@example.test`]))) return waiting.push(place);
      }
    };
    const withClients = (service) => Promise.all(Array.from({ length: 20 }, () => submitAll(service)));

    const first = await spawn('all');
    const submitting = withClients(first);
    await until(() => waiting.length < total / 2, 100_000);
    await first.stop('SIGKILL');
    await submitting;
    expect(waiting.length).toBeGreaterThan(0);
    await withClients(await spawn('all'));

    await until(() => new Set(smtp.recipients()).size === total, 100_000);
    expect(await database.query('select count(*) as total from _send')).toEqual([{ total }]);
    expect(smtp.messages.length - total).toBeLessThanOrEqual(10);
  },
  240_000,
);
