import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { countRows, insertRow, insertRows, marksOf, NO_SQL_SERVER, sharedSetUp, updateRow } from '../support/erp.js';
import { latch, prepare, setUp } from '../support/harness.js';
import { sleep, until } from '../support/net.js';
import { ROOT } from '../support/process.js';

const SENT = { ach: '1', attempts: 1 };

// As the ERP's manual gives it.
const CONTROL_QUERY = `SELECT ID_SEND, KIEDY, LEFT(EMAIL, 60) AS ODBIORCA, LEFT(SUBJECT, 60) AS TEMAT, REPEAT AS PROB,
  DATEDIFF(MINUTE, KIEDY, GETDATE()) AS CZEKA_MINUT
FROM dbo._send WHERE ACH <> '1' AND KIEDY < DATEADD(HOUR, -1, GETDATE()) ORDER BY REPEAT DESC, KIEDY`;

async function openTransaction(database) {
  const transaction = await database.begin();
  onTestFinished(() => transaction.rollback().catch(() => {}));
  return transaction;
}

describe.skipIf(NO_SQL_SERVER)('beside the ERP', () => {
  const setUpShared = sharedSetUp('mssql');

  test('a trigger on _send that writes rows and returns its own disturbs no id and no count', async () => {
    const { api, database, smtp } = await setUp('mssql');
    await database.query('create table dbo.audit (n int identity(5000, 1), id int)');
    await database.query(`create trigger dbo.send_audit on dbo._send after insert, update as
      begin insert into dbo.audit (id) select ID_SEND from inserted; select 77 as id, 77 as written end`);
    const ids = await api.enqueueMany(3);
    expect(ids).toEqual([1, 2, 3]);
    for (const id of ids) await expect.poll(() => marksOf(database, id)).toEqual(SENT);
    expect(await countRows(database, 'outbox_message where owed = 1')).toBe(0);
    expect(await countRows(database, 'dbo.audit')).toBe(6);
    expect(smtp.messages).toHaveLength(3);
  });

  test('a trigger that fails for one row repeats no mail and holds up no other row', async () => {
    const { api, database, smtp } = await setUp('mssql');
    await database.query(`create trigger dbo.send_veto on dbo._send after update as
      begin if exists (select 1 from inserted where ID_SEND = 1) throw 50001, 'The period is closed', 1; end`);
    const [vetoed, ...others] = await api.enqueueMany(3);
    for (const id of others) await expect.poll(() => marksOf(database, id)).toEqual(SENT);
    expect(await api.reaches(vetoed, 'Y')).toMatchObject({ ach: '0' });

    await database.query('drop trigger dbo.send_veto');
    await expect.poll(() => marksOf(database, vetoed)).toEqual(SENT);
    expect(smtp.messages).toHaveLength(3);
  });

  test('an INSTEAD OF trigger is warned of', async () => {
    const { core, database } = await setUp('mssql', { start: false });
    await database.query('create trigger dbo.send_swap on dbo._send instead of insert as select 1');
    expect((await core.store.checkSetup()).warnings).toContainEqual(
      expect.stringMatching(/^send_swap is an INSTEAD OF/),
    );
  });

  test("the manual's statements run: they send two rows, and cancel a dead one for going back", async () => {
    const { app, database, smtp } = await setUpShared({ start: false });
    const manual = readFileSync(join(ROOT, 'docs/sql-server.md'), 'utf8');
    const dead = await insertRow(database, { EMAIL: 'nonsense' });
    await app.work.once(Date.now());
    for (const [, statement] of manual.matchAll(/```sql\n(.+?)```/gs))
      await database.query(`declare @pdf varbinary(max) = 0x25504446; ${statement}`);
    await app.work.once(Date.now());
    expect(smtp.recipients().sort()).toEqual(['ewa@example.com', 'jan@example.com']);
    expect(smtp.messages.map(({ raw }) => String(raw)).join()).toContain('1042.pdf');
    expect(await marksOf(database, dead)).toMatchObject({ ach: 'X' });
  });

  test('a long transaction on one row stalls neither other mail nor health', async () => {
    const held = latch();
    const { api, database, smtp } = await setUpShared({
      smtp: { script: (step, { to }) => (step === 'message' && to[0] === 'locked@example.test' ? held : undefined) },
    });
    const id = await api.enqueue({ to: 'locked@example.test' });
    await until(() => smtp.count('message'));
    const transaction = await openTransaction(database);
    await updateRow(transaction, id, `MPK = 'edited'`);
    held.open();

    for (const other of await api.enqueueMany(5)) await api.reaches(other, 'Y');
    await expect.poll(api.health).toMatchObject({ status: 'pass' });
    await expect
      .poll(() => countRows(database, `outbox_message where id = ${id} and state = 'Y' and owed = 1`))
      .toBe(1);

    await transaction.commit();
    await expect.poll(() => marksOf(database, id)).toEqual(SENT);
    expect(smtp.messages).toHaveLength(6);
  });

  test('a row whose transaction commits after later rows were sent is sent then', async () => {
    const { api, database, smtp } = await setUpShared();
    const transaction = await openTransaction(database);
    const late = await insertRow(transaction, { EMAIL: 'late@example.test' });
    await api.reaches(await api.enqueue(), 'Y');
    expect(smtp.recipients()).toEqual(['a@example.test']);
    await transaction.commit();
    await expect.poll(() => marksOf(database, late)).toEqual(SENT);
  });

  test('a DELETE that is rolled back cancels nothing', async () => {
    const { api, app, database } = await setUpShared({ start: false });
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const id = await api.enqueue();
    const transaction = await openTransaction(database);
    await transaction.query('delete from _send where ID_SEND = 1');
    await app.work.once(Date.now());
    await transaction.rollback();
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    expect((await api.reaches(id, 'Y')).history).toMatchObject([{ event: 'sent' }]);
  });

  test('a batch that loses a deadlock with the ERP is sent again', async () => {
    const { core, database } = await setUpShared({ start: false });
    await insertRows(database, 2, { ACH: '1' });
    const erp = await openTransaction(database);
    const bumpByErp = (id) => updateRow(erp, id, '[REPEAT] = [REPEAT] + 1');
    await bumpByErp(2);
    const ours = core.store.change((batch) => {
      for (const id of [1, 2])
        batch.write((db) => db.updateTable('_send').set({ REPEAT: sql`[REPEAT] + 1` }).where('ID_SEND', '=', id));
    });
    await sleep(150);
    await bumpByErp(1);
    await erp.commit();
    await ours;
    expect(await countRows(database, '_send where [REPEAT] = 2')).toBe(2);
  });

  test("KIEDY is the database's local time, whatever zone the process is in", async () => {
    const { database, spawn } = await prepare('mssql');
    const { api } = await spawn('all', { TZ: 'Pacific/Kiritimati' });
    const ids = [await api.enqueue(), await insertRow(database)];
    expect(await countRows(database, '_send where abs(datediff(minute, KIEDY, getdate())) < 5')).toBe(2);
    for (const id of ids)
      expect(Math.abs(Date.parse((await api.reaches(id, 'Y')).createdAt) - Date.now())).toBeLessThan(300_000);

    const at = (minutes) => new Date(Date.now() + minutes * 60_000).toISOString();
    expect((await api.read(`/v1/messages?since=${at(-5)}&until=${at(5)}`)).items).toHaveLength(2);
    expect((await api.read(`/v1/messages?since=${at(5)}`)).items).toEqual([]);
    expect((await api.read('/v1/messages?since=0001-01-02&until=9999-12-31T23:59:59-12:00')).items).toHaveLength(2);
  });

  test("the ERP's control query finds what is stuck, and only that", async () => {
    const { app, database } = await setUpShared({ start: false });
    await insertRow(database);
    const stuck = await insertRow(database, { EMAIL: 'nonsense' });
    await database.query('update _send set KIEDY = dateadd(hour, -2, getdate())');
    await app.work.once(Date.now());
    const rows = await database.query(CONTROL_QUERY);
    expect(rows.map(Object.values)).toEqual([
      [stuck, expect.any(Date), 'nonsense', 'Hello', 1, expect.closeTo(120, -1)],
    ]);
  });

  test('the largest batch and a bulk requeue of 3,000 stay within 2,100 parameters', { timeout: 300_000 }, async () => {
    const { api, database } = await setUpShared({ role: 'api', start: false });
    const messages = Array.from({ length: 1000 }, (_, n) => ({ to: `n${n}@example.test`, idempotencyKey: `key-${n}` }));
    const defaults = { subject: 'Zażółć 對帳單', html: '<p>Hello</p>', text: 'Hello' };
    const { results } = await api.ok(api.post('/v1/messages/batch', { defaults, messages }), 202);
    expect(results.map(({ id }) => id)).toEqual(messages.map((_, n) => n + 1));
    expect(await api.message(1000)).toMatchObject({ to: 'n999@example.test', subject: defaults.subject });

    await insertRows(database, 3000, { ACH: 'H' });
    expect(await api.ok(api.post('/v1/messages/requeue', { filter: { state: 'H' } }))).toEqual({ count: 3000 });
    expect(await countRows(database, `_send where ACH = '0'`)).toBe(4000);
  });
});
