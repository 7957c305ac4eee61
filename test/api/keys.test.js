import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import supertest from 'supertest';
import { describe, expect, test } from 'vitest';
import { MESSAGE } from '../support/client.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { KEY, ROOT } from '../support/process.js';

const secretOf = (name) => `${name}-key-0123456789abcdef`;
const keys = [
  ...['status', 'send', 'send-as', 'runs', 'read'].map((scope) => ({ name: scope, scopes: [scope] })),
  { name: 'acme', scopes: ['admin'], firma: ['ACME'] },
  { name: 'two', scopes: ['send', 'send-as'], firma: ['ACME', 'BETA'], accounts: ['cap'] },
].map((key) => ({ ...key, key: secretOf(key.name) }));
const config = { keys, accounts: { CAP: { from: 'c@example.test', capture: true } } };

const PUBLIC = ['getHealth', 'getLiveness', 'getReadiness', 'receiveMailgunEvent'];
const OWN_MESSAGES = [
  'enqueueMessage',
  'enqueueBatch',
  'getStatus',
  'listMessages',
  'getMessage',
  'getRawMessage',
  'cancelMessage',
  'getStatuses',
  'exportMessages',
  'getAttachment',
  'listEvents',
  'resendMessage',
  'getMe',
];
const OPERATING = ['requeueMessage', 'acknowledgeMessage', 'cancelMessages', 'requeueMessages', 'acknowledgeMessages'];

/** Written out here, apart from the routes' own declarations, so that a new route is closed until it is listed. */
const MAY_CALL = {
  status: ({ id }) => ['getStatus', 'getStatuses', 'getMe'].includes(id),
  send: ({ id }) => OWN_MESSAGES.includes(id),
  'send-as': ({ id }) => id === 'getMe',
  runs: ({ id }) => ['reportRun', 'closeRun', 'getMe'].includes(id),
  read: ({ id, method }) => (method === 'get' && id !== 'listAudit') || id === 'getStatuses',
  acme: ({ id }) => [...OWN_MESSAGES, ...OPERATING].includes(id),
};

test('every route in the OpenAPI file admits just the keys that it should', async () => {
  const { api } = await setUp('sqlite', { role: 'api', config });
  const { paths } = JSON.parse(readFileSync(join(ROOT, 'openapi/openapi.json'), 'utf8'));
  const routes = Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item).map(([method, { operationId }]) => ({
      id: operationId,
      method,
      url: path.replace(/{\w+}/g, '1'),
    })),
  );
  expect(routes.length).toBeGreaterThan(40);
  for (const route of routes) {
    const statusWith = async (key) => (await api.as(key)[route.method](route.url)).status;
    if (PUBLIC.includes(route.id)) {
      expect([401, 403], route.id).not.toContain(await statusWith(null));
      continue;
    }
    expect([await statusWith(null), await statusWith(`${KEY}x`)], route.id).toEqual([401, 401]);
    expect([401, 403, 500], route.id).not.toContain(await statusWith(KEY));
    for (const [name, mayCall] of Object.entries(MAY_CALL)) {
      expect((await statusWith(secretOf(name))) !== 403, `${name} calling ${route.id}`).toBe(mayCall(route));
    }
  }
  await supertest(api.url).get('/v1/accounts').set('x-api-key', KEY).expect(200);
  await supertest(api.url).head('/v1/accounts').expect(401);
  await supertest(api.url).get('/%761/accounts').expect(401);
});

describe.each(ENGINES)('keys on %s', (engine) => {
  test("a key with firma sees and changes only its companies' messages", async () => {
    const { api } = await setUp(engine, { role: 'api', config });
    const acme = api.as(secretOf('acme'));
    const foreign = [await api.enqueue({ refno: 1, firma: 'BETA' }), await api.enqueue({ refno: 1 })];
    const own = await acme.enqueue({ refno: 1 });
    expect((await acme.message(own)).firma).toBe('ACME');
    await acme.ok(acme.post('/v1/messages', { ...MESSAGE, firma: 'BETA' }), 403);
    await acme.ok(acme.post('/v1/messages/batch', { defaults: MESSAGE, messages: [{}, { firma: 'BETA' }] }), 403);
    await acme.ok(acme.get('/v1/messages?firma=BETA'), 403);
    for (const id of foreign) {
      for (const request of [
        acme.get(`/v1/messages/${id}`),
        acme.get(`/v1/messages/${id}/raw`),
        acme.post(`/v1/messages/${id}/cancel`),
      ])
        await acme.ok(request, 404);
    }
    expect((await acme.read('/v1/status?refno=1')).total).toBe(1);
    expect((await acme.read('/v1/messages')).items.map(({ id }) => id)).toEqual([own]);
    expect(await acme.ok(acme.post('/v1/messages/cancel', { filter: { refno: 1 } }))).toEqual({ count: 1 });
    expect((await api.read('/v1/status?refno=1')).counts).toMatchObject({ N: 2, X: 1 });
  });

  test('a send key reaches only what it enqueued, from its own accounts, and as a user only with send-as', async () => {
    const { api } = await setUp(engine, { role: 'api', config });
    const [send, two] = [api.as(secretOf('send')), api.as(secretOf('two'))];
    const others = await api.enqueue({ refno: 1 });
    const own = await send.enqueue({ refno: 1 });
    await send.ok(send.get(`/v1/messages/${others}`), 404);
    await send.ok(send.post(`/v1/messages/${others}/cancel`), 404);
    expect((await send.read('/v1/status?refno=1')).total).toBe(1);
    await send.ok(send.post(`/v1/messages/${own}/cancel`));

    await api.ok(api.put('/v1/users/ola', { name: 'Ola', email: 'ola@example.test' }));
    const asUser = { ...MESSAGE, sendAsUser: true, login: 'ola', firma: 'BETA', account: 'CAP' };
    await send.ok(send.post('/v1/messages', asUser), 403);
    await two.ok(two.post('/v1/messages', { ...asUser, account: null }), 403);
    await two.ok(two.post('/v1/messages', { ...asUser, firma: null }), 403);
    await two.ok(two.post('/v1/messages', asUser), 202);
  });
});

describe.each(ENGINES)('idempotency keys on %s', (engine) => {
  test('count within a company, and last while a key gains one', async () => {
    const firmas = [['ACME'], ['OTHER'], ['THIRD', 'acme']];
    const keys = firmas.map((firma, n) => ({ name: 'shop', key: `shop-key-012345678${n}`, scopes: ['send'], firma }));
    const { api } = await setUp(engine, { role: 'api', config: { keys } });
    const post = (n, more) =>
      api.as(keys[n].key).post('/v1/messages', { to: 'a@example.test', text: 'Body', idempotencyKey: 'one', ...more });
    const answers = [];
    for (const n of [0, 1, 0, 1, 2]) answers.push(await post(n));
    expect(answers.map(({ status, body }) => `${status} ${body.id}`)).toEqual([
      '202 1',
      '202 2',
      '200 1',
      '200 2',
      '200 1',
    ]);
    expect((await post(1, { text: 'Other' })).status).toBe(409);
  });
});
