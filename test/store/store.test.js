// What the services rely on from a store. Every engine must pass all of it.
import { describe, expect, test } from 'vitest';
import { amend, newRecord, unchanged } from '../../src/domain/message.js';
import { saveChanges } from '../../src/services/erp-table/write-back.js';
import { deleteUnusedFiles, newFile } from '../../src/services/ledger/content.js';
import { applyChanges, forgetMessages } from '../../src/services/ledger/ledger.js';
import { addMessages } from '../../src/services/ledger/new-messages.js';
import { readFeedEnd } from '../../src/store/feed.js';
import { readHistory } from '../../src/store/history.js';
import { readMeta, writeMeta } from '../../src/store/meta.js';
import { migrationScripts, openStore, requireSchema } from '../../src/store/open.js';
import { readBlob } from '../../src/store/parts.js';
import { readDue, readLeasesOutside } from '../../src/store/queue.js';
import { readIndexedAddresses, readRecords } from '../../src/store/records.js';
import { confirmDeleted, readSendRows } from '../../src/store/send-rows.js';
import { ENGINES } from '../support/database.js';
import { migratedDatabase, owned } from '../support/harness.js';

const ROW = {
  EMAIL: 'a@example.test',
  DW: null,
  UDW: null,
  REPLY_TO: '',
  SUBJECT: "It's",
  MAIL_CONTENT: 'x',
  KONTO_MAIL: 'SYS',
  SEND_AS_USER: 0,
  REFNO: 0n,
  REFNO_GROUP: 0n,
  REFNO_TEMPLATE: 0n,
  PRX: '',
  FIRMA: null,
  ODDZIAL: null,
  MPK: null,
  ROLASYS: null,
  DDOWOD: null,
  LOGIN: null,
};

async function open(engine) {
  const database = await migratedDatabase(engine);
  const connect = () => owned(openStore({ database: database.env.OUTBOX_DATABASE, dataDir: database.folder }));
  return { database, connect, store: await connect() };
}

const entryOf = (values, row, files = []) => ({
  row: { ...ROW, ...row },
  record: {
    ...newRecord(
      { id: 0, kiedy: '', marks: 'a:b', account: 'SYS', domain: 'x.test', messageId: '<0.m@x>', refs: null },
      1000,
    ),
    ...values,
  },
  addresses: ['A@example.test'],
  files,
  texts: [],
  events: [],
});
const insert = async (store, entries) =>
  (await store.change((batch) => addMessages(batch, entries))).map(({ value }) => value);
const changed = (record, values, note) => amend(unchanged(record), values, 2000, note);

/** Returns their records, each with the given values. */
async function add(store, values) {
  const ids = await insert(
    store,
    values.map(({ priority = 1 }) => entryOf({ priority })),
  );
  const records = await readRecords(store.internal, ids);
  const changes = ids.map((id, index) => changed(records.get(id), values[index]));
  await store.change((batch) => applyChanges(batch, changes));
  return changes.map(({ record }) => record);
}

