// Mail that stops while every process is alive: health fails, the heartbeat ends, and the webhook says why.
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { insertRow } from '../support/erp.js';
import { owned, setUp, smtpAccount, startInProcess } from '../support/harness.js';
import { sleep, startHttp } from '../support/net.js';
import { at, refusingGone } from '../support/smtp-server.js';
import { startWebhook } from '../support/watching.js';

const STALLED = 1200;
const SOON = { timeout: 30_000 };

async function watched(engine, options) {
  const [webhook, deadMan] = [await startWebhook(), await owned(startHttp())];
  const alerts = { webhook: webhook.url, heartbeat: deadMan.url, stalledMinutes: STALLED / 60_000 };
  const world = await setUp(engine, { ...options, config: { alerts, ...options?.config } });
  const { api, app } = world;
  async function failsWith(reason) {
    await expect.poll(async () => (await api.get('/health')).status, SOON).toBe(503);
    await expect
      .poll(() => webhook.events('mail_stalled'), SOON)
      .toMatchObject([{ reason: expect.stringMatching(reason) }]);
    const beats = deadMan.requests.length;
    await app.beat(Date.now());
    expect(deadMan.requests).toHaveLength(beats);
    expect(JSON.stringify([await api.health(), webhook.events()])).not.toContain('@');
  }
  async function recovers() {
    await expect.poll(async () => (await api.get('/health')).status, SOON).toBe(200);
    await expect.poll(() => webhook.events('mail_flowing'), SOON).toHaveLength(1);
  }
  async function onlyWarns() {
    await sleep(3 * STALLED);
    expect((await api.health()).status).not.toBe('fail');
    expect(webhook.events('mail_stalled')).toEqual([]);
  }
  return { ...world, failsWith, recovers, onlyWarns };
}

describe.each(ENGINES)('stalled mail on %s', (engine) => {
  test('three domains fail and nothing is delivered, until one success', async () => {
    const { api, smtp, failsWith, recovers } = await watched(engine, {
      smtp: at('message', '550 5.1.8 Bad sender erp@example.test'),
    });
    for (const domain of ['a', 'b', 'c']) await api.enqueue({ to: `n@${domain}.test` });
    await failsWith(/SYS has delivered nothing.*3 messages keep failing.*5.1.8/);
    smtp.script = (step, { to }) => (step === 'message' && to[0].startsWith('n@') ? '550 5.1.8 Bad sender' : undefined);
    await api.enqueue();
    await recovers();
  });

  test('nine messages to one domain are no failure, and the tenth is', async () => {
    const { api, failsWith, onlyWarns } = await watched(engine, { smtp: at('rcpt', '451 Later') });
    await api.enqueueMany(9);
    await onlyWarns();
    await api.enqueue();
    await failsWith(/10 messages keep failing/);
  });

  test('ten refusals in a row, until they are acknowledged', async () => {
    const { api, failsWith, recovers, onlyWarns } = await watched(engine, { smtp: { script: refusingGone } });
    for (let n = 0; n < 9; n++) await api.enqueue({ to: `gone${n}@example.test` });
    await onlyWarns();
    await api.enqueue({ to: 'gone@example.test' });
    await failsWith(/refused 10 messages in a row/);
    await api.ok(api.post('/v1/messages/acknowledge', { filter: { state: 'D' } }));
    await recovers();
  });

  test('a pause by hand, once mail has waited for stuckHours', async () => {
    const { api, failsWith, onlyWarns } = await watched(engine);
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    await api.enqueue();
    await onlyWarns();
    await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { thresholds: { stuckHours: 0.0001 } }));
    await failsWith(/paused by hand/);
  });

  test('mail for an account that the worker lacks waits for one that has it', async () => {
    const { database, smtp, envWith, failsWith, recovers } = await watched(engine);
    const env = envWith({ accounts: { NEW: smtpAccount(smtp) } });
    const { api } = await startInProcess(env, { role: 'api' });
    const ids = [await api.enqueue({ account: 'NEW' }), await insertRow(database, { KONTO_MAIL: 'new' })];
    await failsWith(/NEW .*no worker's configuration has this account/);
    await startInProcess(env);
    for (const id of ids) expect(await api.reaches(id, 'Y')).toMatchObject({ repeat: 1 });
    await recovers();
  });
});

test('one bad message on a quiet night is only a warning, and so is capturing', async () => {
  const accounts = { FILE: { from: 'a@example.test', capture: true } };
  const { api, onlyWarns } = await watched('sqlite', {
    smtp: at('message', '452 4.3.1 No storage'),
    config: { accounts },
  });
  await api.enqueue();
  await onlyWarns();
  expect((await api.health()).checks).toMatchObject({
    queue: { status: 'warn' },
    accounts: { status: 'warn', problems: [expect.stringMatching(/FILE captures/)] },
  });
});

test('a row that cannot be picked up delays no other, and is reported', async () => {
  const { api, database, failsWith, recovers } = await watched('sqlite');
  await database.query(
    `create trigger veto before insert on outbox_message when new.id = 1 begin select raise(abort, 'No'); end`,
  );
  const transaction = await database.begin();
  const [stuck, next] = [await insertRow(transaction), await insertRow(transaction)];
  await transaction.commit();
  await api.reaches(next, 'Y');
  await failsWith(/Row 1 of _send .* not been picked up/);
  await database.query('drop trigger veto');
  await api.reaches(stuck, 'Y');
  await recovers();
});

test('a background pass that keeps throwing', async () => {
  const { database, failsWith } = await watched('sqlite');
  await database.query('alter table outbox_run rename column worker to other');
  await failsWith(/pass "abandoned runs" has been failing/);
});

test('a claim that keeps failing', async () => {
  const { api, database } = await watched('sqlite');
  await database.query(`create trigger veto before update on outbox_message begin select raise(abort, 'No'); end`);
  const id = await api.enqueue();
  await expect.poll(async () => (await api.health()).checks.sender.problems.join(), SOON).toMatch(/sending on SYS/);
  await database.query('drop trigger veto');
  await api.reaches(id, 'Y');
  await expect.poll(async () => (await api.get('/health')).status, SOON).toBe(200);
});
