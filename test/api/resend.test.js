import { describe, expect, test } from 'vitest';
import { noteHeard } from '../../src/services/feedback/hearing.js';
import { readRecords } from '../../src/store/records.js';
import { ENGINES } from '../support/database.js';
import { insertRow } from '../support/erp-rows.js';
import { setUp } from '../support/harness.js';
import { refusingGone } from '../support/smtp-server.js';
import { runOnce } from '../support/watching.js';

const GONE = 'gone@example.test';
const start = (engine, config) => setUp(engine, { config, smtp: { script: refusingGone } });
const resend = (api, id, body, status = 202) => api.ok(api.post(`/v1/messages/${id}/resend`, body), status);
const allSent = async (api, query) => (await api.read(`/v1/status?${query}`)).allSent;

describe.each(ENGINES)('sending again, on %s', (engine) => {
  test('makes a new message with the same content and references, once for a key', async () => {
    const { api, smtp } = await start(engine);
    const content = { subject: 'Faktura 對帳單', html: '<p>Zażółć</p>', text: 'Plain', headers: { 'X-Order': '7' } };
    const references = { refno: '9007199254740993', refnoGroup: '2', prx: 'FV', firma: 'ACME', ddowod: '2027-03-01' };
    const attachments = [{ filename: 'a.pdf', content: 'JVBERg==' }];
    const original = await api.reaches(
      await api.enqueue({ ...content, ...references, attachments, cc: 'c@example.test' }),
      'Y',
    );

    const request = { to: 'b@example.test', cc: [], idempotencyKey: 'again' };
    const { id, resendOf } = await resend(api, original.id, request);
    const copy = await api.reaches(id, 'Y');
    expect(copy).toMatchObject({ ...content, ...references, attachments: original.attachments, cc: null, resendOf });
    expect([resendOf, copy.messageId === original.messageId]).toEqual([original.id, false]);
    expect(await resend(api, original.id, request, 200)).toEqual({ id, state: 'Y', resendOf });
    await resend(api, original.id, { ...request, to: 'd@example.test' }, 409);
    expect(smtp.recipients()).toEqual(['a@example.test', 'c@example.test', 'b@example.test']);
    expect(await api.message(original.id)).toMatchObject({
      resentAs: [id],
      history: [{ event: 'sent' }, { event: 'resent', actor: 'admin' }],
    });
  });

  test('works for archived mail, for rows that another sender sent, and not once the content is purged', async () => {
    const world = await start(engine);
    const { api, smtp, database } = world;
    await api.ok(api.put('/v1/templates/7', { subject: 'Order {{ REFNO }}', text: 'First words' }));
    const rendered = await insertRow(database, { SUBJECT: '', MAIL_CONTENT: '', REFNO: 5, REFNO_TEMPLATE: 7 });
    await api.reaches(rendered, 'Y');
    const old = await insertRow(database, { ACH: '1', SUBJECT: 'Old' });
    await api.ok(api.put('/v1/templates/7', { subject: 'Changed', text: 'Other words' }));
    await runOnce(world, 'tidy', { task: 'archive', params: { olderThanDays: 0 } });

    for (const id of [rendered, old]) await api.reaches((await resend(api, id)).id, 'Y');
    expect([await smtp.parsed(1), await smtp.parsed(2)]).toMatchObject([
      { subject: 'Order 5', text: 'First words' },
      { subject: 'Old' },
    ]);
    await runOnce(world, 'tidy', { task: 'archive', params: { olderThanDays: 0, purgeAfterDays: 0 } });
    await resend(api, old, {}, 410);
  });

  test('a failure stops counting once it is resent, unless the resend fails or is cancelled', async () => {
    const { api } = await start(engine);
    const { id } = await api.reaches(await api.enqueue({ to: GONE, refnoGroup: 9 }), 'D');
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const cancelled = await resend(api, id, { to: 'b@example.test' });
    await resend(api, cancelled.id, {}, 409);
    await api.ok(api.post(`/v1/messages/${cancelled.id}/cancel`));
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await api.reaches(await api.enqueue({ refnoGroup: 9 }), 'Y');
    expect(await allSent(api, 'refnoGroup=9')).toBe(false);

    const failed = await api.reaches((await resend(api, id)).id, 'D');
    expect(await allSent(api, 'refnoGroup=9')).toBe(false);
    await api.reaches((await resend(api, failed.id, { to: 'b@example.test' })).id, 'Y');
    expect(await api.read('/v1/status?refnoGroup=9')).toMatchObject({
      allSent: true,
      done: true,
      diagnosis: { code: 'sent', summary: '5 messages: 2 sent, 1 cancelled, 2 replaced by later mail.' },
    });
    expect(await api.ok(api.post('/v1/messages/requeue', { filter: { state: 'D' } }))).toEqual({ count: 0 });
  });

  test.each([
    ['the same document', { refno: 1 }, {}, true],
    ['REFNO 0', { refno: 0 }, {}, false],
    ['another PRX', { refno: 1 }, { prx: 'ZK' }, false],
    ['another FIRMA', { refno: 1 }, { firma: 'OTHER' }, false],
  ])('an acknowledged failure that is followed by mail for %s', async (_, reference, later, isReplaced) => {
    const { api } = await start(engine);
    const document = { prx: 'FV', refnoGroup: 9, ...reference };
    await api.reaches(await api.enqueue(document), 'Y');
    const { id } = await api.reaches(await api.enqueue({ ...document, to: GONE }), 'D');
    await api.ok(api.post(`/v1/messages/${id}/acknowledge`));
    expect(await allSent(api, 'refnoGroup=9')).toBe(false);
    await api.reaches(await api.enqueue({ ...document, ...later, refnoGroup: 10 }), 'Y');
    expect(await allSent(api, 'refnoGroup=9')).toBe(isReplaced);
  });

  test('requeue corrects cc and bcc, and never passes over a blank correction', async () => {
    const { api, smtp } = await start(engine);
    const { id } = await api.reaches(await api.enqueue({ cc: GONE, bcc: 'gone2@example.test' }), 'Y');
    await api.ok(api.post(`/v1/messages/${id}/requeue`, { cc: ' ' }), 400);
    await api.ok(api.post(`/v1/messages/${id}/requeue`, { to: [], cc: [], bcc: [] }), 400);
    await api.ok(api.post(`/v1/messages/${id}/requeue`, { cc: '林 <c@example.test>', bcc: [] }));
    await expect
      .poll(() => api.message(id))
      .toMatchObject({ state: 'Y', partial: false, cc: '林 <c@example.test>', bcc: null });
    expect(smtp.recipients()).toEqual(['a@example.test', 'c@example.test']);
  });
});

