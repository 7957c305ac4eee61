import { createHash, createPublicKey, verify } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { owned, setUp } from '../support/harness.js';
import { startHttp } from '../support/net.js';

const certificate = await makeCertificate();
const login = { user: 'erp', password: 'hunter2-secret' };
const start = (options) => setUp('sqlite', options);
const pauseReason = async (api) => {
  await api.enqueue();
  await expect.poll(async () => (await api.account()).paused).toBe(true);
  return (await api.account()).reason;
};

describe('the conversation', () => {
  test('one connection serves many messages, and one that the server closed is no failure', async () => {
    const { api, smtp } = await start({ account: { smtp: login } });
    for (let count = 0; count < 3; count++) await api.reaches(await api.enqueue(), 'Y');
    expect([smtp.count('connect'), smtp.count('auth')]).toEqual([1, 1]);
    smtp.dropAll();
    expect((await api.reaches(await api.enqueue(), 'Y')).history).toHaveLength(1);
    const replies = ['421 4.7.0 Too many messages on this connection'];
    smtp.script = (step) => (step === 'mail' ? replies.pop() : undefined);
    expect((await api.reaches(await api.enqueue(), 'Y')).history).toHaveLength(1);
    expect(smtp.count('connect')).toBe(3);
  });

  test.each([[['PIPELINING']], [[]]])(
    'a refusal leaves the connection fit for the next message (%j)',
    async (extensions) => {
      const script = (step) => (step === 'rcpt' && smtp.count('rcpt') === 3 ? '452 4.3.1 No room' : undefined);
      const { api, smtp } = await start({ smtp: { script, extensions }, account: { connections: 1 } });
      for (const id of await api.enqueueMany(10)) await api.reaches(id, 'Y');
      expect([smtp.messages.length, new Set(smtp.recipients()).size, smtp.count('connect')]).toEqual([10, 10, 1]);
    },
  );

  test('a server that caps recipients gets the rest in further transactions, within one attempt', async () => {
    const { api, smtp } = await start({
      smtp: {
        script: (step, { to }) => (step === 'rcpt' && to.length >= 100 ? '452 4.5.3 Too many recipients' : undefined),
      },
    });
    const to = Array.from({ length: 250 }, (_, index) => `r${index}@x.test`);
    expect(await api.reaches(await api.enqueue({ to }), 'Y')).toMatchObject({ repeat: 1, partial: false });
    expect(smtp.recipients()).toEqual(to);
  });

  test('Bcc is in no header, and an address given twice gets one copy', async () => {
    const { api, smtp } = await start();
    await api.reaches(await api.enqueue({ to: null, bcc: 'hidden@example.test' }), 'Y');
    await api.reaches(await api.enqueue({ cc: 'A@example.test' }), 'Y');
    expect(smtp.recipients()).toEqual(['hidden@example.test', 'a@example.test']);
    expect(smtp.messages[0].raw.toString()).not.toMatch(/hidden|bcc/i);
  });

  test('an address outside ASCII needs SMTPUTF8, and does not hold up the others', async () => {
    const { api, smtp } = await start();
    const to = 'żaneta@example.test; a@example.test';
    expect((await api.reaches(await api.enqueue({ to }), 'Y')).recipients).toMatchObject([
      { status: 'refused', reply: expect.stringContaining('SMTPUTF8') },
      { status: 'sent' },
    ]);
    expect(smtp.messages[0].raw.every((byte) => byte < 128)).toBe(true);
    smtp.extensions.push('SMTPUTF8');
    smtp.dropAll();
    expect((await api.reaches(await api.enqueue({ to }), 'Y')).partial).toBe(false);
    expect(smtp.messages[1].to).toEqual(['żaneta@example.test', 'a@example.test']);
  });

  test("a message past the server's SIZE is dead, and the account goes on", async () => {
    const { api } = await start({ smtp: { extensions: ['SIZE 2000'] } });
    expect((await api.reaches(await api.enqueue({ text: 'x'.repeat(3000) }), 'D')).lastError).toContain(
      'larger than allowed',
    );
    await api.reaches(await api.enqueue(), 'Y');
  });
});

test.each([
  [undefined, 'example.test'],
  ['erp01.example.test', 'erp01.example.test'],
])('with smtp.name %s, the greeting names %s', async (name, greeting) => {
  const { api, smtp } = await start({ account: { smtp: { name } } });
  await api.reaches(await api.enqueue(), 'Y');
  expect(smtp.steps.find((step) => step.name === 'ehlo').greeting).toBe(greeting);
});

