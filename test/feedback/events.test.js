import { describe, expect, test } from 'vitest';
import { trimOldData } from '../../src/services/operations/housekeeping.js';
import { DAY } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { insertRow, updateRow } from '../support/erp-rows.js';
import { setUp } from '../support/harness.js';
import { sleep } from '../support/net.js';
import { refusingGone } from '../support/smtp-server.js';

const LATER = '2099-01-01';
const keyOf = (name, scopes, more) => ({ name, key: `${name}-0123456789abcdef`, scopes, ...more });

describe.each(ENGINES)('the event feed, on %s', (engine) => {
  test('tells each ending with the references and the recipients as they were then', async () => {
    const { api, database } = await setUp(engine, { smtp: { script: refusingGone } });
    const references = { refno: '9007199254740993', refnoGroup: '2', refnoTemplate: '3', prx: 'FV', firma: 'ACME' };
    const sent = await api.enqueue({ ...references, cc: 'gone@example.test' });
    await api.reaches(sent, 'Y');
    const dead = await api.enqueue({ to: 'gone@example.test' });
    await api.reaches(dead, 'D');
    await api.ok(api.post(`/v1/messages/${dead}/requeue`, { to: 'b@example.test' }));
    await api.reaches(dead, 'Y');
    const cancelled = await api.enqueue({ sendAt: LATER });
    await api.ok(api.post(`/v1/messages/${cancelled}/cancel`));
    const held = await insertRow(database, { ACH: 'H', REFNO: 5 });
    await expect.poll(async () => (await api.read('/v1/events')).items).toHaveLength(5);
    await database.query(`delete from _send where ID_SEND = ${held}`);
    await expect.poll(async () => (await api.read('/v1/events')).items).toHaveLength(6);

    const { items } = await api.read('/v1/events');
    const pending = [{ address: 'a@example.test', status: 'pending' }];
    expect(items).toMatchObject([
      {
        type: 'message.sent',
        data: { id: sent, state: 'Y', ...references, recipients: [{ status: 'sent' }, { status: 'refused' }] },
      },
      {
        type: 'message.dead',
        data: { id: dead, state: 'D', recipients: [{ address: 'gone@example.test', reply: '550 5.1.1 No such user' }] },
      },
      { type: 'message.sent', data: { id: dead, state: 'Y', recipients: [{ address: 'b@example.test' }] } },
      { type: 'message.cancelled', data: { id: cancelled, state: 'X', recipients: pending } },
      { type: 'message.held', data: { id: held, state: 'H', refno: '5', recipients: pending } },
      { type: 'message.cancelled', data: { id: held, state: 'X', refno: '5', recipients: pending } },
    ]);
    expect(new Set(items.map(({ id }) => id)).size).toBe(6);
  });

  test('follows an edit of the references', async () => {
    const { api, database } = await setUp(engine);
    const id = await api.enqueue({ sendAt: LATER, firma: 'A' });
    await updateRow(database, id, `FIRMA = 'B', REFNO_TEMPLATE = 4`);
    await api.ok(api.post(`/v1/messages/${id}/cancel`));
    expect((await api.read('/v1/events')).items).toMatchObject([{ data: { firma: 'B', refnoTemplate: '4' } }]);
  });

  test('a reader that follows the cursor while two instances send gets each event once', async () => {
    const { api, another } = await setUp(engine, { account: { connections: 8 } });
    await another();
    const enqueuing = api.enqueueMany(120);
    const seen = [];
    for (let cursor = '0'; seen.length < 120;) {
      const { items, nextCursor } = await api.read(`/v1/events?after=${cursor}&wait=20&limit=7`);
      seen.push(...items.map(({ data }) => data.id));
      cursor = nextCursor;
    }
    expect(seen.sort((a, b) => a - b)).toEqual(await enqueuing);
  });

  test('a key sees its own companies or its own mail, and a status key nothing', async () => {
    const keys = [keyOf('acme', ['read'], { firma: ['acme'] }), keyOf('shop', ['send']), keyOf('desk', ['status'])];
    const { api } = await setUp(engine, { config: { keys } });
    const [acme, shop, desk] = keys.map(({ key }) => api.as(key));
    const ids = [await api.enqueue({ firma: 'ACME' }), await shop.enqueue({ firma: 'OTHER' }), await api.enqueue()];
    for (const id of ids) await api.reaches(id, 'Y');
    const seenBy = async (client) => (await client.read('/v1/events')).items.map(({ data }) => data.id);
    expect([await seenBy(acme), await seenBy(shop)]).toEqual([[ids[0]], [ids[1]]]);
    expect((await acme.read('/v1/events')).nextCursor).toBe('3');
    await api.ok(desk.get('/v1/events'), 403);
  });

  test('wait answers as soon as there is an event, or with none when the time is up', async () => {
    const { api } = await setUp(engine);
    expect(await api.read('/v1/events?after=now&wait=0.3')).toEqual({ items: [], nextCursor: '0' });
    const waiting = api.read('/v1/events?after=0&wait=50');
    await sleep(300);
    const id = await api.enqueue();
    expect((await waiting).items).toMatchObject([{ data: { id } }]);
  });

  test('a deleted row leaves the feed its events without addresses, and after 30 days a cursor before them is a 410', async () => {
    const { api, core, database } = await setUp(engine);
    for (const _ of [1, 2]) await api.reaches(await api.enqueue(), 'Y');
    await database.query('delete from _send where ID_SEND = 1');
    await trimOldData(core, Date.now(), { atOnce: true });
    expect((await api.read('/v1/events')).items.map(({ data }) => data.recipients.length)).toEqual([0, 1]);

    await trimOldData(core, Date.now() + 31 * DAY);
    expect(await api.read('/v1/events?after=2')).toEqual({ items: [], nextCursor: '2' });
    for (const cursor of [0, 1, 3]) await api.ok(api.get(`/v1/events?after=${cursor}`), 410);
    expect(await api.read('/v1/events')).toEqual({ items: [], nextCursor: '2' });
  });
});