test('a bounce that comes after a resend counts, and a bulk requeue still leaves the original alone', async () => {
  const { api, core } = await start('sqlite');
  const { id } = await api.reaches(await api.enqueue({ refno: 1 }), 'Y');
  await api.reaches((await resend(api, id, { to: 'b@example.test' })).id, 'Y');
  const news = {
    actor: 'test',
    at: Date.now(),
    heardOf: ([address]) => [{ address, status: 'bounced', reply: '550' }],
  };
  await core.store.change(async (batch) =>
    noteHeard(batch, [(await readRecords(batch, [id])).get(id)], news, Date.now()),
  );
  expect(await allSent(api, 'refno=1')).toBe(false);
  expect(await api.ok(api.post('/v1/messages/requeue', { filter: { state: 'Y' } }))).toEqual({ count: 0 });
});

test('a key resends only what it may see and send', async () => {
  const key = 'shop-0123456789abcdef';
  const { api } = await start('sqlite', { keys: [{ name: 'shop', key, scopes: ['send'] }] });
  const shop = api.as(key);
  const [own, foreign] = [await shop.enqueue({ to: GONE, refno: 1 }), await api.enqueue()];
  await api.reaches(own, 'D');
  await resend(shop, foreign, {}, 404);
  await shop.reaches((await resend(api, own, { to: 'b@example.test' })).id, 'Y');
  expect(await allSent(shop, 'refno=1')).toBe(true);
});
