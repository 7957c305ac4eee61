import { describe, expect, test } from 'vitest';
import { backoff } from '../../src/domain/retry.js';
import { ENGINES } from '../support/database.js';
import { latch, setUp } from '../support/harness.js';
import { sleep } from '../support/net.js';
import { at, DROP, KEEP_AND_DROP, STALL } from '../support/smtp-server.js';

const events = (message) => message.history.map(({ event }) => event);

test('the waits are 30, 60, 120, 240 and 480 s, and stay there', () => {
  expect([1, 2, 3, 4, 5, 6, 2000].map((failures) => backoff({ base: 30, cap: 480 }, failures))).toEqual([
    30, 60, 120, 240, 480, 480, 480,
  ]);
});

describe.each(ENGINES)('one message on %s', (engine) => {
  test('a temporary refusal waits 30 s by default, with ACH and REPEAT in step', async () => {
    const { api } = await setUp(engine, { smtp: at('message', '451 4.3.0 Later'), config: { retry: {} } });
    const message = await api.reaches(await api.enqueue(), 'F');
    expect(message).toMatchObject({
      ach: '0',
      repeat: 1,
      retries: 0,
      lastError: '451 4.3.0 Later',
      diagnosis: { code: 'retrying' },
    });
    expect(Date.parse(message.nextAttemptAt) - Date.parse(message.history[0].at)).toBe(30_000);
  });

  test('while other mail flows, it is dead after six attempts; a final refusal kills at once', async () => {
    let reply = '451 4.3.0 Later';
    const script = (step, { to }) => (step === 'message' && to[0] === 'a@example.test' ? reply : undefined);
    const { api, smtp } = await setUp(engine, {
      smtp: { script },
      config: { retry: { baseSeconds: engine === 'mssql' ? 2 : 0.4, capSeconds: 2 } },
    });
    const id = await api.enqueue();
    while ((await api.message(id)).state !== 'D') await api.enqueue({ to: 'good@example.test' }).then(() => sleep(100));
    const tired = await api.message(id);
    expect(tired).toMatchObject({ ach: '0', repeat: 6, retries: 5, possibleDuplicate: false, nextAttemptAt: null });
    expect(events(tired)).toEqual([...Array(6).fill('failed'), 'dead']);
    reply = '552 5.3.4 Message too big';
    expect(await api.reaches(await api.enqueue(), 'D')).toMatchObject({ repeat: 1, lastError: reply });
    expect(smtp.steps.filter(({ name, address }) => name === 'rcpt' && address === 'a@example.test')).toHaveLength(7);
  });

  test('with no other mail, it keeps trying until giveUpHours', async () => {
    const retry = { limit: 1, baseSeconds: 0.05, capSeconds: 0.1, giveUpHours: 0.001 };
    const { api } = await setUp(engine, { smtp: at('message', '554 Unheard of'), config: { retry } });
    const message = await api.reaches(await api.enqueue(), 'D');
    expect(message).toMatchObject({ retries: 0, lastError: 'Not sent within 0.001 hours: 554 Unheard of' });
    expect(Date.parse(message.history.at(-1).at) - Date.parse(message.history[0].at)).toBeGreaterThanOrEqual(3600);
  });

  test('a server that takes the data and never answers gets bounded repeats of one message', async () => {
    const { api, smtp } = await setUp(engine, { smtp: at('message', KEEP_AND_DROP) });
    const message = await api.reaches(await api.enqueue(), 'D');
    expect(message.possibleDuplicate).toBe(true);
    expect(message.history[0].detail).toContain('may repeat');
    expect(smtp.messages).toHaveLength(6);
    expect(new Set(smtp.messages.map(({ raw }) => raw.toString())).size).toBe(1);
  });

  test('a drop before the data is no possible duplicate, and costs no retry', async () => {
    const { api, smtp } = await setUp(engine, { smtp: at('data', DROP) });
    const id = await api.enqueue();
    await expect.poll(() => smtp.count('data')).toBeGreaterThan(1);
    smtp.script = () => {};
    expect(await api.reaches(id, 'Y')).toMatchObject({ possibleDuplicate: false, retries: 0 });
  });

  test('a stalled send is cut off at half the lease', async () => {
    const { api, smtp } = await setUp(engine, {
      smtp: at('message', STALL),
      config: { leaseSeconds: engine === 'mssql' ? 8 : 2 },
    });
    const id = await api.enqueue();
    await expect.poll(() => smtp.count('message')).toBe(1);
    smtp.script = () => {};
    const message = await api.reaches(id, 'Y');
    expect([events(message), message.possibleDuplicate]).toEqual([['failed', 'sent'], true]);
    expect(message.history[0].detail).toContain('did not answer in time');
  });

  test('each recipient has a fate, and gets one copy', async () => {
    const replies = {
      'b@example.test': ['550 5.1.1 No such user'],
      'c@example.test': ['450 4.2.0 Greylisted', '450 4.2.0 Greylisted'],
    };
    const { api, smtp } = await setUp(engine, {
      smtp: { script: (step, { address }) => (step === 'rcpt' ? replies[address]?.pop() : undefined) },
    });
    const message = await api.reaches(
      await api.enqueue({ to: 'a@example.test; b@example.test; c@example.test', refno: 1 }),
      'Y',
    );
    expect(message).toMatchObject({
      partial: true,
      repeat: 3,
      recipients: [{ status: 'sent' }, { status: 'refused', reply: '550 5.1.1 No such user' }, { status: 'sent' }],
    });
    expect(smtp.recipients()).toEqual(['a@example.test', 'c@example.test']);
    expect(await api.read('/v1/status?refno=1')).toMatchObject({ done: true, allSent: false });
  });

  test('if some were served and the rest run out of retries, it is sent in part', async () => {
    const script = (step, { address }) =>
      step === 'rcpt' && address === 'full@example.test' ? '452 4.2.2 Mailbox full' : undefined;
    const { api, smtp } = await setUp(engine, { smtp: { script }, config: { retry: { limit: 1, baseSeconds: 0.05 } } });
    expect(await api.reaches(await api.enqueue({ cc: 'full@example.test' }), 'Y')).toMatchObject({
      partial: true,
      repeat: 2,
      recipients: [{ status: 'sent' }, { status: 'refused' }],
    });
    expect(smtp.recipients()).toEqual(['a@example.test']);
  });

  test('sendAt is neither early nor stale, and expiresAt kills what could not go', async () => {
    const { api, smtp } = await setUp(engine, {
      config: { timezone: 'Europe/Warsaw', accounts: { OFF: { from: 'o@example.test', capture: true } } },
    });
    await api.ok(api.post('/v1/accounts/OFF/pause'));
    await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { thresholds: { stuckHours: 0.00001 } }));
    const due = Date.now() + (engine === 'mssql' ? 8000 : 2000);
    const id = await api.enqueue({ sendAt: new Date(due + 8 * 3_600_000).toISOString().replace('Z', '+08:00') });
    expect(await api.message(id)).toMatchObject({
      state: 'N',
      sendAt: new Date(due).toISOString(),
      diagnosis: { code: 'scheduled' },
    });
    expect((await api.message(await api.enqueue({ sendAt: '2099-07-01 08:00' }))).nextAttemptAt).toBe(
      '2099-07-01T06:00:00.000Z',
    );
    expect((await api.read('/v1/monitors/MAILQ_STUCK')).total).toBe(0);
    const expiring = await api.enqueue({ account: 'OFF', expiresAt: new Date(due).toISOString() });
    await api.reaches(id, 'Y');
    expect(smtp.steps[0].at).toBeGreaterThanOrEqual(due);
    expect(await api.reaches(expiring, 'D')).toMatchObject({
      repeat: 1,
      lastError: expect.stringContaining('expired'),
    });
  });

  test('a normal message takes the next free connection, ahead of a mailing', async () => {
    const slow = latch();
    const { api, smtp } = await setUp(engine, { smtp: at('message', slow), account: { connections: 1 } });
    await api.enqueueMany(500, { refnoGroup: 1 });
    await expect.poll(() => smtp.count('message')).toBe(1);
    expect((await api.read('/v1/status?refnoGroup=1')).counts).toMatchObject({ R: 1, N: 499 });
    await api.enqueue({ to: 'normal@example.test' });
    await api.enqueue({ to: 'high@example.test', priority: 'high' });
    slow.open();
    await expect
      .poll(() => smtp.recipients().slice(0, 4))
      .toEqual(['n0', 'high', 'normal', 'n1'].map((name) => `${name}@example.test`));
  });
});