describe('credentials', () => {
  test('a certificate for another name is refused, and smtp.servername makes it count', async () => {
    const other = await makeCertificate('mail.example.test');
    const withName = (servername) =>
      start({ smtp: { tls: 'starttls', certificate: other }, account: { smtp: { ca: other.cert, servername } } });
    expect(await pauseReason((await withName()).api)).toContain('smtp.servername');
    const { api } = await withName('mail.example.test');
    await api.reaches(await api.enqueue(), 'Y');
  });

  test.each([
    ['NTLM', { logins: 'GSSAPI NTLM' }, 'offers only GSSAPI and NTLM'],
    [
      'old TLS',
      {
        tls: 'starttls',
        certificate: { ...certificate, minVersion: 'TLSv1', maxVersion: 'TLSv1', ciphers: 'DEFAULT@SECLEVEL=0' },
      },
      'offers only old TLS',
    ],
  ])('a server that offers only %s is named as such', async (_, smtp, reason) => {
    const ca = smtp.tls && certificate.cert;
    expect(await pauseReason((await start({ smtp, account: { smtp: { ...login, ca } } })).api)).toContain(reason);
  });

  test.each(['starttls', 'implicit'])(
    'travel over %s, verified against a private CA, and stay out of the log',
    async (tls) => {
      const { api, smtp, logs } = await start({
        smtp: { tls, certificate },
        account: { smtp: { ...login, tls, ca: certificate.cert } },
      });
      await api.reaches(await api.enqueue({ subject: 'Private subject', text: 'Private body' }), 'Y');
      expect(smtp.messages).toMatchObject([{ isSecure: true, user: 'erp' }]);
      expect(logs.join('')).toContain('"Sent"');
      expect(logs.join('')).not.toMatch(/hunter2|Private|a@example|test-admin-key/);
    },
  );

  test('are not sent to a server whose certificate is unknown', async () => {
    const { api, smtp } = await start({ smtp: { tls: 'starttls', certificate }, account: { smtp: login } });
    expect(await pauseReason(api)).toContain('certificate');
    expect(smtp.count('auth')).toBe(0);
  });

  test('are not sent when TLS is required and not offered', async () => {
    const { api, smtp } = await start({ account: { smtp: { ...login, tls: 'starttls' } } });
    expect(await pauseReason(api)).toContain('STARTTLS');
    expect(smtp.count('auth')).toBe(0);
  });

  async function withOAuth2(respond, script = () => {}) {
    const tokens = await owned(startHttp(respond));
    const oauth2 = { tokenUrl: `${tokens.url}/token`, clientId: 'app', clientSecret: 's3 cret&' };
    return {
      tokens,
      ...(await start({
        smtp: { tls: 'starttls', certificate, script },
        account: { smtp: { user: 'erp@example.test', ca: certificate.cert, oauth2 } },
      })),
    };
  }

  test('an OAuth2 token is fetched once for all connections, and again when it is refused or old', async () => {
    let issued = 0;
    let valid = 'token-1';
    const lifetimes = [0, 3600, 0.001, 3600];
    const { api, smtp, tokens } = await withOAuth2(
      () => [200, { access_token: `token-${++issued}`, expires_in: lifetimes[issued] }],
      (step, { secret }) => (step === 'auth' && secret < valid ? '535 5.7.3 Authentication unsuccessful' : undefined),
    );
    for (const id of await api.enqueueMany(6)) await api.reaches(id, 'Y');
    expect([issued, smtp.count('auth')]).toEqual([1, 3]);
    expect(Object.fromEntries(new URLSearchParams(tokens.requests[0].body.toString()))).toEqual({
      grant_type: 'client_credentials',
      client_id: 'app',
      client_secret: 's3 cret&',
      scope: 'https://outlook.office365.com/.default',
    });
    valid = 'token-2';
    for (const expected of [2, 3]) {
      smtp.dropAll();
      expect((await api.reaches(await api.enqueue(), 'Y')).retries).toBe(0);
      expect(issued).toBe(expected);
    }
  });

  test("a refused client secret pauses the account with the provider's words", async () => {
    const { api } = await withOAuth2(() => [
      401,
      { error: 'invalid_client', error_description: 'AADSTS7000222: expired' },
    ]);
    expect(await pauseReason(api)).toContain('AADSTS7000222');
  });
});

test('a DKIM signature verifies against the public key', async () => {
  const { api, smtp } = await start({
    account: { dkim: { domainName: 'example.test', keySelector: 'erp', privateKey: certificate.key } },
  });
  await api.reaches(await api.enqueue({ subject: 'Żółć' }), 'Y');
  const [head, body] = smtp.messages[0].raw.toString().split(/\r\n\r\n(.*)/s);
  // RFC 6376's relaxed form.
  const headers = head
    .replace(/\r\n\s+/g, ' ')
    .split('\r\n')
    .map((line) => line.replace(/^(.*?):\s*/, (_, name) => `${name.toLowerCase()}:`));
  const header = (name) => headers.find((line) => line.startsWith(`${name}:`));
  const tags = Object.fromEntries(
    header('dkim-signature')
      .slice(15)
      .replaceAll(' ', '')
      .split(';')
      .map((tag) => tag.split(/=(.*)/)),
  );
  const signed = [...tags.h.split(':').map(header), header('dkim-signature').replace(/ b=.*/, ' b=')].join('\r\n');
  expect(tags).toMatchObject({ d: 'example.test', s: 'erp', bh: createHash('sha256').update(body).digest('base64') });
  expect(verify('sha256', Buffer.from(signed), createPublicKey(certificate.key), Buffer.from(tags.b, 'base64'))).toBe(
    true,
  );
});
