// Each test breaks one thing under a real process with its own timers, and waits for the signal no longer than promised.
import { describe, test } from 'vitest';
import { SECOND } from '../../src/time.js';
import { clientOf } from '../support/client.js';
import { createDatabase } from '../support/database.js';
import { smtpAccount } from '../support/harness.js';
import { sleep, startHttp, until } from '../support/net.js';
import { spawnOutbox, writeConfig } from '../support/process.js';
import { startSmtp } from '../support/smtp-server.js';
import { webhookOver } from '../support/watching.js';

const A_MINUTE = 60 * SECOND;
const EVERY_SECOND = '* * * * * *';

/** Concurrent tests must clean up through their own context, which the shared harness does not know. */
async function startWatched({ onTestFinished }, { role = 'all', tasks } = {}) {
  const owned = async (opening) => {
    const thing = await opening;
    onTestFinished(() => thing.close());
    return thing;
  };
  const database = await owned(createDatabase('sqlite'));
  const smtp = await owned(startSmtp());
  const webhook = webhookOver(await owned(startHttp()));
  const deadMan = await owned(startHttp());
  const config = {
    accounts: { SYS: smtpAccount(smtp, { smtp: { user: 'erp', password: 'secret' } }) },
    alerts: { webhook: webhook.url, heartbeat: deadMan.url, heartbeatSeconds: 0.5 },
    retry: { baseSeconds: 1, capSeconds: 1 },
    tasks,
  };
  const env = { ...database.env, OUTBOX_CONFIG: writeConfig(database.folder, config) };
  const spawn = (as) => owned(spawnOutbox(env, as));
  const service = await spawn(role);
  const api = clientOf(service.url);
  return {
    ...{ database, smtp, webhook, deadMan, service, api, spawn },
    told: (event, within = A_MINUTE) => until(() => webhook.events(event)[0], within),
    checkIs: (name, status, within) => until(async () => (await api.health()).checks[name].status === status, within),
    watch: (code, thresholds) =>
      api.ok(
        api.put(`/v1/monitors/${code}`, {
          enabled: true,
          recipients: 'it@example.test',
          cron: EVERY_SECOND,
          thresholds,
        }),
      ),
    mailed: () => until(() => smtp.messages.length && smtp.parsed()),
    /** How many heartbeats come in the time of four, once one on its way has arrived. */
    async furtherBeats() {
      await sleep(SECOND);
      const before = deadMan.requests.length;
      await sleep(2 * SECOND);
      return deadMan.requests.length - before;
    },
  };
}

describe.concurrent('a silent failure is told', { timeout: 150 * SECOND }, () => {
  test('workers stopped: health fails within 35 s, the heartbeat ends, and a message says why', async (context) => {
    const { api, deadMan, spawn, checkIs, furtherBeats } = await startWatched(context, { role: 'api' });
    const worker = await spawn('worker');
    await checkIs('sender', 'pass');
    await until(() => deadMan.requests.length);
    await worker.stop('SIGKILL');

    await checkIs('sender', 'fail', 35 * SECOND);
    context.expect(await furtherBeats()).toBe(0);
    context.expect((await api.message(await api.enqueue())).diagnosis.code).toBe('no_sender');
  });

  test('the database takes no writes: the webhook and health say so within 35 s, and the heartbeat ends', async (context) => {
    const { database, told, checkIs, furtherBeats } = await startWatched(context);
    const lock = await database.begin();
    await Promise.all([told('database_away', 35 * SECOND), checkIs('database', 'fail', 35 * SECOND)]);
    context.expect(await furtherBeats()).toBe(0);

    await lock.rollback();
    await told('database_back');
    await checkIs('database', 'pass');
  });

  test('a dead letter: the webhook within a minute, with no rule enabled', async (context) => {
    const { api, smtp, told, checkIs } = await startWatched(context);
    smtp.script = (step) => (step === 'rcpt' ? '550 5.1.1 No such user' : undefined);
    await api.enqueue();
    context.expect(await told('dead_letters')).toMatchObject({ count: 1 });
    await checkIs('queue', 'warn', 15 * SECOND);
  });

  test('a wrong password: the webhook at the first attempt, and again when it is corrected', async (context) => {
    const { api, smtp, told, checkIs } = await startWatched(context);
    smtp.script = (step) => (step === 'auth' ? '535 5.7.8 Wrong password for erp@example.test' : undefined);
    const id = await api.enqueue();
    const { text } = await told('account_paused', 15 * SECOND);
    context.expect(text).toMatch(/account SYS is paused.*535 5.7.8 Wrong password for \[address\]/);
    await checkIs('accounts', 'warn', 15 * SECOND);

    smtp.script = () => {};
    await told('account_recovered', 15 * SECOND);
    await api.reaches(id, 'Y');
  });

  test("a task that fails: SKD_HEALTH at the rule's next time", async (context) => {
    const { api, watch, told, mailed } = await startWatched(context, {
      tasks: { broken: { sql: 'select * from gone' } },
    });
    await watch('SKD_HEALTH');
    await api.ok(api.put('/v1/schedules/overdue', { cron: '0 0 1 1 *', task: 'broken' }));
    await api.ok(api.post('/v1/schedules/overdue/run'), 202);
    context
      .expect(await told('notice', 15 * SECOND))
      .toMatchObject({ rule: 'SKD_HEALTH', counts: { failed: 1, hung: 0 } });
    context.expect((await mailed()).text).toContain('Failed | overdue');
  });

  test('a job that hangs: SKD_HEALTH once hungMinutes have passed', async (context) => {
    const { api, watch, told, mailed } = await startWatched(context);
    await watch('SKD_HEALTH', { hungMinutes: 0.05 });
    const { startedAt } = await api.ok(api.post('/v1/runs', { method: 'import' }), 201);
    const { at, counts } = await told('notice', 18 * SECOND);
    context.expect(counts).toEqual({ failed: 0, hung: 1 });
    context.expect(Date.parse(at) - Date.parse(startedAt)).toBeGreaterThan(3 * SECOND);
    context.expect((await mailed()).text).toContain('Hung | import');
  });

  test('an outside job that never ran: SKD_MISSED once its grace has passed', async (context) => {
    const { api, watch, told, mailed } = await startWatched(context);
    await watch('SKD_MISSED');
    const { nextRunAt } = await api.ok(api.put('/v1/schedules/backup', { cron: EVERY_SECOND, graceMinutes: 0.05 }));
    const { at, rule } = await told('notice', 19 * SECOND);
    context.expect(rule).toBe('SKD_MISSED');
    context.expect(Date.parse(at) - Date.parse(nextRunAt)).toBeGreaterThan(3 * SECOND);
    context.expect((await mailed()).text).toContain('Missed | backup');
  });

  test('the whole service stopped: the heartbeat ends with it', async (context) => {
    const { service, deadMan, furtherBeats } = await startWatched(context);
    await until(() => deadMan.requests.length >= 3);
    await service.stop('SIGKILL');
    context.expect(await furtherBeats()).toBe(0);
  });
});
