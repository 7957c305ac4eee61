import { describe, expect, test } from 'vitest';
import { sync } from '../../src/services/erp-table/sync.js';
import { trimOldData } from '../../src/services/operations/housekeeping.js';
import { ENGINES } from '../support/database.js';
import { countRows, insertRow, sharedSetUp, truncate, updateRow } from '../support/erp.js';
import { until } from '../support/net.js';
import { refusingGone } from '../support/smtp-server.js';
import { runOnce, startWebhook } from '../support/watching.js';

const INVOICE = [{ filename: 'invoice.pdf', content: btoa('private') }];
const AGAIN = `ACH = '0', KIEDY = '2030-01-02T03:04:05'`;
const TRACES = ['outbox_message', 'outbox_event', 'outbox_part', 'outbox_key', 'outbox_recipient', 'outbox_blob'];

async function filesTo(smtp, address) {
  const parsed = await Promise.all(
    smtp.messages.flatMap(({ to }, index) => (to.includes(address) ? smtp.parsed(index) : [])),
  );
  return parsed.map(({ attachments }) => attachments.map(({ filename }) => filename));
}

describe.each(ENGINES)('a row that is edited, replaced or deleted (%s)', (engine) => {
  const setUp = sharedSetUp(engine);
  const attach = (database, id, filename) =>
    database.query(
      `insert into outbox_attachment values (${id}, '${filename}', ${engine === 'mssql' ? '0x25504446' : "x'25504446'"}, null, null)`,
    );

  async function sentOnce(message, options) {
    const world = await setUp({ start: false, ...options });
    const pass = () => world.app.work.once(Date.now());
    const id = await world.api.enqueue(message);
    await pass();
    return { ...world, pass, id };
  }

  test.each([
    ['its address, under its reference', 7, `EMAIL = 'right@example.test'`],
    ['its subject, under its reference', 7, `SUBJECT = 'Corrected'`],
    ['nothing else', 0, `MPK = 'x'`],
  ])('goes again with its invoice when KIEDY changes with %s', async (_, refno, edit) => {
    const { api, database, smtp, pass, id } = await sentOnce({ attachments: INVOICE, refno });
    await updateRow(database, id, `${AGAIN}, ${edit}`);
    await pass();
    expect((await smtp.parsed(1)).attachments).toHaveLength(1);
    const deliveries = (await api.message(id)).history.filter(({ event }) => event === 'sent');
    expect(deliveries.map(({ messageId, recipients }) => [messageId, recipients])).toEqual(
      await Promise.all(smtp.messages.map(async ({ to }, index) => [(await smtp.parsed(index)).messageId, to])),
    );
  });

  test.each([
    ['its address', `EMAIL = 'right@example.test'`],
    ['its address and its program', `EMAIL = 'right@example.test', PRX = 'FV'`],
    ['its address and all its text', `EMAIL = 'right@example.test', SUBJECT = 'New', MAIL_CONTENT = 'New'`],
  ])('is held when it has no reference and KIEDY changes with %s, until it is requeued by its id', async (_, edit) => {
    const { api, database, smtp, pass, id } = await sentOnce({ attachments: INVOICE });
    await updateRow(database, id, `${AGAIN}, ${edit}`);
    await pass();
    expect(await api.ok(api.post('/v1/messages/requeue', { filter: { state: 'H' } }))).toEqual({ count: 0 });
    for (const ach of ['X', '0']) await updateRow(database, id, `ACH = '${ach}'`).then(pass);
    expect(await api.message(id)).toMatchObject({
      state: 'H',
      lastError: expect.stringContaining('new row under an old id'),
    });
    expect(smtp.messages).toHaveLength(1);
    expect((await api.message(id)).attachments).toEqual([]);
    expect(String((await api.get(`/v1/messages/${id}/raw`)).text)).not.toContain('invoice.pdf');

    await api.ok(api.post(`/v1/messages/${id}/requeue`));
    await pass();
    expect([smtp.messages[1].to, (await smtp.parsed(1)).attachments.length]).toEqual([['right@example.test'], 1]);
    for (const address of ['A@example.test', 'right@example.test'])
      expect((await api.read(`/v1/messages?address=${address}`)).items).toMatchObject([{ id }]);
  });

  test('without attachments, such an edit is sent at once and keeps its history', async () => {
    const { api, database, pass, id } = await sentOnce();
    await updateRow(database, id, `${AGAIN}, EMAIL = 'right@example.test'`);
    await pass();
    expect((await api.message(id)).history.map(({ event }) => event)).toEqual(['sent', 'requeued', 'sent']);
  });

  test.each([
    [0, 0, 'H'],
    [7, 7, 'H'],
    [7, 8, 'Y'],
    [7, 0, 'Y'],
  ])("a new row with the old one's text never gets its invoice (REFNO %i, then %i)", async (refno, REFNO, state) => {
    const { api, database, smtp, pass, id } = await sentOnce({ attachments: INVOICE, refno });
    await truncate(database);
    expect(await insertRow(database, { EMAIL: 'stranger@example.test', REFNO })).toBe(id);
    await pass();
    expect((await api.message(id)).state).toBe(state);
    expect(smtp.messages.slice(1).filter(({ raw }) => raw.includes('invoice.pdf'))).toEqual([]);
  });

  test.each([
    ['posted and sent', { refno: 7 }],
    ['posted and still waiting', { refno: 7, sendAt: '2099-01-01T00:00:00Z' }],
  ])('a row with its own file gets none from a message with its id, text and reference, %s', async (_, message) => {
    const { database, smtp, pass, id } = await sentOnce({ attachments: INVOICE, ...message });
    await truncate(database);
    await insertRow(database, { EMAIL: 'stranger@example.test', REFNO: 7 });
    await attach(database, id, 'own.pdf');
    await pass();
    expect(await filesTo(smtp, 'stranger@example.test')).toEqual([['own.pdf']]);
  });

  test.each([
    ['another address', { EMAIL: 'stranger@example.test' }, 'H', []],
    ['its reference and another address', { EMAIL: 'stranger@example.test', REFNO: 7 }, 'H', []],
    ['its reference and a file', { EMAIL: 'stranger@example.test', REFNO: 7 }, 'Y', [['own.pdf']]],
    ['another reference', { EMAIL: 'stranger@example.test', REFNO: 8 }, 'H', []],
    ['another address and a file', { EMAIL: 'stranger@example.test' }, 'Y', [['own.pdf']]],
  ])('a KIEDY that is only a date does not hand an invoice to a row with %s', async (_, columns, state, files) => {
    const { api, app, database, smtp } = await setUp({ start: false });
    const KIEDY = `${new Date().toISOString().slice(0, 10)}T00:00:00`;
    const id = await insertRow(database, { KIEDY, REFNO: 7 });
    await attach(database, id, 'invoice.pdf');
    await app.work.once(Date.now());
    await truncate(database);
    await insertRow(database, { KIEDY, ...columns });
    if (files.length) await attach(database, id, 'own.pdf');
    await app.work.once(Date.now());
    expect(await filesTo(smtp, 'a@example.test')).toEqual([['invoice.pdf']]);
    expect([(await api.message(id)).state, await filesTo(smtp, 'stranger@example.test')]).toEqual([state, files]);
  });

  test("tomorrow's report, with today's words, does not get today's file", async () => {
    const { api, database, smtp, pass, id } = await sentOnce({ attachments: INVOICE });
    await truncate(database);
    await insertRow(database);
    await pass();
    expect([(await api.message(id)).state, smtp.messages.length]).toEqual(['H', 1]);
  });

  test.each([
    ['its address and body', `EMAIL = 'b@example.test', MAIL_CONTENT = 'New'`, []],
    ['its company and a copy', `FIRMA = 'ACME', DW = 'b@example.test'`, []],
    ['one more file', `MPK = 'x'`, ['more.pdf']],
  ])('an untried row keeps its invoice when KIEDY changes with %s', async (_, edit, added) => {
    const { api, app, database, smtp } = await setUp({ start: false });
    const id = await insertRow(database, { ACH: 'H' });
    await attach(database, id, 'invoice.pdf');
    await app.work.once(Date.now());
    await updateRow(database, id, `${AGAIN}, ${edit}`);
    for (const filename of added) await attach(database, id, filename);
    await app.work.once(Date.now());
    expect([(await api.message(id)).state, smtp.messages]).toEqual(['H', []]);
    await api.ok(api.post(`/v1/messages/${id}/requeue`));
    await app.work.once(Date.now());
    expect((await smtp.parsed()).attachments.map(({ filename }) => filename)).toEqual(['invoice.pdf', ...added]);
  });

  test('a row under the id and reference of one that was seen to be deleted is a new message', async () => {
    const { api, core, database, smtp, pass, id } = await sentOnce({ attachments: INVOICE, refno: 7 });
    await truncate(database);
    await sync(core, [id], Date.now());
    expect(await insertRow(database, { EMAIL: 'stranger@example.test', REFNO: 7 })).toBe(id);
    await pass();
    expect([(await api.message(id)).history.length, (await smtp.parsed(1)).attachments]).toEqual([1, []]);
  });

  test('a row that is corrected to go again while it is on the wire reaches its new address', async () => {
    const { api, app, database, smtp } = await setUp({ start: false });
    smtp.script = async (step) => {
      if (step === 'message' && !smtp.messages.length)
        await updateRow(database, 1, `${AGAIN}, EMAIL = 'right@example.test'`);
    };
    await api.enqueue({ refno: 7 });
    await until(() => smtp.messages.length);
    await until(() => app.work.once(Date.now()).then(() => smtp.messages.length === 2));
    expect(smtp.recipients()).toEqual(['a@example.test', 'right@example.test']);
  });

  test('a deleted row leaves nothing behind, and an archived one keeps all', async () => {
    const world = await sentOnce({
      attachments: [{ filename: 'old.pdf', content: btoa('old') }],
      idempotencyKey: 'old',
    });
    const { api, database, pass } = world;
    await database.query(`update _send set KIEDY = '2020-01-02T03:04:05'`);
    await runOnce(world, 'archive', { task: 'archive', params: { olderThanDays: 1 } });
    const counts = () => Promise.all(TRACES.map((table) => countRows(database, table)));
    expect(await counts()).toEqual([1, 1, 1, 1, 1, 1]);
    await api.enqueue({ attachments: INVOICE, idempotencyKey: 'new' });
    await api.enqueue({ sendAt: '2099-01-01T00:00:00Z' });
    await pass();
    await database.query('delete from _send');
    await pass();
    expect(await counts()).toEqual([1, 1, 1, 1, 1, 1]);
    expect((await api.message(world.id)).attachments).toHaveLength(1);
  });

  test('the webhook is told of a dead letter whose row was deleted at once', async () => {
    const webhook = await startWebhook();
    const { api, core, app, database } = await setUp({
      start: false,
      smtp: { script: refusingGone },
      config: { alerts: { webhook: webhook.url } },
    });
    await api.reaches(await api.enqueue({ to: 'gone@example.test' }), 'D');
    await database.query('delete from _send');
    await sync(core, [1], Date.now());
    await trimOldData(core, Date.now(), { atOnce: true });
    await app.work.once(Date.now());
    expect([webhook.events('dead_letters').length, await countRows(database, 'outbox_message')]).toEqual([1, 0]);
  });

  test("a batch's key outlives one of its rows, and a repeat sends nothing again", async () => {
    const { api, app, database, smtp } = await setUp({ start: false });
    const messages = [{ to: 'a@example.test' }, { to: 'b@example.test' }];
    const post = () =>
      api.post('/v1/messages/batch', { defaults: { text: 'Body' }, messages }).set('idempotency-key', 'k');
    await api.ok(post(), 202);
    await app.work.once(Date.now());
    await database.query('delete from _send where ID_SEND = 1');
    await app.work.once(Date.now());
    expect((await post()).body.results).toMatchObject([{ error: { status: 410 } }, { id: 2 }]);
    await app.work.once(Date.now());
    expect(smtp.messages).toHaveLength(2);
  });
});
