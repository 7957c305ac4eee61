import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { insertRow, marksOf, sharedSetUp, truncate, updateRow } from '../support/erp.js';
import { latch } from '../support/harness.js';
import { until } from '../support/net.js';

const INVOICE = [{ filename: 'invoice.pdf', content: Buffer.from('private').toString('base64') }];
const refuseData = (reply) => (step) => (step === 'message' ? reply : undefined);
const eventsOf = ({ history }) => history.map(({ event }) => event);

describe.each(ENGINES)('an edit of _send (%s)', (engine) => {
  const setUp = sharedSetUp(engine);

  /** The service with its timers off: `pass` makes it look and send. */
  async function stepwise(options) {
    const world = await setUp({ start: false, ...options });
    return { ...world, pass: () => world.app.work.once(Date.now()) };
  }

  test('counts until the moment of sending: new text is sent, X and a DELETE cancel', async () => {
    const { api, database, smtp, pass } = await stepwise();
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const [edited, cancelled, deleted] = [
      await insertRow(database),
      await insertRow(database),
      await insertRow(database),
    ];
    expect(await pass()).toMatchObject({ pickedUp: 3, sent: 0 });

    await updateRow(database, edited, `EMAIL = 'new@example.test', SUBJECT = 'Corrected'`);
    await updateRow(database, cancelled, `ACH = 'x'`);
    await database.query(`delete from _send where ID_SEND = ${deleted}`);
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await pass();

    expect(smtp.recipients()).toEqual(['new@example.test']);
    expect((await smtp.parsed()).subject).toBe('Corrected');
    expect(await api.message(cancelled)).toMatchObject({ state: 'X', history: [{ event: 'cancelled', actor: 'SQL' }] });
    expect((await api.get(`/v1/messages/${deleted}`)).status).toBe(404);
    expect((await api.account()).waiting).toBe(0);
  });

  test.each([
    ['250 Ok', 'Y', 1],
    ['451 4.7.1 Later', 'X', 0],
  ])('X set during a send that ends in %s is never overwritten', async (reply, state, copies) => {
    const held = latch();
    const { api, database, smtp, pass } = await stepwise({ smtp: { script: refuseData(held) } });
    const id = await insertRow(database);
    const sending = pass();
    await until(() => smtp.count('message'));
    await updateRow(database, id, `ACH = 'X'`);
    held.open(reply);
    await sending;
    await pass();
    expect(await api.message(id)).toMatchObject({ state, ach: 'X' });
    expect([smtp.count('message'), smtp.messages.length]).toEqual([1, copies]);
  });

  test('a sent row set back to 0 goes again, under a new Message-ID', async () => {
    const { api, database, smtp, pass } = await stepwise();
    const id = await insertRow(database);
    await pass();
    await updateRow(database, id, `ACH = '0'`);
    expect((await api.message(id)).state).toBe('N');
    await pass();
    await pass();
    expect(smtp.messages).toHaveLength(2);
    expect((await smtp.parsed(1)).messageId).not.toBe((await smtp.parsed(0)).messageId);
    expect(eventsOf(await api.message(id))).toEqual(['sent', 'requeued', 'sent']);
    expect(await marksOf(database, id)).toEqual({ ach: '1', attempts: 1 });
  });

  test('REPEAT = 0 requeues a dead row, each time', async () => {
    const { api, database, smtp, pass } = await stepwise({ smtp: { script: refuseData('552 5.3.4 Too big') } });
    const id = await insertRow(database);
    for (const tries of [1, 2]) {
      await pass();
      await pass();
      expect(await api.message(id)).toMatchObject({ state: 'D', repeat: 1 });
      expect(smtp.count('message')).toBe(tries);
      await updateRow(database, id, '[REPEAT] = 0');
    }
    smtp.script = () => {};
    await pass();
    expect(await marksOf(database, id)).toEqual({ ach: '1', attempts: 1 });
  });

  test('any other ACH holds a row until it is set to 0 or requeued', async () => {
    const { api, database, smtp, pass } = await stepwise();
    const [bySql, byApi] = [await insertRow(database, { ACH: '2' }), await insertRow(database, { ACH: 'b' })];
    await pass();
    expect(await pass()).toMatchObject({ pickedUp: 0 });
    expect(await api.message(bySql)).toMatchObject({ state: 'H', ach: '2' });
    expect(smtp.steps).toEqual([]);

    await updateRow(database, bySql, `ACH = '0'`);
    await api.ok(api.post(`/v1/messages/${byApi}/requeue`));
    await pass();
    for (const id of [bySql, byApi]) expect(await marksOf(database, id)).toEqual({ ach: '1', attempts: 1 });
    expect(smtp.messages).toHaveLength(2);
  });

  test('a waiting row that someone else marks sent is not sent, and health warns of a second sender', async () => {
    const { api, database, smtp, pass } = await stepwise();
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const id = await api.enqueue();
    await updateRow(database, id, `ACH = '1'`);
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await pass();
    expect(smtp.messages).toEqual([]);
    expect(await api.message(id)).toMatchObject({ state: 'Y', sentAt: null });
    await expect.poll(api.health).toMatchObject({ checks: { sender: { status: 'warn', secondSender: true } } });
  });

  test('after a truncation, a row that reuses an id inherits no state, text or attachment', async () => {
    const { api, database, smtp, pass } = await stepwise({
      smtp: { script: (_, { address }) => (address === 'dead@example.test' ? '550 5.1.1 Unknown' : undefined) },
    });
    const ids = [
      await api.enqueue({ html: '<p>Old</p>', text: 'Old', attachments: INVOICE }),
      await api.enqueue({ to: 'dead@example.test' }),
      await api.enqueue({ subject: 'Later', sendAt: '2099-01-01T00:00:00Z', attachments: INVOICE }),
    ];
    await pass();
    await truncate(database);
    for (const id of ids)
      expect(await insertRow(database, { EMAIL: `new${id}@example.test`, MAIL_CONTENT: 'New' })).toBe(id);
    await pass();

    expect(smtp.messages).toHaveLength(4);
    for (const id of ids) {
      expect(await smtp.parsed(id)).toMatchObject({
        attachments: [],
        html: false,
        text: expect.stringMatching(/^New/),
      });
      expect(await api.message(id)).toMatchObject({ state: 'Y', repeat: 1, history: [{ event: 'sent' }] });
    }
  });

  test('a message keeps its attachment and history when KIEDY and its address are edited', async () => {
    const { api, database, smtp, pass } = await stepwise();
    const [atOnce, inTurn] = [
      await api.enqueue({ attachments: INVOICE, refno: 7 }),
      await api.enqueue({ attachments: INVOICE }),
    ];
    await pass();
    await updateRow(database, atOnce, `ACH = '0', KIEDY = '2020-01-02T03:04:05', EMAIL = 'right@example.test'`);
    await updateRow(database, inTurn, `ACH = '0', EMAIL = 'right@example.test'`);
    await pass();
    await updateRow(database, inTurn, `ACH = '0', KIEDY = '2020-01-02T03:04:05'`);
    await pass();

    expect(smtp.recipients().slice(2)).toEqual(Array(3).fill('right@example.test'));
    for (const index of [2, 3, 4]) expect((await smtp.parsed(index)).attachments).toHaveLength(1);
    expect(eventsOf(await api.message(atOnce))).toEqual(['sent', 'requeued', 'sent']);
    expect(await marksOf(database, inTurn)).toEqual({ ach: '1', attempts: 1 });
  });

  test('the view outbox_mailqueue agrees with the API, before and after the service has looked', async () => {
    const replies = { 'dead@example.test': '550 5.1.1 Unknown', 'later@example.test': '450 4.2.0 Greylisted' };
    const { api, database, pass } = await stepwise({
      config: { retry: { baseSeconds: 600 } },
      smtp: { script: (_, { address }) => replies[address] },
    });
    async function agreedStates() {
      const { items } = await api.read('/v1/messages');
      const view = await database.query(
        `select ID_SEND as id, state, coalesce(retries, 0) as retries, lastError as reason,
          substring(cast(nextAttemptUtc as varchar(30)), 1, 4) as due from outbox_mailqueue order by ID_SEND desc`,
      );
      expect(view.map(({ due, ...row }) => row)).toEqual(
        items.map(({ id, state, retries, lastError }) => ({ id, state, retries, reason: lastError })),
      );
      expect(view[0].due).toBe('9000');
      return view
        .map(({ state }) => state)
        .reverse()
        .join('');
    }
    const sent = await insertRow(database);
    const dead = await insertRow(database, { EMAIL: 'dead@example.test' });
    const retrying = await insertRow(database, { EMAIL: 'later@example.test' });
    for (const ACH of ['1', 'X', '7']) await insertRow(database, { ACH });
    await api.enqueue({ sendAt: '9000-06-01T00:00:00Z' });
    await pass();
    expect(await agreedStates()).toBe('YDFYXHN');

    await updateRow(database, sent, `ACH = '0'`);
    await updateRow(database, dead, '[REPEAT] = 0');
    await updateRow(database, retrying, `ACH = 'X'`);
    expect(await agreedStates()).toBe('NNXYXHN');
    await pass();
    expect(await agreedStates()).toBe('YDXYXHN');
  });
});
