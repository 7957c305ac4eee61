import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { insertRow, marksOf, NO_SQL_SERVER, readScript } from '../support/erp.js';
import { migratedDatabase, setUp } from '../support/harness.js';

describe.skipIf(NO_SQL_SERVER)('grants.sql', () => {
  test('is enough to run the service, and gives nothing on the rest of the database', async () => {
    const database = await migratedDatabase('mssql');
    const login = `${database.name}_login`;
    const password = `Aa1_${randomBytes(12).toString('hex')}`;
    await database.onServer(`create login ${login} with password = '${password}'`);
    onTestFinished(async () => {
      await database.query(`drop user ${login}`);
      // A session that is still closing keeps its login, which is no reason to fail.
      await database.onServer(`drop login ${login}`).catch(() => {});
    });
    await database.query(`create user ${login} for login ${login}`);
    await database.query('create table dbo.salaries (amount int)');
    for (const _twice of [1, 2]) await database.query(readScript('mssql/grants.sql'));
    await database.query(`alter role outbox_service add member ${login}`);

    const OUTBOX_DATABASE = `${database.env.OUTBOX_DATABASE};User Id=${login};Password=${password}`;
    const { api, core } = await setUp('mssql', { database, env: { OUTBOX_DATABASE } });
    expect((await core.store.checkSetup()).failures).toEqual([]);
    const attachments = [{ filename: 'a.txt', content: 'YQ==' }];
    await api.reaches(await api.enqueue({ subject: '對帳單', attachments, idempotencyKey: 'once' }), 'Y');
    const direct = await insertRow(database);
    await expect.poll(() => marksOf(database, direct)).toEqual({ ach: '1', attempts: 1 });
    await expect.poll(api.health).toMatchObject({ status: 'pass' });
    await expect(core.store.internal.db.selectFrom('salaries').selectAll().execute()).rejects.toThrow(/permission/i);

    await database.query('revoke update on dbo._send from outbox_service');
    expect((await core.store.checkSetup()).failures).toEqual([expect.stringContaining('lacks UPDATE on dbo._send')]);
  });
});
