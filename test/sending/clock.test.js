import { expect, test } from 'vitest';
import { countSenders } from '../../src/services/presence.js';
import { prepare, setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { at } from '../support/smtp-server.js';

const NODE_OPTIONS = `--import=${new URL('../support/set-clock-back.js', import.meta.url)}`;

test('after the clock is set back an hour, rate-limited and retrying mail goes on, and scheduled mail waits', async () => {
  const account = { rate: [{ messages: 2, perSeconds: 2 }] };
  const { spawn, smtp } = await prepare('sqlite', {
    account,
    smtp: at('rcpt', '450 Busy'),
    config: { retry: { baseSeconds: 3 } },
  });
  const { api, child } = await spawn('all', { NODE_OPTIONS });
  const retrying = (await api.reaches(await api.enqueue(), 'F')).id;
  smtp.script = () => {};
  const scheduled = await api.enqueue({ sendAt: new Date(Date.now() + 60_000).toISOString() });
  const ids = await api.enqueueMany(6);
  await until(() => smtp.messages.length === 2);
  child.kill('SIGUSR2');
  for (const id of [retrying, ...ids]) await api.reaches(id, 'Y');
  expect((await api.message(scheduled)).state).toBe('N');
});

test('after the clock is set back, health goes on and sees that the worker has gone', async () => {
  const { spawn } = await prepare('sqlite');
  const [{ api, child }, worker] = await Promise.all([spawn('api', { NODE_OPTIONS }), spawn('worker')]);
  await expect.poll(async () => (await api.health()).status).toBe('pass');
  await worker.stop('SIGKILL');
  child.kill('SIGUSR2');
  await expect
    .poll(api.health)
    .toMatchObject({ status: 'fail', checks: { sender: { workers: 0 }, database: { status: 'pass' } } });
});

test('a report made while a slow request waited is not taken for one from the future', async () => {
  const { app } = await setUp('sqlite');
  expect(await countSenders(app.core.store.internal, Date.now() - 10_000)).toBe(1);
});
