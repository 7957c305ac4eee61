// version-1.db.gz was written by release 0.1.0, and version-1-answers.json is what its API said about it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { upgradeData } from '../../src/services/erp-table/upgrade.js';
import { migrationScripts, openStore } from '../../src/store/open.js';
import { MESSAGE } from '../support/client.js';
import { createDatabase, ENGINES } from '../support/database.js';
import { countRows, insertRows, readScript, updateRow } from '../support/erp.js';
import { owned, prepare, smtpAccount, startInProcess } from '../support/harness.js';
import { runOutbox } from '../support/process.js';

const fixture = (name) => readFileSync(new URL(name, import.meta.url));
const SHOP = { name: 'shop', key: 'shop-key-0123456789', scopes: ['send'], firma: ['ACME'] };

function literal(value) {
  if (Buffer.isBuffer(value)) return `0x${value.toString('hex')}`;
  return typeof value === 'string' ? `N'${value.replaceAll("'", "''")}'` : String(value);
}

/** Gives a server the same rows under version 1's own script. */
async function copyToServer(database) {
  const file = new Database(join(database.folder, 'outbox.db'));
  await database.query(readScript('mssql/001-outbox.sql'));
  const tables = file
    .prepare(
      `select name from sqlite_schema where type = 'table' and name not like 'sqlite%' and name <> 'outbox_meta'`,
    )
    .pluck()
    .all();
  for (const table of tables) {
    for (const { STAMP: _, ...row } of file.prepare(`select * from ${table}`).all()) {
      const insert = `insert into ${table} (${Object.keys(row).map((name) => `[${name}]`)}) values (${Object.values(row).map(literal)})`;
      const hasIdentity = table === '_send' || table === 'outbox_run';
      await database.query(
        `set dateformat ymd; ${hasIdentity ? `set identity_insert ${table} on; ${insert}; set identity_insert ${table} off` : insert}`,
      );
    }
  }
  file.close();
  // datetime counts in steps of 3 ms.
  for (const table of ['_send', 'outbox_archive'])
    await database.query(
      `update m set kiedy = convert(varchar(23), s.KIEDY, 121) from outbox_message as m join ${table} as s on s.ID_SEND = m.id`,
    );
}

async function released(engine) {
  const database = await owned(createDatabase(engine));
  writeFileSync(join(database.folder, 'outbox.db'), gunzipSync(fixture('version-1.db.gz')));
  if (engine === 'mssql') await copyToServer(database);
  const world = await prepare(engine, { database });
  const accounts = { HAND: smtpAccount(world.smtp), DOWN: smtpAccount(world.smtp) };
  return {
    ...world,
    env: world.envWith({ accounts, keys: [SHOP], timezone: 'UTC', tasks: { one: { sql: 'select 1 as one' } } }),
  };
}

describe.each(ENGINES)('a database of version 1 (%s)', (engine) => {
  test('shows all that it showed, and goes on where it was', async () => {
    const { database, env, smtp } = await released(engine);
    expect(await database.migrate()).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/version 3.\nUpgraded 9 of 9/),
    });
    const { api, app } = await startInProcess(env, { start: false });
    for (const [path, { diagnosis: _, ...answer }] of Object.entries(JSON.parse(fixture('version-1-answers.json')))) {
      // The code page of the copy on a server has lost what version 1 would have kept beside it.
      if (engine === 'mssql' && answer.id === 5) for (const name of ['to', 'subject']) delete answer[name];
      expect(await api.read(path), path).toMatchObject(answer);
    }
    expect((await api.get('/v1/messages/1/raw').buffer()).text).toContain(btoa('Archived invoice'));
    expect((await api.read('/v1/messages?address=Grey@example.test')).items).toMatchObject([{ id: 4 }]);
    expect((await api.read('/v1/monitors')).items[0]).toMatchObject({ thresholds: { stuckHours: 5 } });
    expect([await api.account('HAND'), await api.account('DOWN')]).toMatchObject([
      { manual: true },
      { paused: true, manual: false },
    ]);

    const attachments = [{ filename: 'invoice.txt', content: btoa('Sent invoice') }];
    const sentAgain = { ...MESSAGE, to: 'sent@example.test', refno: 2, idempotencyKey: 'invoice-2', attachments };
    expect(await api.ok(api.as(SHOP.key).post('/v1/messages', sentAgain))).toMatchObject({ id: 2 });
    const messages = ['b1@example.test', 'nonsense', 'b2@example.test'].map((to) => ({ to }));
    const batch = api.post('/v1/messages/batch', {
      defaults: { text: 'Body', account: 'HAND' },
      messages,
      partial: true,
    });
    expect((await batch.set('idempotency-key', 'batch-1')).body.results).toMatchObject([
      { id: 8 },
      { error: { status: 400 } },
      { id: 9 },
    ]);

    await updateRow(database, 2, `ACH = '0', KIEDY = '2030-01-02T03:04:05', EMAIL = 'right@example.test'`);
    await database.query(`update outbox_message set dueAt = 1 where state = 'F'`);
    await api.ok(api.post('/v1/accounts/HAND/resume'));
    await app.work.once(Date.now());
    expect(smtp.recipients().sort().join(' ').replaceAll('@example.test', '')).toBe('b1 b2 down grey paused right');
    const fileOf = async (name) =>
      String((await smtp.parsed(smtp.recipients().indexOf(`${name}@example.test`))).attachments[0].content);
    expect(await Promise.all(['grey', 'paused', 'right'].map(fileOf))).toEqual([
      'Retrying invoice',
      'Waiting invoice',
      'Sent invoice',
    ]);
    const deliveries = (await api.message(2)).history.filter(({ event }) => event === 'sent');
    expect(deliveries.map(({ recipients }) => recipients)).toEqual([['sent@example.test'], ['right@example.test']]);
  });

  test('that was interrupted while it was upgraded is finished by the next start', async () => {
    const { database, env } = await released(engine);
    await insertRows(database, 1500, { ACH: '1' });
    const kiedy = engine === 'mssql' ? 'convert(varchar(23), s.KIEDY, 121)' : 's.KIEDY';
    const columns = Object.keys((await database.query('select * from outbox_message where id = 3'))[0]);
    const values = columns.map(
      (name) => ({ id: 's.ID_SEND', kiedy, state: `'Y'`, ach: `'1'`, recipients: 'null' })[name] ?? `m.[${name}]`,
    );
    await database.query(`insert into outbox_message (${columns.map((name) => `[${name}]`)})
      select ${values} from _send as s cross join outbox_message as m where m.id = 3 and s.ID_SEND > 9`);
    const config = loadConfig(env);
    const store = await owned(openStore(config));
    await store.migrate(migrationScripts(engine));
    const interrupt = () => {
      throw new Error('Interrupted');
    };
    await expect(upgradeData({ config, store }, interrupt)).rejects.toThrow('Interrupted');
    expect(await countRows(database, 'outbox_recipient')).toBeLessThan(1000);

    await Promise.all([startInProcess(env, { start: false }), startInProcess(env, { start: false })]);
    expect(await countRows(database, 'outbox_recipient')).toBe(1510);
    expect(await countRows(database, `outbox_message where marks like '%:%'`)).toBe(1509);
  });
});

test('an embedded database of version 1 that has sent real mail does not start without an account', async () => {
  const { database } = await released('sqlite');
  expect(await runOutbox(['run-once'], database.env)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No mail account'),
  });
});