describe.each(ENGINES)('the store on %s', (engine) => {
  test('_send has its 23 columns and 10 indexes, and three columns make a whole row', async () => {
    const { store, database } = await open(engine);
    const { columns, indexes } = await store.describeSendTable();
    expect(
      columns
        .map(({ name }) => name.toUpperCase())
        .sort()
        .join(' '),
    ).toBe(
      'ACH DDOWOD DW EMAIL FIRMA ID_SEND KIEDY KONTO_MAIL LOGIN MAIL_CONTENT MPK ODDZIAL PRX REFNO REFNO_GROUP REFNO_TEMPLATE REPEAT REPLY_TO ROLASYS SEND_AS_USER STAMP SUBJECT UDW',
    );
    expect(
      indexes
        .map((keys) => keys.join('+').toUpperCase())
        .sort()
        .join(' '),
    ).toBe('ACH DDOWOD ID_SEND KIEDY LOGIN PRX REFNO REFNO_GROUP REFNO_GROUP+REFNO_TEMPLATE REFNO_TEMPLATE');
    await database.query("insert into _send (EMAIL, SUBJECT, MAIL_CONTENT) values ('a@example.test', 's', 'c')");
    expect((await readSendRows(store.internal, [1], 'whole')).get(1)).toMatchObject({
      ACH: '0',
      REPEAT: 0,
      REFNO: '0',
      MAIL_CONTENT: 'c',
      KIEDY: expect.stringMatching(/^\d{4}-\d\d-\d\d \d\d:/),
    });
  });

  test('migrating again does nothing, and a database newer than the program is refused', async () => {
    const { store, database } = await open(engine);
    expect(await store.migrate(migrationScripts(engine))).toEqual([]);
    await database.query("update outbox_meta set value = '99' where name = 'schema'");
    await expect(requireSchema(store)).rejects.toThrow('newer than this program');
  });

  test.each([1, 3, 25, 250])(
    '%i rows get their ids in the order given, and references come back exact',
    async (count) => {
      const { store } = await open(engine);
      const references = Array.from({ length: count }, (_, index) => 2n ** 63n - 1n - BigInt(index));
      const ids = await insert(
        store,
        references.map((REFNO, dueAt) => entryOf({ dueAt }, { REFNO })),
      );
      const [rows, records] = [await readSendRows(store.internal, ids, 'none'), await readRecords(store.internal, ids)];
      expect(ids.map((id) => rows.get(id).REFNO)).toEqual(references.map(String));
      for (const [dueAt, id] of ids.entries())
        expect(records.get(id)).toEqual(
          entryOf({ id, dueAt, kiedy: rows.get(id).KIEDY, messageId: `<${id}.m@x>` }).record,
        );
      expect((await readIndexedAddresses(store.internal, ids)).map(({ sendId }) => sendId).sort()).toEqual(
        [...ids].sort(),
      );
    },
  );

  test('a record and its history read back as they were written', async () => {
    const { store } = await open(engine);
    const [first] = await add(store, [{}]);
    const values = { state: 'F', dueAt: 4_102_444_800_123, lastError: `It's 林 ${'x'.repeat(5000)}` };
    const change = changed(first, values, { event: 'failed', account: 'SYS', detail: '😊' });
    await store.change((batch) => applyChanges(batch, [change]));
    expect((await readRecords(store.internal, [first.id, 99])).get(first.id)).toEqual(change.record);
    expect(await readHistory(store.internal, [first.id])).toEqual(change.events);
    await store.change((batch) => forgetMessages(batch, [change.record]));
    const left = [readRecords, readHistory, readIndexedAddresses].map(async (read) => [
      ...(await read(store.internal, [first.id])),
    ]);
    expect(await Promise.all(left)).toEqual([[], [], []]);
  });

  test('a batch that fails leaves nothing, and takes no neighbour with it', async () => {
    const { store, database } = await open(engine);
    const write = (PRX) =>
      store.change(async (batch) => {
        await addMessages(batch, [entryOf({}, { PRX })]);
        if (PRX === 'BAD') batch.write((db) => db.insertInto('outbox_meta').values({ name: 'bad', value: null }));
      });
    const results = await Promise.allSettled(['A', 'BAD', 'B'].map(write));
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect(await database.query('select PRX from _send order by PRX')).toEqual([{ PRX: 'A' }, { PRX: 'B' }]);
  });

  test('changes from several connections lose nothing, and the feed has each event once, without a gap', async () => {
    const { store, connect, database } = await open(engine);
    const [{ id }] = await add(store, [{}]);
    const count = (each) =>
      each.change(async (batch) => {
        const record = (await readRecords(batch, [id])).get(id);
        const value = await readMeta(batch, 'secondSenderAt');
        await applyChanges(batch, [changed(record, { attempts: record.attempts + 1 }, { event: 'held' })]);
        writeMeta(batch, 'secondSenderAt', String(Number(value ?? 0) + 1), { value });
      });
    const stores = [store, await connect(), await connect()];
    await Promise.all(
      stores.map(async (each) => {
        for (let times = 0; times < 10; times++) await count(each);
      }),
    );
    expect([await readMeta(store.internal, 'secondSenderAt'), await readFeedEnd(store.internal)]).toEqual(['30', 30]);
    expect(await database.query('select seq from outbox_event join outbox_feed on seq = feedPosition')).toHaveLength(
      30,
    );
  });

  test('a change of a record that has moved on is decided again', async () => {
    const { store } = await open(engine);
    const [stale] = await add(store, [{}]);
    await store.change((batch) => applyChanges(batch, [changed(stale, { state: 'X' })]));
    const seen = [];
    await store.change(async (batch) => {
      const record = batch.isRetry ? (await readRecords(batch, [stale.id])).get(stale.id) : stale;
      seen.push(record.state);
      if (record.state === 'N') await applyChanges(batch, [changed(record, { state: 'R' }, { event: 'held' })]);
    });
    expect([seen, await readFeedEnd(store.internal)]).toEqual([['N', 'X'], 0]);
  });

  test('what is due comes by priority, then due time, unless another order is asked for', async () => {
    const { store } = await open(engine);
    await add(store, [
      { priority: 2, dueAt: 1 },
      { dueAt: 30, domain: 'other.test' },
      { dueAt: 20, attempts: 3 },
      { priority: 0, dueAt: 40 },
      { priority: 0, dueAt: 101 },
      { state: 'D', dueAt: 1 },
      { account: 'MG', dueAt: 25 },
    ]);
    const due = async (line) =>
      (await readDue(store.internal, { account: 'SYS', state: 'N', now: 100, limit: 9, ...line })).map(({ id }) => id);
    expect(await due()).toEqual([4, 3, 2, 1]);
    expect(await due({ leastTriedFirst: true })).toEqual([4, 2, 1, 3]);
    expect(await due({ newestOfPriority: 1 })).toEqual([2, 3]);
    expect([await due({ exceptDomains: ['x.test'] }), await due({ onlyDomain: 'other.test' })]).toEqual([[2], [2]]);
  });

  test('a lease is found once it is too old, or if it lies in the future', async () => {
    const { store } = await open(engine);
    await add(
      store,
      [1999, 2000, 3000, 3001].map((leasedAt) => ({ state: 'R', leasedAt })),
    );
    expect((await readLeasesOutside(store.internal, 2000, 3000)).map(({ id }) => id).sort()).toEqual([1, 4]);
  });

  test('ACH is written only to a row that is as it was last seen', async () => {
    const { store, database } = await open(engine);
    const records = await add(store, [{}, {}, {}, {}]);
    await database.query("update _send set ACH = 'X' where ID_SEND = 2");
    await database.query("update _send set KIEDY = '2020-01-01' where ID_SEND = 3");
    await database.query('delete from _send where ID_SEND = 4');
    const sent = records.map((record) => changed(record, { state: 'Y', writeBackPending: 1, attempts: 2 }));
    await store.change((batch) => saveChanges(batch, sent));
    expect(await database.query('select ACH, [REPEAT] from _send order by ID_SEND')).toEqual([
      { ACH: '1', REPEAT: 2 },
      { ACH: 'X', REPEAT: 0 },
      { ACH: '0', REPEAT: 0 },
    ]);
    expect(await database.query('select owed from outbox_message order by id')).toEqual(
      [0, 1, 1, 1].map((owed) => ({ owed })),
    );
    expect(await confirmDeleted(store.internal, [1, 2, 3, 4])).toEqual([4]);
  });

  test('a content is kept for as long as a part refers to it', async () => {
    const { store } = await open(engine);
    const [used, empty] = [Buffer.from([0, 255]), Buffer.alloc(0)].map((content) => newFile('attachment', content));
    const ids = [
      ...(await insert(store, [entryOf({}, {}, [used, empty])])),
      ...(await insert(store, [entryOf({}, {}, [used])])),
    ];
    expect(await readBlob(store.internal, empty.hash)).toEqual(empty.content);
    await store.change(async (batch) =>
      forgetMessages(batch, [...(await readRecords(batch, ids.slice(0, 1))).values()]),
    );
    await deleteUnusedFiles(store);
    expect([await readBlob(store.internal, used.hash), await readBlob(store.internal, empty.hash)]).toEqual([
      used.content,
      undefined,
    ]);
  });
});

test('the embedded database syncs every commit, and its indexes have their traditional names', async () => {
  const { store, database } = await open('sqlite');
  const setting = await store.change((batch) =>
    batch.db.selectFrom('pragma_synchronous').selectAll().executeTakeFirst(),
  );
  expect(setting).toEqual({ synchronous: 2 });
  expect((await database.query("select name from pragma_index_list('_send')")).map(({ name }) => name)).toContain(
    'REFNO_GROPU',
  );
});
