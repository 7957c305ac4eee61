// What the ERP's database sees of the service, and what a frozen process or a failover does to it.
import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MESSAGE } from '../support/client.js';
import { countRows, insertRow, NO_SQL_SERVER, updateRow } from '../support/erp.js';
import { migratedDatabase, owned, prepare, setUp, smtpAccount } from '../support/harness.js';
import { sleep, until } from '../support/net.js';
import { startTdsRelay } from '../support/tds-relay.js';
import { runOnce } from '../support/watching.js';

describe.skipIf(NO_SQL_SERVER)('as a neighbour on SQL Server', { timeout: 240_000 }, () => {
  test('one message takes at most eight requests, each of which commits by itself', async () => {
    const database = await migratedDatabase('mssql');
    const relay = await owned(startTdsRelay(database.env.OUTBOX_DATABASE));
    const { api } = await setUp('mssql', { database, start: false, env: { OUTBOX_DATABASE: relay.connectionString } });
    const send = async (count) => {
      await api.enqueue({ subject: 'Zażółć' });
      await until(async () => (await countRows(database, `_send where ACH = '1'`)) === count);
      await sleep(300);
    };
    await send(1);
    relay.requests.length = 0;
    await send(2);
    // The report of being alive goes on with or without mail.
    const requests = relay.requests.filter(
      (text) => /outbox_|_send|^transaction/.test(text) && !text.includes('outbox_worker'),
    );
    expect(requests.length).toBeLessThanOrEqual(8);
    expect(requests).not.toContain('transaction');
  });

  test('many recipients, many files and many callers with invoices need no open transaction either', async () => {
    const database = await migratedDatabase('mssql');
    const relay = await owned(startTdsRelay(database.env.OUTBOX_DATABASE));
    const env = { OUTBOX_DATABASE: relay.connectionString };
    const { api } = await setUp('mssql', { database, role: 'api', start: false, env });
    const some = (count, make) => Array.from({ length: count }, (_, n) => make(n));
    const files = (count) => some(count, (n) => ({ filename: `${n}.pdf`, content: btoa(crypto.randomUUID()) }));
    relay.requests.length = 0;
    await api.enqueue({ to: some(101, (n) => `n${n}@example.test`) });
    await api.enqueue({ attachments: files(51) });
    await Promise.all(some(20, () => api.enqueue({ html: '<p>Invoice</p>', attachments: files(2) })));
    expect(await countRows(database, 'outbox_blob')).toBe(91);
    expect(relay.requests).not.toContain('transaction');
  });

  test('a worker that is frozen while busy blocks neither another instance nor the ERP', async () => {
    const { database, smtp, spawn, envWith } = await prepare('mssql', { account: { connections: 20 } });
    const env = envWith({ accounts: { OTHER: smtpAccount(smtp) } });
    const [{ api }, worker] = [await spawn('api', env), await spawn('worker', env)];
    await api.enqueueMany(1000);
    for (let stops = 0; stops < 15; stops++) {
      const id = await api.enqueue({ account: 'OTHER', sendAt: '2099-01-01T00:00:00Z' });
      const sent = smtp.messages.length;
      await until(() => smtp.messages.length > sent);
      await sleep(stops * 3);
      worker.child.kill('SIGSTOP');
      await api.ok(api.post(`/v1/messages/${id}/cancel`));
      await database.query(`set lock_timeout 5000; update _send set MPK = 'seen' where ACH = '0'`);
      worker.child.kill('SIGCONT');
    }
  });

  test('after a failover that leaves its connections read-only, it makes new ones', async ({ skip }) => {
    const { api, core, database } = await setUp('mssql', { role: 'api', start: false });
    const [{ version }] = await database.query('select @@version as version');
    // Only Babelfish can make single sessions read-only, as they are on a server that has become a secondary.
    if (!/babelfish/i.test(version)) skip();
    const readOnly = sql`select set_config('default_transaction_read_only', 'on', false)`;
    await Promise.all(Array.from({ length: 10 }, () => readOnly.execute(core.store.internal.db)));
    const post = async () => (await api.post('/v1/messages', MESSAGE)).status;
    expect([await post(), await post()]).toEqual([503, 202]);
  });

  test('the archive leaves a row that the ERP sets back to waiting at that moment', async () => {
    const world = await setUp('mssql', { role: 'api', start: false });
    const { database } = world;
    const old = { ACH: '1', KIEDY: '2020-01-02T03:04:05' };
    const [again] = [await insertRow(database, old), await insertRow(database, { ...old, ACH: 'x' })];
    const erp = await database.begin();
    onTestFinished(() => erp.rollback().catch(() => {}));
    await updateRow(erp, again, `ACH = '0'`);
    const archiving = runOnce(world, 'archive', { task: 'archive', params: { olderThanDays: 1 } });
    await sleep(700);
    await erp.commit();
    expect((await archiving).status).toBe('OK');
    expect(await database.query('select ID_SEND as id from _send')).toEqual([{ id: again }]);
    expect(await countRows(database, 'outbox_archive')).toBe(1);
  });

  test('a task may return FOR JSON', async () => {
    const world = await setUp('mssql', { config: { tasks: { json: { sql: 'select 1 as one for json path' } } } });
    expect(
      await runOnce(world, 'json', { task: 'json', mail: { to: 'a@example.test', subject: 'JSON' } }),
    ).toMatchObject({ status: 'OK' });
  });
});
