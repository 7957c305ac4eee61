import { describe, expect, test } from 'vitest';
import { createDatabase, ENGINES } from '../support/database.js';
import { countRows, erpDatabase, insertRow, marksOf, NO_SQL_SERVER, readScript } from '../support/erp.js';
import { migratedDatabase, owned, prepare, setUp } from '../support/harness.js';
import { freePort } from '../support/net.js';
import { runOutbox } from '../support/process.js';

const OWN_TABLES = `INFORMATION_SCHEMA.TABLES where TABLE_NAME like 'outbox%'`;

describe.each(ENGINES)('taking over a _send (%s)', (engine) => {
  test('reports first, sends nothing, then holds what waits until it is requeued', async () => {
    const database = await erpDatabase(engine);
    const sent = await insertRow(database, { ACH: '1', REPEAT: 1, KIEDY: '2018-01-01T00:00:00' });
    await insertRow(database, { ACH: '1', KONTO_MAIL: 'OLD', SEND_AS_USER: 1, LOGIN: 'jan' });
    await insertRow(database, { ACH: 'X', MAIL_CONTENT: '', REFNO_TEMPLATE: 31 });
    const waiting = await insertRow(database, { EMAIL: 'old@example.test', KIEDY: '2019-05-06T07:08:09' });

    const report = await database.migrate();
    expect(report.code).toBe(1);
    for (const line of [
      /0 +1 +waiting\s+1 +2 +sent\s+X +1 +cancelled/,
      /oldest waiting row was written at 2019-05-06.07:08:09/,
      /configuration lacks\s+OLD/,
      /not stored\s+31/,
      /outbox_user\s+jan/,
      /old sender must be stopped/,
    ])
      expect(report.stdout).toMatch(line);

    const { api, smtp } = await setUp(engine, { database });
    const accepted = await api.enqueue();
    await expect.poll(api.health).toMatchObject({ checks: { sender: { status: 'fail', locked: true } } });
    expect(await database.migrate('--moved')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--take-over'),
    });
    expect(await database.migrate('--take-over')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('2 rows held'),
    });

    await api.reaches(await api.enqueue({ to: 'new@example.test' }), 'Y');
    expect(smtp.recipients()).toEqual(['new@example.test']);
    for (const id of [waiting, accepted]) expect(await api.message(id)).toMatchObject({ state: 'H', ach: '0' });
    expect(await api.message(sent)).toMatchObject({ state: 'Y', sentAt: null });
    expect(await countRows(database, 'outbox_message')).toBe(3);

    await api.ok(api.post(`/v1/messages/${waiting}/requeue`));
    await expect.poll(() => marksOf(database, waiting)).toEqual({ ach: '1', attempts: 1 });
  });

  test('is refused if a column is missing', async () => {
    const database = await erpDatabase(engine, (table) => table.replace(/\n +ROLASYS .*/, ''));
    expect(await database.migrate('--take-over')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('ROLASYS'),
    });
    await expect(database.query('select * from outbox_meta')).rejects.toThrow();
  });
});

describe('migrate --print', () => {
  test('gives the scripts although the server cannot be reached', async () => {
    const OUTBOX_DATABASE = `Server=127.0.0.1,${await freePort()};Database=erp;User Id=a;Password=b`;
    const { code, stdout } = await runOutbox(['migrate', '--print'], { OUTBOX_DATABASE });
    expect(code).toBe(0);
    expect(stdout).toContain(`${readScript('mssql/001-outbox.sql')}GO\n`);
  });
});

