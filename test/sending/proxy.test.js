import { createServer, request } from 'node:http';

import { expect, test } from 'vitest';
import { owned, prepare, smtpAccount } from '../support/harness.js';
import { MAILGUN, startMailgun } from '../support/mailgun.js';
import { freePort, listen, startHttp } from '../support/net.js';

/** Forwards to loopback, and notes each port asked for. */
async function startProxy() {
  const ports = new Set();
  const server = createServer((asked, answer) => {
    const { port, pathname: path } = new URL(asked.url);
    ports.add(port);
    const onward = request({ host: '127.0.0.1', port, path, method: asked.method, headers: asked.headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
    );
    asked.pipe(onward.on('error', () => answer.destroy()));
  });
  const { port } = await owned(listen(server));
  return { url: `http://127.0.0.1:${port}`, hasCarried: ({ url }) => ports.has(new URL(url).port) };
}

test('tokens, Mailgun and alerts go through the proxy, and what NO_PROXY names does not', async () => {
  const proxy = await startProxy();
  const starting = [startMailgun(), startHttp(() => [200, { access_token: 't' }]), startHttp(), startHttp()];
  const [mailgun, tokens, webhook, deadMan] = await Promise.all(starting.map(owned));
  const { smtp, envWith, spawn } = await prepare('sqlite');
  const accounts = {
    SYS: smtpAccount(smtp, {
      smtp: { user: 'erp', oauth2: { tokenUrl: tokens.url, clientId: 'a', clientSecret: 'b' } },
    }),
    MG: { from: 'erp@mg.example.test', mailgun: { ...MAILGUN, url: mailgun.url } },
  };
  const env = envWith({ accounts, alerts: { webhook: webhook.url, heartbeat: deadMan.url } });
  const { api } = await spawn('all', { ...env, HTTP_PROXY: proxy.url, NO_PROXY: new URL(deadMan.url).host });
  for (const account of ['SYS', 'MG']) await api.reaches(await api.enqueue({ account }), 'Y');
  await api.ok(api.post('/v1/accounts/MG/pause'));
  await expect.poll(() => webhook.requests.length && deadMan.requests.length).toBeGreaterThan(0);
  expect([mailgun, tokens, webhook, deadMan].map(proxy.hasCarried)).toEqual([true, true, true, false]);
});

test('an https URL follows HTTPS_PROXY, and a proxy that is down is no possible duplicate', async () => {
  const [target, closed] = [await freePort(), await freePort()];
  const accounts = { MG: { from: 'erp@mg.example.test', mailgun: { ...MAILGUN, url: `https://127.0.0.1:${target}` } } };
  const { spawn } = await prepare('sqlite', { config: { accounts } });
  const { api } = await spawn('all', { HTTPS_PROXY: `http://127.0.0.1:${closed}` });
  const id = await api.enqueue({ account: 'MG' });
  await expect.poll(async () => (await api.account('MG')).reason).toContain(`ECONNREFUSED 127.0.0.1:${closed}`);
  expect(await api.message(id)).toMatchObject({ retries: 0, possibleDuplicate: false });
});
