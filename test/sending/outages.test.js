import { describe, expect, test } from 'vitest';

import { ENGINES } from '../support/database.js';
import { owned, setUp, smtpAccount } from '../support/harness.js';
import { until } from '../support/net.js';
import { at, DROP, STALL, startSmtp } from '../support/smtp-server.js';

const login = { smtp: { user: 'erp', password: 'secret' } };
const allSent = (api) => until(async () => (await api.read('/v1/status?refnoGroup=1')).allSent, 50_000);

describe.each(ENGINES)('an outage on %s', (engine) => {
  test.each([
    ['the server closes before its greeting', 'connect', DROP],
    ['the login is refused', 'auth', '535 5.7.8 Bad password'],
    ['relaying is denied', 'rcpt', '554 5.7.1 Relay access denied'],
    ['the quota is spent', 'message', '554 5.2.0 SubmissionQuotaExceededException'],
    ['the mailbox is blocked', 'message', '550 5.1.8 Access denied, bad outbound sender'],
    ['the greeting is refused late', 'rcpt', '504 5.5.2 Helo command rejected'],
    ['the reply is one that nobody knows', 'data', '554 Sending paused'],
    ['the server hangs up at the recipient', 'rcpt', DROP],
    ['the server defers every recipient', 'rcpt', '451 4.3.0 Lookup failed'],
    ['the server defers every message', 'message', '451 4.3.0 Disk trouble'],
  ])('where %s kills nothing, and each message arrives once afterwards', async (_, step, reply) => {
    const retry = { limit: 2, baseSeconds: 0.05, capSeconds: 0.1 };
    const { api, smtp } = await setUp(engine, { smtp: at(step, reply), account: login, config: { retry } });
    const [first] = await api.enqueueMany(20, { refnoGroup: 1 });
    await expect.poll(async () => (await api.account()).paused).toBe(true);
    // Far more probes than the whole retry schedule allows one message.
    await until(() => smtp.count(step) > 20, 50_000);
    const probes = smtp.steps.filter(({ name }) => name === step).slice(-5);
    expect(probes.at(-1).at - probes[0].at).toBeGreaterThanOrEqual(4 * 40);
    expect(await api.read('/v1/status?refnoGroup=1')).toMatchObject({
      counts: { D: 0, Y: 0 },
      diagnosis: { code: 'account_paused' },
    });
    expect((await api.message(first)).repeat).toBeGreaterThan(0);

    smtp.script = () => {};
    await allSent(api);
    expect(smtp.recipients().sort()).toEqual(Array.from({ length: 20 }, (_, index) => `n${index}@example.test`).sort());
    expect(await api.account()).toMatchObject({ paused: false, reason: null, waiting: 0 });
  });

  test('with nothing due, a probe is a login alone', async () => {
    const { api, smtp } = await setUp(engine, { smtp: at('auth', '535 5.7.8 Bad password'), account: login });
    const id = await api.enqueue();
    await expect.poll(async () => (await api.account()).reason).toContain('535');
    await until(async () => (await api.post(`/v1/messages/${id}/cancel`)).status === 200);
    smtp.script = () => {};
    await expect.poll(async () => (await api.account()).paused).toBe(false);
    expect(smtp.count('mail')).toBe(0);
  });

  test.each([
    ['one is denied relaying', 1, '554 5.7.1 Relay access denied'],
    ['one is hung up on', 1, '421 4.7.0 Closing'],
    ['one hangs', 1, STALL],
    ['a hundred are greylisted', 100, '451 Greylisted'],
  ])('good mail goes although, of the messages before it, %s', async (_, count, reply) => {
    const script = (step, { address }) => (step === 'rcpt' && address.endsWith('@bad.test') ? reply : undefined);
    const { api, smtp } = await setUp(engine, { smtp: { script }, config: { retry: {} } });
    const messages = Array.from({ length: count }, (_, n) => ({ to: `n${n}@bad.test` }));
    await api.ok(api.post('/v1/messages/batch', { defaults: { text: 'Body' }, messages }), 202);
    await until(() => smtp.count('rcpt'));
    await api.enqueueMany(20, { refnoGroup: 1 });
    await allSent(api);
    expect((await api.read('/v1/messages?state=D')).items).toEqual([]);
  });

  test('the fallback takes the mail while failures have paused an account, but not during a manual pause', async () => {
    const spare = await owned(startSmtp());
    const accounts = { SPARE: smtpAccount(spare, { from: 'spare@example.test' }) };
    const { api, smtp } = await setUp(engine, {
      smtp: at('connect', '421 Closed'),
      account: { fallback: 'spare' },
      config: { accounts, retry: {} },
    });
    const [first] = await api.enqueueMany(5, { refnoGroup: 1 });
    await allSent(api);
    expect(spare.messages.map(({ from }) => from)).toEqual(Array(5).fill('spare@example.test'));
    expect((await api.message(first)).history.at(-1)).toMatchObject({ event: 'sent', account: 'SPARE' });
    expect(await api.account()).toMatchObject({ paused: true, carriedBy: 'SPARE' });

    expect(await api.ok(api.post('/v1/accounts/SYS/pause'))).toMatchObject({
      paused: true,
      manual: true,
      reason: 'Paused by admin',
    });
    const held = await api.enqueue();
    await api.reaches(await api.enqueue({ account: 'SPARE' }), 'Y');
    expect(await api.message(held)).toMatchObject({ state: 'N', diagnosis: { code: 'account_paused' } });
    smtp.script = () => {};
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await api.reaches(held, 'Y');
    expect(smtp.messages).toHaveLength(1);
  });

  test('a stalled account delays no other', async () => {
    const quick = await owned(startSmtp());
    const { api, smtp } = await setUp(engine, {
      smtp: at('message', STALL),
      config: { accounts: { QUICK: smtpAccount(quick) } },
    });
    await api.enqueueMany(10);
    await expect.poll(() => smtp.count('message')).toBe(3);
    await api.reaches(await api.enqueue({ account: 'QUICK' }), 'Y');
    expect(smtp.messages).toEqual([]);
  });
});
