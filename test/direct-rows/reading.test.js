import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { insertion, insertRow, insertRows, marksOf, sharedSetUp } from '../support/erp.js';
import { owned, smtpAccount } from '../support/harness.js';
import { startSmtp } from '../support/smtp-server.js';

describe.each(ENGINES)('a row written directly (%s)', (engine) => {
  const setUp = sharedSetUp(engine);

  test('is picked up by the running service, sent once and marked', async () => {
    const { api, database, smtp } = await setUp();
    const id = await insertRow(database, { SUBJECT: 'Order 7', MAIL_CONTENT: 'It has shipped' });
    await expect.poll(() => marksOf(database, id)).toEqual({ ach: '1', attempts: 1 });
    const mail = await smtp.parsed();
    expect([mail.subject, mail.text.trim(), smtp.recipients()]).toEqual([
      'Order 7',
      'It has shipped',
      ['a@example.test'],
    ]);
    expect(await api.message(id)).toMatchObject({ state: 'Y', messageId: mail.messageId });
  });

  test('shows as queued before it is picked up', async () => {
    const { api, database } = await setUp({ start: false });
    const id = await insertRow(database, { REFNO: 42 });
    expect(await api.message(id)).toMatchObject({ state: 'N', refno: '42', repeat: 0 });
    expect(await api.read('/v1/status?refno=42')).toMatchObject({ total: 1, counts: { N: 1 }, done: false });
  });

  test('is read generously', async () => {
    const other = await owned(startSmtp());
    const { api, app, database, smtp } = await setUp({
      start: false,
      config: { accounts: { HR: smtpAccount(other) } },
    });
    await api.put('/v1/templates/5', { subject: 'Order {{ REFNO }}', text: 'For {{ FIRMA }}' });
    await api.put('/v1/users/ewa', { name: 'Ewa', email: 'ewa@example.test' });
    const rows = {
      mixed: { EMAIL: ' mixed@example.test ;; not an address, second@example.test', DW: 'copy@example.test' },
      html: { MAIL_CONTENT: '<p>Rich</p>' },
      plain: { MAIL_CONTENT: 'Write to <jan@example.test> if a < b' },
      template: { SUBJECT: '', MAIL_CONTENT: '', REFNO_TEMPLATE: 5, REFNO: 77, FIRMA: 'ACME' },
      blank: { KONTO_MAIL: '  ' },
      padded: { KONTO_MAIL: 'hr ' },
      user: { SEND_AS_USER: 1, LOGIN: 'EWA' },
      stranger: { SEND_AS_USER: 1, LOGIN: 'nobody' },
      tired: { REPEAT: 2147483647 },
    };
    const ids = {};
    for (const [name, row] of Object.entries(rows))
      ids[name] = await insertRow(database, { EMAIL: `${name}@example.test`, ...row });
    expect(await app.work.once(Date.now())).toMatchObject({ pickedUp: 9, sent: 9 });

    const mail = (name) => smtp.parsed(smtp.messages.findIndex(({ to }) => to[0] === `${name}@example.test`));
    const mixed = await api.message(ids.mixed);
    expect(mixed).toMatchObject({ state: 'Y', partial: true });
    expect(Object.fromEntries(mixed.recipients.map(({ address, status }) => [address, status]))).toEqual({
      'mixed@example.test': 'sent',
      'second@example.test': 'sent',
      'copy@example.test': 'sent',
      'not an address': 'refused',
    });
    expect((await mail('html')).html).toContain('<p>Rich</p>');
    expect(await mail('plain')).toMatchObject({ html: false, text: expect.stringContaining('<jan@example.test>') });
    expect(await mail('template')).toMatchObject({ subject: 'Order 77', text: expect.stringContaining('For ACME') });
    expect(smtp.recipients()).toContain('blank@example.test');
    expect(other.recipients()).toEqual(['padded@example.test']);
    expect((await mail('user')).replyTo.value).toEqual([{ name: 'Ewa', address: 'ewa@example.test' }]);
    expect((await mail('stranger')).from.value).toEqual([{ name: 'ERP', address: 'erp@example.test' }]);
  });

  test('that cannot be sent is dead, with the reason and one attempt', async () => {
    const { api, app, database, smtp } = await setUp({ start: false });
    const reasons = new Map([
      [await insertRow(database, { EMAIL: null }), /address|recipient/i],
      [await insertRow(database, { EMAIL: 'nonsense' }), /address|recipient/i],
      [await insertRow(database, { KONTO_MAIL: 'NOPE' }), /no account "NOPE"/],
      [await insertRow(database, { MAIL_CONTENT: '', REFNO_TEMPLATE: 9 }), /no template 9/],
    ]);
    await app.work.once(Date.now());
    for (const [id, reason] of reasons)
      expect(await api.message(id)).toMatchObject({
        state: 'D',
        ach: '0',
        repeat: 1,
        lastError: expect.stringMatching(reason),
      });
    expect(await app.work.once(Date.now())).toMatchObject({ pickedUp: 0 });
    expect(smtp.messages).toEqual([]);
  });

  test('is sent although it appears far behind the highest id', async () => {
    const { database, smtp } = await setUp();
    const late = await insertRow(database, { ACH: '1' });
    await insertRows(database, 1500, { ACH: '1' });
    await database.query(`delete from _send where ID_SEND = ${late}`);
    const newest = await insertRow(database, { EMAIL: 'newest@example.test' });
    await expect.poll(() => marksOf(database, newest)).toMatchObject({ ach: '1' });

    const insert = insertion({ ID_SEND: late, EMAIL: 'late@example.test' });
    await database.query(
      engine === 'mssql' ? `set identity_insert _send on; ${insert}; set identity_insert _send off` : insert,
    );
    await expect.poll(() => smtp.recipients()).toEqual(['newest@example.test', 'late@example.test']);
  });

  test('is never sent if its transaction rolls back', async () => {
    const { app, database, smtp } = await setUp({ start: false });
    const transaction = await database.begin();
    await insertRow(transaction, { EMAIL: 'undone@example.test' });
    const pass = app.work.once(Date.now());
    // SQLite has one writer, so there the pass may have to wait for the transaction to end.
    if (engine === 'mssql') await pass;
    await transaction.rollback();
    await pass;
    await insertRow(database, { EMAIL: 'kept@example.test' });
    await app.work.once(Date.now());
    expect(smtp.recipients()).toEqual(['kept@example.test']);
  });
});
