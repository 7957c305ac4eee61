// Needs no server: the store runs over a recorder, and what it would have sent goes to Microsoft's ScriptDom.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Batch } from '../../src/store/batch.js';
import * as catalog from '../../src/store/mssql/catalog.js';
import { settings } from '../../src/store/mssql/channel.js';
import { commitSteps } from '../../src/store/mssql/commit.js';
import { sessionOver } from '../../src/store/mssql/session.js';
import { lockMigrations } from '../../src/store/mssql/store.js';
import { procedureCall } from '../../src/store/mssql/task.js';
import { readScript } from '../support/erp.js';
import { ROOT } from '../support/process.js';
import { findProgram } from '../support/programs.js';
import { BATCHES, CALLS, NOT_QUERIES } from './statements.js';

const functionsOf = (module) => Object.entries(module).filter(([, value]) => typeof value === 'function');
const storeFunctions = Object.fromEntries(
  Object.values(import.meta.glob('../../src/store/*.ts', { eager: true })).flatMap(functionsOf),
);
const scripts = readdirSync(join(ROOT, 'sql/mssql')).map((name) => readScript(`mssql/${name}`));

// Answers that lead each function on to its later statements.
const ROW = {
  ID_SEND: 90_000,
  id: 1,
  last: 1,
  lowest: 1,
  highest: 90_000,
  hash: 'a',
  standing: '{}',
  granted: 0,
  value: 1,
  feedPosition: 1,
  detail: 'a',
  recipients: '[]',
  happenedAt: 1,
};
const ANSWERS = [[], [ROW]];

/** Every statement that a function emits under any of the answers, with the names of its parameters. */
async function record(work) {
  const statements = [];
  const failures = [];
  for (const rows of ANSWERS) {
    const run = async (text, bind) => {
      const bound = [];
      bind?.({ input: (name) => bound.push(name) });
      statements.push({ text: settings(1000) + text, bound });
      return { recordsets: [Object.assign(structuredClone(rows), { columns: {} })] };
    };
    // It serves as a session, a batch or a store.
    const batch = Object.assign(new Batch(sessionOver(run)), { engine: 'mssql', internal: sessionOver(run) });
    await work(batch, run)
      .then(() => commitSteps({ run, inTransaction: (inside) => inside(run) }, batch.steps))
      .catch((error) => failures.push(error));
  }
  // Some answers make no sense to some functions, but each must get to its end on one of them.
  if (failures.length === ANSWERS.length) throw failures.at(-1);
  return statements;
}

const emitted = new Map();
const all = () => [...emitted.values()].flat();
const texts = () => [...new Set(all().map(({ text }) => text))];

beforeAll(async () => {
  const note = async (name, work) => emitted.set(name, [...(emitted.get(name) ?? []), ...(await record(work))]);
  for (const [name, calls] of Object.entries(CALLS))
    for (const given of calls) await note(name, async (tx) => storeFunctions[name]?.(tx, ...given));
  for (const fill of BATCHES) await note('batches', async (batch) => fill(batch));
  await note('lockMigrations', (_, run) => lockMigrations(run));

  for (const [name, read] of functionsOf(catalog)) await note(name, (_, run) => read(run, 'Polish_CI_AS', 'ż'));
});

describe('the statements of the SQL Server store', () => {
  test('are all in this suite: a new store function needs a line in statements.js', () => {
    const silent = Object.keys(storeFunctions).filter((name) => !emitted.get(name)?.length);
    expect(silent.sort()).toEqual([...NOT_QUERIES].sort());
    expect(Object.keys(CALLS).filter((name) => !storeFunctions[name])).toEqual([]);
  });

  test('bind each parameter that they use, and no more than SQL Server takes', () => {
    for (const { text, bound } of all()) {
      const used = new Set(text.match(/(?<=@)(p\d+|text)\b/g));
      expect([...used].sort()).toEqual(bound.sort());
      expect(bound.length).toBeLessThanOrEqual(2098);
    }
  });

  test('spell each name as the schema does, which a case-sensitive collation demands', () => {
    const declared = new Set(scripts.join('\n').replace(/--.*/g, '').match(/\w+/g));
    const known = new Set(
      [...declared].filter((name) => /[a-z_]/.test(name) || name.length > 2).map((name) => name.toLowerCase()),
    );
    for (const text of texts()) {
      const aliases = new Set(text.match(/(?<= as \[?)\w+/g));
      const misspelt = (text.match(/(?<=\[|\b[sm]\.)\w+/g) ?? []).filter(
        (name) => known.has(name.toLowerCase()) && !declared.has(name) && !aliases.has(name),
      );
      expect(misspelt, text).toEqual([]);
    }
  });

  test('need exactly the rights that grants.sql gives', () => {
    const granted = [
      ...readScript('mssql/grants.sql').matchAll(/^GRANT (.+) ON dbo\.(\w+) TO outbox_service/gm),
    ].flatMap(([, rights, table]) => rights.split(', ').map((right) => `${right} ${table}`));
    const TABLE = String.raw`(?:dbo\.)?(_send|outbox_\w+)`;
    const USES = {
      SELECT: `(?:from|join) ${TABLE}`,
      INSERT: `insert into ${TABLE}`,
      UPDATE: `update (?:\\w set .+?\\sfrom )?${TABLE}`,
      DELETE: `delete from ${TABLE}`,
    };
    const plain = texts().map((text) => text.replace(/[[\]]/g, ''));
    const needed = Object.entries(USES).flatMap(([right, pattern]) =>
      plain.flatMap((text) => [...text.matchAll(new RegExp(pattern, 'gs'))].map(([, table]) => `${right} ${table}`)),
    );
    // The store itself reads its place.
    expect([...new Set([...needed, 'SELECT outbox_place'])].sort()).toEqual(granted.sort());
  });
});

describe.skipIf(!findProgram('dotnet'))("Microsoft's T-SQL parser", () => {
  let parse;
  beforeAll(async () => {
    ({ parse } = (await import('prettier-plugin-tsql')).default.parsers.tsql);
  });

  test('refuses what is not T-SQL', () => {
    for (const text of ['select * from t limit 1', 'select 1 as from', 'select * from t with (readpast) as a'])
      expect(() => parse(text)).toThrow(/parse error/);
  });

  test('accepts each script, and the statements that it holds as strings', () => {
    const dynamic = [...scripts.join('\n').matchAll(/EXEC \(N'((?:[^']|''|' \+ @\w+ \+ N')*)'\)/g)].map(([, text]) =>
      text.replace(/' \+ @\w+ \+ N'/g, 'Polish_CS_AS').replaceAll("''", "'"),
    );
    expect(dynamic).toHaveLength(scripts.join('\n').match(/EXEC \(/g).length);
    for (const text of [...scripts, ...dynamic]) expect(() => parse(text), text).not.toThrow();
  });

  test('accepts each statement of the store', async ({ annotate }) => {
    const statements = [...texts(), procedureCall('[dbo].[p]', []), procedureCall('[dbo].[p]', ['from', 'to'])];
    for (const text of statements) {
      try {
        parse(text);
      } catch (error) {
        // The wrapper cannot hand over a very deep tree, which it finds only after the parser has accepted the text.
        expect(error.message, text).toMatch(/maximum allowed depth/);
      }
    }
    await annotate(`${statements.length} statements from ${emitted.size} functions`);
  });
});
