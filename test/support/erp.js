// What an ERP and its DBA do to the database, from outside the service.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { migrationScripts } from '../../src/store/open.js';
import { createDatabase, ENGINES } from './database.js';
import { owned, setUp } from './harness.js';
import { ROOT } from './process.js';

export const NO_SQL_SERVER = !ENGINES.includes('mssql');

export const readScript = (name) => readFileSync(join(ROOT, 'sql', name), 'utf8');

function literal(value) {
  if (value === null || typeof value === 'number') return String(value);
  return `'${value.replaceAll("'", "''")}'`;
}

const ROW = { EMAIL: 'a@example.test', SUBJECT: 'Hello', MAIL_CONTENT: 'Body' };

export function insertion(columns) {
  const row = { ...ROW, ...columns };
  const names = Object.keys(row).map((name) => `[${name}]`);
  return `insert into _send (${names.join(', ')}) values (${Object.values(row).map(literal).join(', ')})`;
}

/** Writes a row through a database or an open transaction, and returns its id. */
export async function insertRow(through, columns) {
  await through.query(insertion(columns));
  return (await through.query('select max(ID_SEND) as id from _send'))[0].id;
}

/** Writes rows to n0@example.test, n1@example.test and so on, in one statement. */
export function insertRows({ engine, query }, count, { ACH = '0', from = 0 } = {}) {
  const places = Array.from({ length: String(count - 1).length }, (_, place) => place);
  const digits = Array.from({ length: 10 }, (_, digit) => `select ${digit} as d`).join(' union all ');
  const numbers = `select ${places.map((place) => `d${place}.d * ${10 ** place}`).join(' + ')} as n
    from ${places.map((place) => `(${digits}) as d${place}`).join(' cross join ')}`;
  const address = ["'n'", `cast(n + ${from} as varchar(10))`, "'@example.test'"].join(
    engine === 'mssql' ? ' + ' : ' || ',
  );
  return query(`insert into _send (ACH, EMAIL, SUBJECT, MAIL_CONTENT)
    select '${ACH}', ${address}, 'Hello', 'Body' from (${numbers}) as numbers where n < ${count} order by n`);
}

export const updateRow = (through, id, assignments) =>
  through.query(`update _send set ${assignments} where ID_SEND = ${id}`);

/** ACH and REPEAT, as the ERP's own code polls them. */
export const marksOf = async ({ query }, id) =>
  (await query(`select ACH as ach, [REPEAT] as attempts from _send where ID_SEND = ${id}`))[0];

export const countRows = async ({ query }, rows) => (await query(`select count(*) as total from ${rows}`))[0].total;

/** Empties `_send`, so that its ids start again. */
export async function truncate({ engine, query }) {
  if (engine === 'mssql') return query('truncate table _send');
  await query('delete from _send');
  await query(`delete from sqlite_sequence where name = '_send'`);
}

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
      for (const script of scripts) await database.query(script);
    }
    return setUp(engine, { ...options, database });
  };
}
