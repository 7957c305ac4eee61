import { describe, expect, test } from 'vitest';
import { MESSAGE } from '../support/client.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';

const postRaw = (api, body, type = 'application/json') =>
  api
    .post('/v1/messages')
    .set('content-type', type)
    .serialize((given) => given)
    .send(body);

describe.each(ENGINES)('enqueue on %s', (engine) => {
  test('every field reaches its column, and the mail its recipients', async () => {
    const { api, smtp, database } = await setUp(engine);
    const codes = {
      prx: 'FV',
      firma: 'ACME',
      oddzial: 'W1',
      mpk: 'M-7',
      rolasys: 'KS',
      login: 'ola',
      ddowod: '2027-03-01',
    };
    const references = { refno: '-9223372036854775808', refnoGroup: '9223372036854775807', refnoTemplate: '12' };
    const fields = {
      to: 'Żuk, Łucja <a@example.test>',
      cc: 'b@example.test',
      bcc: 'c@example.test',
      replyTo: 'r@example.test',
      subject: 'Faktura 對帳單',
      html: '<p>Żółć 😊</p>',
      text: 'Żółć',
    };
    const id = await api.enqueue({
      ...fields,
      ...codes,
      ...references,
      account: 'sys',
      priority: 'high',
      firma: 'ACME  ',
    });

    const message = await api.reaches(id, 'Y');
    expect(message).toMatchObject({
      ...fields,
      ...codes,
      ...references,
      account: 'SYS',
      priority: 'high',
      status: 'sent',
      ach: '1',
      repeat: 1,
      retries: 0,
      diagnosis: { code: 'sent' },
    });
    expect(
      await database.query(
        'select ACH, [REPEAT], DW, UDW, REPLY_TO, KONTO_MAIL, PRX, FIRMA, ODDZIAL, MPK, ROLASYS, [LOGIN] from _send',
      ),
    ).toEqual([
      {
        ACH: '1',
        REPEAT: 1,
        DW: fields.cc,
        UDW: fields.bcc,
        REPLY_TO: fields.replyTo,
        KONTO_MAIL: 'SYS',
        PRX: 'FV',
        FIRMA: 'ACME',
        ODDZIAL: 'W1',
        MPK: 'M-7',
        ROLASYS: 'KS',
        LOGIN: 'ola',
      },
    ]);
    const mail = await smtp.parsed();
    expect(smtp.recipients()).toEqual(['a@example.test', 'b@example.test', 'c@example.test']);
    expect(mail).toMatchObject({
      subject: fields.subject,
      html: fields.html,
      text: fields.text,
      messageId: message.messageId,
    });
    expect(mail.to.value).toEqual([{ name: 'Żuk, Łucja', address: 'a@example.test' }]);
    expect(mail.replyTo.text).toBe('r@example.test');
    const raw = await api.get(`/v1/messages/${id}/raw`).buffer(true);
    expect(raw.headers['content-type']).toBe('message/rfc822');
    expect(raw.text).toBe(smtp.messages[0].raw.toString());
  });

  test('takes input as programs really write it', async () => {
    const { api } = await setUp(engine, { role: 'api' });
    const accepted = async (request) => api.message((await api.ok(request, 202)).id);
    expect(
      await accepted(
        postRaw(
          api,
          '\ufeff{"to":"a@example.test","text":"id 12345678901234567890 \\" 1","refno":9007199254740993}',
          'application/x-www-form-urlencoded',
        ),
      ),
    ).toMatchObject({
      refno: '9007199254740993',
      text: 'id 12345678901234567890 " 1',
    });
    const latin2 = Buffer.concat([
      Buffer.from('{"to":"a@example.test","text":"'),
      Buffer.from([0xa3, 0xf3, 0x64, 0x9f]),
      Buffer.from('"}'),
    ]);
    expect((await accepted(postRaw(api, latin2, 'application/json; charset=windows-1250'))).text).toBe('Łódź');
    expect((await postRaw(api, latin2)).body.detail).toMatch(/body: .*not utf-8/);
    const loose = {
      ...MESSAGE,
      to: ['a@example.test; b@example.test', ''],
      cc: null,
      refno: '',
      account: '',
      sendAt: null,
      attachments: null,
      ddowod: '2027-03-01T00:00:00',
    };
    expect(await accepted(api.post('/v1/messages', loose))).toMatchObject({
      to: 'a@example.test; b@example.test',
      cc: null,
      refno: '0',
      ddowod: '2027-03-01',
    });
  });

  test('bad input gets a 400 that names the field and the cause, and stores nothing', async () => {
    const { api, database } = await setUp(engine, { role: 'api', config: { timezone: 'Europe/Warsaw' } });
    for (const [fields, detail] of [
      [{ to: 'a@example.test; brak' }, 'to: "brak" is not an e-mail address'],
      [{ to: ' ; ' }, 'to: at least one recipient'],
      [{ to: 5 }, 'to: must be'],
      [{ cc: `${'a'.repeat(60)}@example.test;`.repeat(3) }, 'cc: is longer than the limit of 150'],
      [{ text: null }, 'html: a message needs'],
      [{ subjcet: 'x' }, 'subjcet: is unknown'],
      [{ refno: '9223372036854775808' }, 'refno: "9223372036854775808" is not a whole number within 64 bits'],
      [{ refno: 1.5 }, 'refno: must be'],
      [{ prx: 'ABCDEF' }, 'prx: is longer than the limit of 5'],
      [{ account: 'NOPE' }, 'account: there is no account "NOPE"'],
      [{ priority: 'urgent' }, 'priority: must be one of high, normal, low'],
      [{ ddowod: '01/03/2027' }, 'ddowod:'],
      [{ ddowod: '2027-02-30' }, 'ddowod:'],
      [{ sendAt: 'tomorrow' }, 'sendAt: "tomorrow" is not an ISO 8601 time'],
      [{ sendAt: '2037-10-25T02:30' }, 'happens twice'],
      [{ expiresAt: '2020-01-01T00:00:00Z' }, 'expiresAt: is in the past'],
      [{ subject: 'a\u0000b' }, 'subject: holds a NUL'],
      [{ sendAsUser: true, login: 'nobody' }, 'login: there is no user "nobody"'],
      [{ text: null, refnoTemplate: 9 }, 'refnoTemplate: there is no template 9'],
      [{ attachments: [{ filename: 'a', path: '/etc/hosts' }] }, 'attachments[0].path: is unknown'],
      [{ attachments: [{ filename: 'a', content: 'C:\\docs\\a.pdf' }] }, 'attachments[0].content: is not base64'],
      [{ attachments: [{ filename: 'a', content: '', contentType: 'a/b\r\nBcc: x' }] }, 'attachments[0].contentType'],
    ]) {
      const response = await api.post('/v1/messages', { ...MESSAGE, ...fields });
      expect(response.body).toMatchObject({
        status: 400,
        title: 'Bad Request',
        detail: expect.stringContaining(detail),
      });
      expect(response.type).toBe('application/problem+json');
    }
    for (const body of ['{"to":', '[]', '']) expect((await postRaw(api, body)).status).toBe(400);
    expect(await database.query('select ID_SEND from _send')).toEqual([]);
  });

  test('twenty parallel requests with one idempotency key, over two instances, make one mail', async () => {
    const { api, another, smtp, database } = await setUp(engine);
    const apis = [api, (await another()).api];
    const answers = await Promise.all(
      Array.from({ length: 20 }, (_, index) =>
        apis[index % 2].post('/v1/messages', MESSAGE).set('idempotency-key', 'k1'),
      ),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(19).fill(200), 202]);
    expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
    await api.reaches(answers[0].body.id, 'Y');
    expect(await database.query('select ID_SEND from _send')).toHaveLength(1);
    expect(smtp.messages).toHaveLength(1);
  });

  test('an idempotency key stands for one body, under one key name', async () => {
    const other = 'another-key-0123456789';
    const { api } = await setUp(engine, {
      role: 'api',
      config: { keys: [{ name: 'other', key: other, scopes: ['send'] }] },
    });
    const message = { ...MESSAGE, idempotencyKey: 'k', expiresAt: new Date(Date.now() + 3000).toISOString() };
    const id = await api.enqueue(message);
    const reordered = { cc: null, ...Object.fromEntries(Object.entries(message).reverse()) };
    expect((await api.ok(api.post('/v1/messages', reordered))).id).toBe(id);
    expect((await api.post('/v1/messages', { ...message, text: 'Other' })).status).toBe(409);
    expect(await api.as(other).enqueue({ idempotencyKey: 'k' })).not.toBe(id);
    await expect
      .poll(async () => (await api.post('/v1/messages', { ...message, idempotencyKey: null })).status, {
        interval: 500,
      })
      .toBe(400);
    expect((await api.ok(api.post('/v1/messages', message))).id).toBe(id);
  });

  test('a batch is taken whole or not at all, unless it is partial', async () => {
    const { api, database } = await setUp(engine, { role: 'api' });
    const messages = [
      { to: 'a@example.test', subject: 'Own' },
      { to: 'brak' },
      { too: 'x' },
      { to: 'b@example.test', subject: null },
    ];
    const refused = await api.ok(api.post('/v1/messages/batch', { defaults: MESSAGE, messages }), 400);
    expect(refused.detail).toMatch(/messages\[1\]: to: "brak".*messages\[2\]: too: is unknown/);
    expect(refused.errors.map(({ index }) => index)).toEqual([1, 2]);
    expect(await database.query('select ID_SEND from _send')).toEqual([]);

    const { results } = await api.ok(
      api.post('/v1/messages/batch', { defaults: MESSAGE, messages, partial: true }),
      207,
    );
    expect(results.map((result) => result.state ?? result.error.status)).toEqual(['N', 400, 400, 'N']);
    expect([(await api.message(results[0].id)).subject, (await api.message(results[3].id)).subject]).toEqual([
      'Own',
      'Hello',
    ]);
  });

  test("a batch's key covers all of it, and its items may have their own", async () => {
    const { api, database } = await setUp(engine, { role: 'api' });
    const post = (messages, more) => api.post('/v1/messages/batch', { defaults: MESSAGE, messages, ...more });
    const first = await api.ok(post([{ refno: 1 }, { refno: 2 }]).set('idempotency-key', 'b'), 202);
    expect(await api.ok(post([{ refno: 1 }, { refno: 2 }]).set('idempotency-key', 'b'))).toEqual(first);
    await api.ok(post([{ refno: 3 }]).set('idempotency-key', 'b'), 409);

    const one = await api.enqueue({ idempotencyKey: 'i' });
    const { results } = await api.ok(
      post([{ idempotencyKey: 'i' }, { idempotencyKey: 'j' }, { idempotencyKey: 'j' }]),
      202,
    );
    expect(results.map(({ id }) => id)).toEqual([one, results[1].id, results[1].id]);
    await api.ok(post([{ refno: 8 }, { idempotencyKey: 'i', refno: 9 }]), 409);
    await api.ok(post([{}], { defaults: { ...MESSAGE, idempotencyKey: 'd' } }), 400);
    expect(await database.query('select ID_SEND from _send')).toHaveLength(4);
  });

  test('a batch of more than 100 is low priority by default', async () => {
    const { api } = await setUp(engine, { role: 'api' });
    const priorityOf = async (...batch) => (await api.message((await api.enqueueMany(...batch))[0])).priority;
    expect([await priorityOf(100), await priorityOf(101), await priorityOf(101, { priority: 'high' })]).toEqual([
      'normal',
      'low',
      'high',
    ]);
  });
});

test("a row that the table's trigger refuses fails no other caller", async () => {
  const { api, database } = await setUp('sqlite', { role: 'api' });
  await database.query(
    "create trigger picky before insert on _send when new.PRX = 'BAD' begin select raise(abort, 'no'); end",
  );
  const answers = await Promise.all(
    ['OK', 'BAD', 'OK', 'OK'].map((prx) => api.post('/v1/messages', { ...MESSAGE, prx })),
  );
  expect(answers.map(({ status }) => status)).toEqual([202, 500, 202, 202]);
  expect(await database.query('select ID_SEND from _send')).toHaveLength(3);
});
