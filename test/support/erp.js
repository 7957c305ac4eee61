// What an ERP and its DBA do to the database, from outside the service.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { migrationScripts } from '../../src/store/open.js';
import { createDatabase, ENGINES } from './database.js';
import { truncate } from './erp-rows.js';
import { owned, setUp } from './harness.js';
import { ROOT } from './process.js';

export const NO_SQL_SERVER = !ENGINES.includes('mssql');

export const readScript = (name) => readFileSync(join(ROOT, 'sql', name), 'utf8');

export * from './erp-rows.js';

/** A database with an ERP's `_send` and nothing of the service's. `alter` edits the table's definition. */
export async function erpDatabase(engine, alter = (definition) => definition) {
  const database = await owned(createDatabase(engine));
  const statements = readScript(`${engine}/001-outbox.sql`).match(
    /CREATE (TABLE (IF NOT EXISTS )?|INDEX [^;\n]+ ON )(dbo\.)?_send [^;]+;/g,
  );
  for (const statement of alter(statements.join('\n')).split(';'))
    if (statement.trim()) await database.query(statement);
  return database;
}

/**
 * `setUp` for the tests of one `describe`. Making a database on a server is slow, so they share one, emptied before each.
 * A test that changes the schema needs the plain `setUp`.
 */
export function sharedSetUp(engine) {
  if (engine === 'sqlite') return (options) => setUp(engine, options);
  const scripts = migrationScripts('mssql');
  const tables = scripts.join().match(/(?<=CREATE TABLE )dbo\.outbox_(?!meta|counter)\w+/g);
  const emptying = [
    ...tables.map((table) => `delete from ${table}`),
    `delete from outbox_meta where name not in ('schema', 'owner')`,
  ];
  let database;
  afterAll(() => database?.close());
  return async (options) => {
    if (database) {
      await database.query(emptying.join('; '));
      await truncate(database);
    } else {
      database = await createDatabase(engine);
      for (const batch of scripts.flatMap((script) => script.split(/^GO$/m))) await database.query(batch);
    }
    return setUp(engine, { ...options, database });
  };
}