describe.skipIf(NO_SQL_SERVER)('migrating SQL Server', () => {
  test('is never done by the service, and two at once do no harm', async () => {
    const database = await owned(createDatabase('mssql'));
    const { another } = await prepare('mssql', { database });
    await expect(another()).rejects.toThrow(/outbox migrate/);

    const runs = await Promise.all([database.migrate(), database.migrate()]);
    expect(runs.map(({ code, stdout }) => [code, stdout.trim()]).sort()).toEqual([
      [0, 'Migrated to schema version 3.'],
      [0, 'The schema is up to date.'],
    ]);
    expect(await countRows(database, `INFORMATION_SCHEMA.COLUMNS where TABLE_NAME = '_send'`)).toBe(23);
    expect(await countRows(database, `sys.indexes where object_id = object_id('dbo._send') and index_id > 0`)).toBe(10);
    const { api } = await another();
    await api.reaches(await api.enqueue(), 'Y');
  });

  test('by hand, from --print, leaves an existing _send locked and unaltered', async () => {
    const database = await erpDatabase('mssql', (table) =>
      table.replace('varchar(5000)', 'varchar(4000)').replace(/CREATE INDEX PRX.*/, ''),
    );
    await insertRow(database);
    const { stdout } = await database.migrate('--print');
    expect(await countRows(database, OWN_TABLES)).toBe(0);
    for (const batch of stdout.split(/^GO$/m)) if (batch.trim()) await database.query(batch);

    const { env, smtp } = await prepare('mssql', { database });
    expect(await runOutbox(['run-once'], env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--take-over'),
    });
    expect(smtp.steps).toEqual([]);
    expect((await database.migrate('--print')).stdout).toContain('up to date');
    expect(await database.migrate()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/EMAIL is varchar\(4000\), not varchar\(5000\)\s+Warning: no index on\s+PRX\n\n/),
    });
  });

  test('by hand changes nothing if the script fails part-way', async () => {
    const database = await erpDatabase('mssql', (table) => table.replace(/\n +FIRMA .*/, ''));
    await expect(database.query(readScript('mssql/001-outbox.sql'))).rejects.toThrow();
    expect(await countRows(database, OWN_TABLES)).toBe(0);
  });

  test('says why the database refused it, and changes nothing', async () => {
    const database = await owned(createDatabase('mssql'));
    await database.query('create table dbo.outbox_user (other int)');
    const { code, stderr } = await database.migrate();
    expect([code, stderr.trim()]).toEqual([2, expect.stringMatching(/^.*refused the migration.*outbox_user.*$/)]);
    expect(await countRows(database, OWN_TABLES)).toBe(1);
  });

  test('a _send with a collation of its own, and NULL in ACH, works', async () => {
    const database = await erpDatabase('mssql', (table) =>
      table.replace(
        /(ACH +varchar\(1\)) +NOT NULL|(KONTO_MAIL +varchar\(5\)) +NULL/g,
        '$1$2 COLLATE Latin1_General_CS_AS NULL',
      ),
    );
    const held = [await insertRow(database, { ACH: 'h' }), await insertRow(database, { ACH: null })];
    expect(await database.migrate('--take-over')).toMatchObject({ code: 0, stderr: '' });
    const { api } = await setUp('mssql', { database });
    expect(await database.query('select state from outbox_mailqueue')).toEqual([{ state: 'H' }, { state: 'H' }]);
    for (const id of held) await api.ok(api.post(`/v1/messages/${id}/requeue`));
    for (const id of [...held, await insertRow(database, { KONTO_MAIL: 'sys' })])
      await expect.poll(() => marksOf(database, id)).toEqual({ ach: '1', attempts: 1 });
  });
});

describe.skipIf(NO_SQL_SERVER)('a restored copy', () => {
  /** A database whose records were made under another name, with a message waiting and a schedule due. */
  async function restoredCopy() {
    const database = await migratedDatabase('mssql');
    await database.query(`update outbox_meta set value = 'erp on PRODUCTION' where name = 'owner'`);
    const world = await setUp('mssql', { database, config: { tasks: { tick: { sql: 'select 1 as one' } } } });
    await world.api.put('/v1/schedules/tick', { cron: '* * * * * *', task: 'tick' });
    return { ...world, id: await world.api.enqueue() };
  }

  test('accepts mail but sends and runs nothing, until --moved says that it is the same system', async () => {
    const { api, database, smtp, id } = await restoredCopy();
    const problems = [expect.stringMatching(/restored copy.*--take-over.*--moved/)];
    await expect.poll(api.health).toMatchObject({ status: 'fail', checks: { sender: { problems } } });
    expect((await database.migrate()).code).toBe(1);
    expect([smtp.steps, await countRows(database, 'outbox_run')]).toEqual([[], 0]);

    expect((await database.migrate('--moved')).code).toBe(0);
    await api.reaches(id, 'Y');
    await expect.poll(() => countRows(database, 'outbox_run')).toBeGreaterThan(0);
  });

  test('has its mail held and its schedules disabled by --take-over', async () => {
    const { api, database, smtp, id } = await restoredCopy();
    expect((await database.migrate('--take-over')).stdout).toContain('1 row held, 1 schedule disabled');
    await api.reaches(await api.enqueue({ to: 'new@example.test' }), 'Y');
    expect(smtp.recipients()).toEqual(['new@example.test']);
    expect((await api.message(id)).state).toBe('H');
    expect(await countRows(database, 'outbox_run')).toBe(0);
  });
});
