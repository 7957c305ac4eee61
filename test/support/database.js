import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { runOutbox } from './process.js';

const SERVER = process.env.OUTBOX_TEST_MSSQL;

/** The engines that can be tested here. */
export const ENGINES = SERVER ? ['sqlite', 'mssql'] : ['sqlite'];

function sqlite(folder) {
  const open = () => new Database(join(folder, 'outbox.db'), { timeout: 20_000 });
  const run = (database, text) => {
    const statement = database.prepare(text);
    return statement.reader ? statement.all() : statement.run() && [];
  };
  return {
    env: {},
    async query(text) {
      const database = open();
      try {
        return run(database, text);
      } finally {
        database.close();
      }
    },
    async begin() {
      const database = open().exec('begin immediate');
      const end = (how) => async () => database.exec(how).close();
      return { query: async (text) => run(database, text), commit: end('commit'), rollback: end('rollback') };
    },
    drop: async () => {},
  };
}

async function sqlServer() {
  const { default: mssql } = await import('mssql');
  const connect = (text) =>
    new mssql.ConnectionPool({ ...mssql.ConnectionPool.parseConnectionString(text), requestTimeout: 300_000 })
      .on('error', () => {})
      .connect();
  const name = `outbox_test_${randomBytes(5).toString('hex')}`;
  const onServer = async (text) => {
    const master = await connect(SERVER);
    await master.batch(text).finally(() => master.close());
  };
  await onServer(`create database ${name}`);
  const connectionString = `${SERVER.replace(/;\s*$/, '')};Database=${name}`;
  const pool = await connect(connectionString);
  return {
    name,
    onServer,
    env: { OUTBOX_DATABASE: connectionString },
    query: async (text) => (await pool.batch(text)).recordset ?? [],
    async begin() {
      const transaction = await pool.transaction().begin();
      return {
        query: async (text) => (await transaction.request().batch(text)).recordset ?? [],
        commit: () => transaction.commit(),
        rollback: () => transaction.rollback(),
      };
    },
    async drop() {
      await pool.close();
      // A killed process's session may linger, and a database left behind is no reason to fail a test.
      await onServer(`drop database ${name}`).catch(() => {});
    },
  };
}

/** An empty database and data folder. `query` and `begin` reach it as the ERP would, from outside the service. */
export async function createDatabase(engine) {
  const folder = mkdtempSync(join(tmpdir(), 'outbox-test-'));
  const { drop, env, ...database } = engine === 'mssql' ? await sqlServer() : sqlite(folder);
  const fullEnv = { ...env, OUTBOX_DATA_DIR: folder };
  return {
    ...database,
    engine,
    folder,
    env: fullEnv,
    migrate: (...flags) => runOutbox(['migrate', ...flags], fullEnv),
    async close() {
      await drop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
