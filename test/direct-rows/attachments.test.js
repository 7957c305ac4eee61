import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { countRows, insertRow, truncate, updateRow } from '../support/erp-rows.js';
import { prepare, setUp } from '../support/harness.js';
import { sleep } from '../support/net.js';

describe.each(ENGINES)('attachments of direct rows, on %s', (engine) => {
  const bytes = (text) =>
    engine === 'mssql' ? `0x${Buffer.from(text).toString('hex')}` : `x'${Buffer.from(text).toString('hex')}'`;
  const unicode = (text) => `${engine === 'mssql' ? 'N' : ''}'${text}'`;
  const attach = (through, id, filename, rest = 'null, null', content = bytes(filename)) =>
    through.query(`insert into outbox_attachment values (${id}, ${unicode(filename)}, ${content}, ${rest})`);
  const namesIn = async (smtp, index) => (await smtp.parsed(index)).attachments.map(({ filename }) => filename);

  async function write(database, columns, work) {
    const transaction = await database.begin();
    const id = await insertRow(transaction, columns);
    await work(transaction, id);
    await transaction.commit();
    return id;
  }

  test('go with their row, and with no later row that has its id', async () => {
    const { api, smtp, database } = await setUp(engine);
    const id = await write(database, { MAIL_CONTENT: '<img src="cid:logo">' }, async (transaction, id) => {
      await sleep(300);
      await attach(transaction, id, 'Faktura 對帳單.pdf');
      await attach(transaction, id, 'logo.png', `'image/png', 'logo'`);
    });
    await api.reaches(id, 'Y');
    expect(
      (await smtp.parsed()).attachments.map(({ filename, content, cid }) => [filename, content.toString(), cid]).sort(),
    ).toEqual([
      ['Faktura 對帳單.pdf', 'Faktura 對帳單.pdf', undefined],
      ['logo.png', 'logo.png', 'logo'],
    ]);
    expect(await countRows(database, 'outbox_attachment')).toBe(0);

    await truncate(database);
    expect(await insertRow(database, { EMAIL: 'b@example.test', SUBJECT: 'Other', MAIL_CONTENT: 'Other' })).toBe(id);
    await expect.poll(() => smtp.messages).toHaveLength(2);
    expect(await namesIn(smtp, 1)).toEqual([]);
  });

  test('replace those of an earlier message that may not be the same one', async () => {
    const { api, smtp, database } = await setUp(engine);
    await api.reaches(await write(database, {}, (transaction, id) => attach(transaction, id, 'first.pdf')), 'Y');
    await truncate(database);
    const id = await write(database, { EMAIL: 'b@example.test' }, (transaction, id) =>
      attach(transaction, id, 'second.pdf'),
    );
    await expect.poll(() => countRows(database, 'outbox_attachment')).toBe(0);
    await api.post(`/v1/messages/${id}/requeue`);
    await expect.poll(() => smtp.messages).toHaveLength(2);
    expect(await namesIn(smtp, 1)).toEqual(['second.pdf']);
  });

  test('that are added to a held or waiting row go too', async () => {
    const { api, smtp, database } = await setUp(engine);
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const [held, waiting] = [await insertRow(database, { ACH: 'H' }), await insertRow(database)];
    await expect.poll(() => countRows(database, 'outbox_message')).toBe(2);
    for (const id of [held, waiting]) await attach(database, id, 'late.pdf');
    await updateRow(database, held, `ACH = '0'`);
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await expect.poll(() => smtp.messages).toHaveLength(2);
    expect([await namesIn(smtp, 0), await namesIn(smtp, 1)]).toEqual([['late.pdf'], ['late.pdf']]);
  });

  test.each([
    ['no name', (transaction, id) => attach(transaction, id, ' '), /filename: must not be empty/],
    ['a wrong type', (transaction, id) => attach(transaction, id, 'a.pdf', `'pdf', null`), /contentType: "pdf"/],
    [
      'too many',
      async (transaction, id) => {
        for (let count = 0; count < 101; count++) await attach(transaction, id, `${count}.txt`);
      },
      /limit is 100/,
    ],
    ...(engine === 'sqlite'
      ? [['too much', (transaction, id) => attach(transaction, id, 'a.pdf', undefined, 'zeroblob(27000000)'), /25 MB/]]
      : []),
  ])('with %s make it dead, and it leaves only once they are written again', async (_, work, cause) => {
    const { api, smtp, database } = await setUp(engine);
    const id = await write(database, {}, work);
    expect((await api.reaches(id, 'D')).lastError).toMatch(cause);
    await api.ok(api.post(`/v1/messages/${id}/requeue`));
    await api.reaches(id, 'D');
    await attach(database, id, 'right.pdf');
    await api.ok(api.post(`/v1/messages/${id}/requeue`));
    await api.reaches(id, 'Y');
    expect([smtp.messages.length, await namesIn(smtp, 0)]).toEqual([1, ['right.pdf']]);
  });

  test('whose row was deleted before it was seen are dropped', async () => {
    const { database, another } = await prepare(engine);
    await write(database, {}, (transaction, id) => attach(transaction, id, 'secret.pdf'));
    await database.query('delete from _send');
    await another();
    await expect.poll(() => countRows(database, 'outbox_attachment')).toBe(0);
    expect(await countRows(database, 'outbox_blob')).toBe(0);
  });

  test('whose row was truncated before it was seen go with no later row', async () => {
    const { database, smtp, another } = await prepare(engine);
    const attachAll = (names) => async (transaction, id) => {
      for (const name of names) await attach(transaction, id, name);
    };
    for (let count = 0; count < 2; count++) await write(database, { REFNO: 1 }, attachAll(['secret.pdf']));
    await truncate(database);
    await sleep(10);
    const other = { EMAIL: 'b@example.test', MAIL_CONTENT: 'Other', REFNO: 2 };
    await write(database, { ...other, SUBJECT: 'bare' }, attachAll([]));
    await write(database, { ...other, SUBJECT: 'with its own' }, attachAll(['own.pdf']));
    await another();
    await expect.poll(() => smtp.messages).toHaveLength(2);
    expect([await namesIn(smtp, 0), await namesIn(smtp, 1)].sort()).toEqual([[], ['own.pdf']]);
  });

  test('stay with a row whose KIEDY is set after them', async () => {
    const { api, database, smtp } = await setUp(engine);
    const id = await write(database, { ACH: 'H', SUBJECT: 'Grüße', DW: 'c@example.test' }, async (transaction, id) => {
      await attach(transaction, id, 'a.pdf');
      await updateRow(transaction, id, `ACH = '0', KIEDY = '2026-01-01T10:00:00'`);
    });
    await api.reaches(id, 'Y');
    expect(await namesIn(smtp, 0)).toEqual(['a.pdf']);
  });

  test.runIf(engine === 'mssql')('that may be an earlier row’s make it dead', async () => {
    const { database, another } = await prepare(engine);
    await write(database, {}, (transaction, id) => attach(transaction, id, 'secret.pdf'));
    await truncate(database);
    await sleep(10);
    const id = await insertRow(database, { EMAIL: 'b@example.test' });
    const { api } = await another();
    expect((await api.reaches(id, 'D')).lastError).toMatch(/may belong to an earlier row/);
  });

  test('that come after the message has left are told of in its history', async () => {
    const { api, database } = await setUp(engine);
    const { id } = await api.reaches(await insertRow(database), 'Y');
    await attach(database, id, 'late.pdf');
    await expect.poll(async () => (await api.message(id)).history.at(-1).detail).toMatch(/after the message had left/);
  });
});
