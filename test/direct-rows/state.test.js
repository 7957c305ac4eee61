import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { stateOf } from '../../src/domain/ach.js';
import { STATES } from '../../src/domain/message.js';
import { followRow } from '../../src/services/erp-table/reconcile.js';
import { circumstancesOf } from '../../src/services/erp-table/sync.js';
import { findMessages } from '../../src/store/search.js';
import { ENGINES } from '../support/database.js';
import { erpDatabase, insertion } from '../support/erp.js';
import { setUp } from '../support/harness.js';

const COUNT = 150;
const pair = fc.record({
  ACH: fc.constantFrom('0', '0', '0', '1', 'X', 'x', 'Q', '', null),
  REPEAT: fc.constantFrom(0, 1, -1, null),
  record: fc.option(
    fc.record({ state: fc.constantFrom(...STATES), ach: fc.constantFrom('0', '0', '1', 'X', 'Q'), owed: fc.nat(1) }),
    { freq: 10 },
  ),
});

describe.each(ENGINES)('state on %s', (engine) => {
  test('is the same in the definition, the search, the view and the sync, for any row and record', {
    timeout: 180_000,
  }, async () => {
    const database = await erpDatabase(engine, (table) =>
      table.replace(/((?:ACH|REPEAT\]?) +\S+) +NOT NULL/g, '$1 NULL'),
    );
    await database.migrate('--take-over');
    const { api, core } = await setUp(engine, { database, role: 'api', start: false });
    const pairs = await fc.sample(pair, COUNT);
    await api.enqueueMany(COUNT);
    const literal = (value) => (typeof value === 'string' ? `'${value}'` : String(value));
    for (const [index, { ACH, REPEAT, record }] of pairs.entries()) {
      const id = index + 1;
      await database.query(`update _send set ACH = ${literal(ACH)}, [REPEAT] = ${REPEAT} where ID_SEND = ${id}`);
      await database.query(
        record
          ? `update outbox_message set state = '${record.state}', ach = '${record.ach}', owed = ${record.owed} where id = ${id}`
          : `delete from outbox_message where id = ${id}`,
      );
    }
    const found = (await findMessages(core.store.reader, {}, { limit: COUNT, body: 'start' })).found.reverse();
    const defined = found.map(({ row, record }) => stateOf(row, record));
    const circumstances = await circumstancesOf(core, Date.now());
    const followed = found.map(({ row, record }) => followRow(record, row, circumstances).record);

    expect(new Set(defined).size).toBe(STATES.length);
    expect(found.map(({ state }) => state)).toEqual(defined);
    expect(
      (await database.query('select state from outbox_mailqueue order by ID_SEND')).map(({ state }) => state),
    ).toEqual(defined);
    expect(followed.map(({ state }) => state)).toEqual(defined);
    expect(followed.map((record, index) => stateOf(found[index].row, record))).toEqual(defined);
  });

  test('ACH is written to a row whose KIEDY is NULL, and a dead row stays dead with REPEAT = -1', async () => {
    const database = await erpDatabase(engine, (table) => table.replace(/(KIEDY +\S+) +NOT NULL/, '$1 NULL'));
    await database.migrate('--take-over');
    const { api, app, smtp } = await setUp(engine, { database, start: false });
    await database.query(insertion({ KIEDY: null }));
    await database.query(insertion({ EMAIL: 'nonsense', REPEAT: -1 }));
    await app.work.once(Date.now());
    expect(await api.message(1)).toMatchObject({ state: 'Y', ach: '1', repeat: 1 });
    expect(await api.message(2)).toMatchObject({ state: 'D', repeat: 1 });
    await database.query('update _send set [REPEAT] = -1 where ID_SEND = 2');
    await app.work.once(Date.now());
    expect([(await api.message(2)).state, smtp.messages.length]).toEqual(['D', 1]);
  });
});

test('a value of the wrong type harms no other row', async () => {
  const { api, app, database, smtp } = await setUp('sqlite', { start: false });
  const columns = (await database.query(`select name from pragma_table_info('_send') where not pk`)).map(
    ({ name }) => name,
  );
  for (const column of columns) {
    for (const value of [`'NULL'`, `x'ff00fe'`, '-1.5', '1e30']) {
      await database.query(insertion({ EMAIL: 'odd@example.test' }));
      await database.query(`update _send set [${column}] = ${value} where ID_SEND = (select max(ID_SEND) from _send)`);
    }
  }
  await database.query(insertion({ EMAIL: 'good@example.test' }));
  await app.work.once(Date.now());
  expect(smtp.recipients()).toContain('good@example.test');
  const { items } = await api.read('/v1/messages?limit=500');
  expect(items).toHaveLength(columns.length * 4 + 1);
  expect(items.filter(({ state }) => !['Y', 'D', 'H'].includes(state))).toEqual([]);
  expect(items.filter(({ state, ach }) => state === 'Y' && ach !== '1')).toEqual([]);
});

test('an id too large for a JSON number is refused, so that later rows keep ids of their own', async () => {
  const { api, database } = await setUp('sqlite', { start: false });
  const insert = async () => database.query(insertion({ ID_SEND: 2 ** 53 }));
  await expect(insert()).rejects.toThrow(/15 digits/);
  expect(await api.enqueue()).toBe(1);
});
