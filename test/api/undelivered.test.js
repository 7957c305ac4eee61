import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { causeOf } from '../../src/domain/cause.js';
import { ENGINES } from '../support/database.js';
import { insertRow, insertRows } from '../support/erp-rows.js';
import { setUp } from '../support/harness.js';
import { KEY, runOutbox } from '../support/process.js';
import { rowsOfXlsx } from '../support/xlsx.js';

let queueIds = 4000;
const script = (step, { address }) =>
  step === 'rcpt' && address.startsWith('gone')
    ? `550 5.1.1 <${address}>: No such user (queue 4Xz${queueIds++})`
    : undefined;

/** Messages 1 to 5: sent, dead twice, partly refused, and held. */
async function mailing(engine) {
  const world = await setUp(engine, { smtp: { script }, config: { timezone: 'Europe/Warsaw' } });
  const { api, database } = world;
  const send = async (state, refno, fields) =>
    api.reaches(await api.enqueue({ refno, refnoGroup: 9, ...fields }), state);
  await send('Y', 1);
  await send('D', 2, { to: 'gone1@example.test', subject: '=1+1' });
  await send('D', '9007199254740993', { to: 'gone2@example.test' });
  await send('Y', 4, { cc: 'gone3@example.test', prx: 'FV' });
  await insertRow(database, { ACH: 'H', REFNO_GROUP: 9 });
  return { ...world, ids: async (query) => (await api.read(`/v1/messages?${query}`)).items.map(({ id }) => id) };
}

const download = async (api, query) =>
  Buffer.from(
    await (await fetch(`${api.url}/v1/messages/export?${query}`, { headers: { 'x-api-key': KEY } })).arrayBuffer(),
  );

describe.each(ENGINES)('who did not get it, on %s', (engine) => {
  test('is one list, one group for each cause, and counts in the diagnosis', async () => {
    const { api, ids } = await mailing(engine);
    expect([await ids('undelivered=true'), await ids('undelivered=false'), await ids('state=d,%20H')]).toEqual([
      [5, 4, 3, 2],
      [1],
      [5, 3, 2],
    ]);
    await api.ok(api.get('/v1/messages?state=D,Q'), 400);

    const { items } = await api.read('/v1/dead-letters');
    expect(items).toMatchObject([{ lastError: '550 5.1.1 … No such user (queue …', count: 2 }]);
    expect(await ids(`lastError=${encodeURIComponent(items[0].lastError)}`)).toEqual([3, 2]);
    expect((await api.read('/v1/status?refnoGroup=9')).diagnosis).toMatchObject({
      code: 'dead',
      summary: '5 messages: 2 could not be sent, 1 held, 1 sent to only some recipients, 1 sent.',
    });
  });

  test('is exported with a row for each recipient', async () => {
    const { api } = await mailing(engine);
    const [names, ...cells] = await rowsOfXlsx(await download(api, 'undelivered=true&refnoGroup=9'));
    expect(cells.map((row) => Object.fromEntries(names.map((name, place) => [name, row[place]])))).toMatchObject([
      { id: 5, status: 'held', recipient: 'a@example.test', reason: expect.stringContaining('held') },
      { id: 4, recipient: 'a@example.test', recipientStatus: 'sent', refno: 4, sentAt: expect.any(Date) },
      {
        id: 4,
        recipient: 'gone3@example.test',
        recipientStatus: 'refused',
        reason: expect.stringContaining('No such user'),
      },
      { id: 3, refno: '9007199254740993' },
      { id: 2, subject: '=1+1' },
    ]);
    expect((await download(api, 'format=csv&refno=2')).toString()).toMatch(
      /^\ufeffid,.*\r\n2,.*,gone1@example.test,refused,.*,'=1\+1,.*\r\n$/,
    );
  });

  test('a grid gets the usual status of each reference, in order', async () => {
    const { api } = await mailing(engine);
    const refnos = [4, '9007199254740993', 77, 1, 4];
    const { items } = await api.ok(api.post('/v1/status', { refnos }));
    const oneByOne = refnos.map(async (refno) => ({
      refno: String(refno),
      ...(await api.read(`/v1/status?refno=${refno}`)),
    }));
    expect(items).toEqual(await Promise.all(oneByOne));

    const many = Array.from({ length: 1000 }, (_, place) => 1000 - place);
    const narrowed = await api.ok(api.post('/v1/status', { refnos: many, prx: 'FV' }));
    expect(narrowed.items.filter(({ total }) => total)).toMatchObject([{ refno: '4' }]);
    for (const wrong of [[...many, 1001], [1, 0], ['x']]) await api.ok(api.post('/v1/status', { refnos: wrong }), 400);
  });
});

test('`outbox export` saves every page of a long search', async () => {
  const { api, database } = await setUp('sqlite', { role: 'api', start: false });
  await insertRows(database, 21_000, { ACH: '1' });
  const file = join(database.folder, 'all.csv');
  expect(
    await runOutbox(['export', file, '--state', 'Y,D'], { OUTBOX_URL: api.url, OUTBOX_API_KEY: KEY }),
  ).toMatchObject({ code: 0 });
  expect(new Set(readFileSync(file, 'utf8').match(/n\d+@example.test/g)).size).toBe(21_000);
});

test.each([
  ['550 5.1.1 <a@x.test>: User unknown', '550 5.1.1 <b.c@y.test>: User unknown'],
  [
    '550-5.1.1 No such account. d2e1a72fcca58-7a1si93b3a.12 - gsmtp',
    '550-5.1.1 No such account. ffacd0b85a97d-42si11f8f.7 - gsmtp',
  ],
  [
    '550 5.4.1 Access denied. [AM4PEPF0.eurprd.test 2027-01-04T10:00:00.1Z 08DE1]',
    '550 5.4.1 Access denied. [DB5PEPF1.eurprd.test 2027-02-05T11:12:00.9Z 08DF7]',
  ],
  [
    '554 Refused at Mon, 4 Jan 2027 10:00:00 +0100, id=ABCDEFABCD',
    '554 Refused at Tue, 23 Feb 2027 23:10:09 +0100, id=4F1B2C0D9E',
  ],
  ['No good address: jan kowalski', 'No good address: brak'],
  ['to: "jan kowalski" is not an e-mail address', 'to: "brak" is not an e-mail address'],
])('%s has the cause of %s', (one, other) => {
  expect(causeOf(one)).toBe(causeOf(other));
});

test('codes, accounts and templates tell causes apart', () => {
  const reasons = [
    '550 5.1.1 No',
    '550 5.2.1 No',
    '554 5.2.1 No',
    'there is no template 7,',
    'there is no template 8,',
    'no account "M365"',
    'no account "M366"',
  ];
  expect(reasons.map(causeOf)).toEqual(reasons);
});
