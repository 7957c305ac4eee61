import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { generatedKey, keyFile } from '../../src/config/generated-key.js';

const folder = mkdtempSync(join(tmpdir(), 'outbox-config-'));
afterAll(() => rmSync(folder, { recursive: true }));

function load(yaml = '', env = {}) {
  writeFileSync(join(folder, 'outbox.yaml'), yaml);
  return loadConfig({ OUTBOX_CONFIG: join(folder, 'outbox.yaml'), ...env });
}

const withSmtp = (smtp) => `accounts:\n  sys:\n    from: erp@example.test\n    smtp: { ${smtp} }\n`;
const transport = (...given) => load(...given).defaultAccount.transport;
const variable = (name) => `$\{${name}}`;

test('with nothing set, it listens on loopback and captures mail', () => {
  expect(load()).toMatchObject({
    host: '127.0.0.1',
    port: 8080,
    retry: { limit: 5, base: 30_000, cap: 480_000 },
    lease: 600_000,
    poll: 1000,
    defaultAccount: { code: 'SYS', connections: 3, transport: { kind: 'capture' } },
  });
});

test('reads a file as Windows saves it, and keeps text that looks like a number', () => {
  const config = load(
    `\ufeff${withSmtp('host: mail.test, port: "587", user: no, password: 007')}pollSeconds: 0.5\n`.replaceAll(
      '\n',
      '\r\n',
    ),
  );
  expect(config.defaultAccount).toMatchObject({ code: 'SYS', transport: { port: 587, user: 'no', password: '007' } });
  expect(config.poll).toBe(500);
});

test('a secret from the environment is never read as YAML', () => {
  const secret = `a"b: #c ${variable('X')} $&`;
  expect(
    transport(withSmtp(`host: mail.test, port: "${variable('P')}", user: u, password: "${variable('S')}"`), {
      S: secret,
      P: '25',
    }),
  ).toMatchObject({ password: secret, port: 25 });
});

test('the shorthand defines the account SYS', () => {
  const env = { OUTBOX_SMTP_URL: 'smtps://erp%40firma.test:p%2Fss@mail.test', OUTBOX_FROM: 'ERP <erp@example.test>' };
  expect(transport('', env)).toMatchObject({
    host: 'mail.test',
    port: 465,
    tls: 'implicit',
    user: 'erp@firma.test',
    password: 'p/ss',
  });
});

test.each([
  ['host: mail.test, user: u, password: p', 'starttls'],
  ['host: mail.test, port: 465, user: u, password: p', 'implicit'],
  ['host: mail.test, user: u, oauth2: { tenantId: t, clientId: c, clientSecret: s }', 'starttls'],
  ['host: mail.test, user: u, password: p, tls: none', 'none'],
  ['host: 127.0.0.1, user: u, password: p', 'if-offered'],
  ['host: mail.test', 'if-offered'],
])('with %s, TLS is %s', (smtp, tls) => {
  expect(transport(withSmtp(smtp)).tls).toBe(tls);
});

test.each([
  [withSmtp('host: h, pasword: p'), {}, 'accounts.sys.smtp.pasword: is unknown'],
  [
    withSmtp(`host: h, user: u, password: "${variable('NOPE')}"`),
    {},
    'accounts.sys.smtp.password: the environment variable NOPE is not set',
  ],
  [withSmtp('host: h, port: abc'), {}, 'accounts.sys.smtp.port: must be integer'],
  [withSmtp('host: "h:587"'), {}, 'accounts.sys.smtp.host'],
  [withSmtp('host: h, ca: missing.pem'), {}, 'accounts.sys.smtp.ca'],
  [`${withSmtp('host: h')}    fallback: XX`, {}, 'accounts.sys.fallback'],
  [`${withSmtp('host: h')}defaultAccount: XX`, {}, 'defaultAccount: must be one of SYS'],
  ['accounts: { TOOLONG: { from: a@b.test, capture: true } }', {}, 'accounts.TOOLONG'],
  ['accounts: { A: { from: a@b.test } }', {}, 'exactly one of smtp, mailgun and capture'],
  [
    'accounts: { A: { from: a@b.test, mailgun: { domain: d, apiKey: k, url: "http://api.test" } } }',
    {},
    'must use https',
  ],
  ['keys: [{ name: a, key: short, scopes: [send] }]', {}, 'keys[0].key'],
  ['keys: [{ name: a, key: 0123456789abcdef, scopes: [root] }]', {}, 'keys[0].scopes[0]: must be one of'],
  ['tasks: { t: { procedure: "p; drop table x" } }', {}, 'tasks.t.procedure'],
  ['timezone: Warsaw', {}, 'timezone'],
  ['leaseSeconds: 0', {}, 'leaseSeconds: must be > 0'],
  ['leaseSeconds: 1\nleaseSeconds: 2', {}, 'line 2'],
  ['', { OUTBOX_API_KEY: 'short' }, 'OUTBOX_API_KEY'],
  ['', { OUTBOX_PORT: 'http' }, 'OUTBOX_PORT'],
  ['', { OUTBOX_REDIS_URL: 'localhost:6379' }, 'OUTBOX_REDIS_URL'],
  ['', { OUTBOX_SMTP_URL: 'smtp://mail.test' }, 'OUTBOX_FROM'],
  ['', { OUTBOX_DATABASE: 'Server=x' }, 'capture: true'],
])('refuses %j %j, naming the key', (yaml, env, named) => {
  expect(() => load(yaml, env)).toThrow(named);
});

test.each([
  ['password: "hunter2secret\n  x: [', {}],
  ['', { OUTBOX_SMTP_URL: 'smtp://u:hunter2#secret@mail.test', OUTBOX_FROM: 'a@b.test' }],
])('an error never quotes a secret', (yaml, env) => {
  expect(() => load(yaml, env)).toThrow(expect.objectContaining({ message: expect.not.stringContaining('hunter2') }));
});

test('the generated key is made once, for its owner alone', () => {
  const first = generatedKey(folder);
  expect(first.isNew).toBe(true);
  expect(generatedKey(folder)).toEqual({ key: first.key, isNew: false });
  expect(statSync(keyFile(folder)).mode & 0o777).toBe(0o600);
});

test.each([
  ['locale: pl\rtimezone: UTC\r', /line 1 ends in CR alone/],
  ['locale: pl\ntimezone:\u00a0UTC\n', /line 2 has a no-break/],
  ['retry:\n\u00a0\u00a0limit: 1\n', /line 2 has a no-break/],
  ['```yaml\nlocale: pl\n```\n', /line 1 is a Markdown fence/],
  ['locale: polish', /locale: "polish" is not a locale/],
])('names the slip in %j', (yaml, cause) => expect(() => load(yaml)).toThrow(cause));

test('a locale may be written as an operating system does', () => expect(load('locale: zh_tw').locale).toBe('zh-TW'));
