// What the services rely on from a store. Every engine must pass all of it.
import { describe, expect, test } from 'vitest';
import { newRecord } from '../../src/services/messages/transitions.js';
import { readMeta, writeMeta } from '../../src/store/meta.js';
import { migrationScripts, openStore, requireSchema } from '../../src/store/open.js';
import { deleteUnusedBlobs, insertParts, readBlob, storeBlobs } from '../../src/store/parts.js';
import { hasDue, readDue, readExpiredLeases, releaseLeases, takeLease } from '../../src/store/queue.js';
import { forget, readHistory, readRecords, saveChanges } from '../../src/store/records.js';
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

const add = (store, values) =>
  store.write(async (tx) => {
    const inserted = await tx.insertSendRows(values.map(() => ROW));
    const records = inserted.map((row, index) => ({
      ...newRecord({ ...row, fingerprint: 2 ** 32 - 1, account: 'SYS', messageId: '<m>' }, 1000),
      ...values[index],
    }));
    await saveChanges(
      tx,
      records.map((record) => ({ record, events: [], isNew: true })),
    );
    return records;
  });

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
    expect((await readSendRows(store.own, [1], 'whole')).get(1)).toMatchObject({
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

  test('rows get their ids in the order given, and references come back exact', async () => {
    const { store } = await open(engine);
    const references = Array.from({ length: 250 }, (_, index) => 2n ** 63n - 1n - BigInt(index));
    const ids = (await store.write((tx) => tx.insertSendRows(references.map((REFNO) => ({ ...ROW, REFNO }))))).map(
      ({ id }) => id,
    );
    const rows = await readSendRows(store.own, ids, 'none');
    expect(ids.map((id) => rows.get(id).REFNO)).toEqual(references.map(String));
  });

  test('a record and its history read back as they were written', async () => {
    const { store } = await open(engine);
    const [first] = await add(store, [{}]);
    const record = {
      ...first,
      state: 'F',
      dueAt: 4_102_444_800_123,
      lastError: `It's 林 ${'x'.repeat(5000)}`,
      events: 1,
      origin: 'księgowość',
    };
    const events = [
      { sendId: record.id, seq: 1, happenedAt: 5, event: 'failed', account: 'SYS', actor: null, detail: '😊' },
    ];
    await store.locked((tx) => saveChanges(tx, [{ record, events }]));
    expect((await readRecords(store.own, [record.id, 99])).get(record.id)).toEqual(record);
    expect(await readHistory(store.own, record.id)).toEqual(events);
    await store.locked((tx) => forget(tx, [record.id]));
    expect([(await readRecords(store.own, [record.id])).size, await readHistory(store.own, record.id)]).toEqual([
      0,
      [],
    ]);
  });

  test('a failed transaction leaves nothing, and takes no neighbour with it', async () => {
    const { store, database } = await open(engine);
    const insert = (PRX) =>
      store.write(async (tx) => {
        await tx.insertSendRows([{ ...ROW, PRX }]);
        if (PRX === 'BAD') throw new Error('Changed my mind');
      });
    expect((await Promise.allSettled(['A', 'BAD', 'B'].map(insert))).map(({ status }) => status)).toEqual([
      'fulfilled',
      'rejected',
      'fulfilled',
    ]);
    expect(await database.query('select PRX from _send order by PRX')).toEqual([{ PRX: 'A' }, { PRX: 'B' }]);
  });

  test('locked transactions exclude each other, across connections', async () => {
    const { store, connect } = await open(engine);
    const stores = [store, await connect(), await connect()];
    const increment = (each) =>
      each.locked(async (tx) =>
        writeMeta(tx, 'secondSenderAt', String(Number((await readMeta(tx, 'secondSenderAt')) ?? 0) + 1)),
      );
    await Promise.all(
      stores.map(async (each) => {
        for (let count = 0; count < 10; count++) await increment(each);
      }),
    );
    expect(await readMeta(store.own, 'secondSenderAt')).toBe('30');
  });

  test('what is due comes by priority, then due time', async () => {
    const { store } = await open(engine);
    await add(store, [
      { priority: 2, dueAt: 1 },
      { dueAt: 30 },
      { state: 'F', dueAt: 20, attempts: 3 },
      { priority: 0, dueAt: 40 },
      { priority: 0, dueAt: 101 },
      { state: 'D' },
      { account: 'MG', dueAt: 25 },
    ]);
    const due = async (wanted) =>
      (await readDue(store.own, { accounts: ['SYS'], now: 100, limit: 9, ...wanted })).map(({ id }) => id);
    expect(await due()).toEqual([4, 3, 2, 1]);
    expect(await due({ accounts: ['SYS', 'MG'], limit: 3 })).toEqual([4, 3, 7]);
    expect(await due({ leastTriedFirst: true })).toEqual([4, 2, 1, 3]);
    expect([await hasDue(store.own, 'MG', 24), await hasDue(store.own, 'MG', 25)]).toEqual([false, true]);
  });

  test('a lease can be found expired, or given back', async () => {
    const { store } = await open(engine);
    await add(store, [{}, { state: 'F', attempts: 1 }]);
    await store.locked((tx) => takeLease(tx, [1, 2], 'lease', 2000));
    expect([
      (await readExpiredLeases(store.own, 2000)).length,
      (await readExpiredLeases(store.own, 2001)).length,
    ]).toEqual([0, 2]);
    await store.locked((tx) => releaseLeases(tx, ['lease']));
    const records = await readRecords(store.own, [1, 2]);
    expect([records.get(1).state, records.get(2).state]).toEqual(['N', 'F']);
  });

  test('ACH is written only to a row that is as it was last seen', async () => {
    const { store, database } = await open(engine);
    const records = await add(store, [{}, {}, {}, {}]);
    await database.query("update _send set ACH = 'X' where ID_SEND = 2");
    await database.query("update _send set KIEDY = '2020-01-01' where ID_SEND = 3");
    await database.query('delete from _send where ID_SEND = 4');
    await store.locked((tx) =>
      saveChanges(
        tx,
        records.map((record) => ({ record: { ...record, state: 'Y', owed: 1, attempts: 2 }, events: [] })),
      ),
    );
    expect(await database.query('select ACH, [REPEAT] from _send order by ID_SEND')).toEqual([
      { ACH: '1', REPEAT: 2 },
      { ACH: 'X', REPEAT: 0 },
      { ACH: '0', REPEAT: 0 },
    ]);
    expect(await database.query('select owed from outbox_message order by id')).toEqual(
      [0, 1, 1, 1].map((owed) => ({ owed })),
    );
    expect(await confirmDeleted(store.own, [1, 2, 3, 4])).toEqual([4]);
  });

  test('a content is kept for as long as a part refers to it', async () => {
    const { store } = await open(engine);
    const blobs = new Map([
      ['used', Buffer.from([0, 255])],
      ['unused', Buffer.alloc(0)],
    ]);
    for (let count = 0; count < 2; count++) await store.write((tx) => storeBlobs(tx, blobs));
    await store.write((tx) => insertParts(tx, [{ sendId: 1, seq: 0, kind: 'attachment', blobHash: 'used' }]));
    expect(await readBlob(store.own, 'unused')).toEqual(Buffer.alloc(0));
    expect(await store.locked((tx) => deleteUnusedBlobs(tx, '', 10))).toEqual(['unused']);
    expect([await readBlob(store.own, 'used'), await readBlob(store.own, 'unused')]).toEqual([
      blobs.get('used'),
      undefined,
    ]);
  });
});

test('the embedded database syncs every commit, and its indexes have their traditional names', async () => {
  const { store, database } = await open('sqlite');
  const setting = await store.write((tx) => tx.db.selectFrom('pragma_synchronous').selectAll().executeTakeFirst());
  expect(setting).toEqual({ synchronous: 2 });
  expect((await database.query("select name from pragma_index_list('_send')")).map(({ name }) => name)).toContain(
    'REFNO_GROPU',
  );
});
