import { execSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { Person } from '../../src/services/erasure/person.js';
import { ENGINES } from '../support/database.js';
import { insertRow } from '../support/erp-rows.js';
import { latch, owned, setUp } from '../support/harness.js';
import { sleep } from '../support/net.js';
import { KEY, runOutbox } from '../support/process.js';
import { idIn, smtpDialogue } from '../support/smtp-client.js';
import { runOnce } from '../support/watching.js';

const ADDRESS = 'zofia.kruk@example.test';
const NAMED = `Zofia Królik <Zofia.Kruk@example.test>`;
const TRACES = /zofia|kruk|Królik|her private|aGVyIHByaXZhdGU/i;
const file = (text) => [{ filename: 'a.txt', content: btoa(text) }];
const erase = (api, more) => api.ok(api.post('/v1/erasures', { address: ADDRESS, ...more }));

async function everythingIn({ engine, query, folder }) {
  // By another process: closing a file here would drop the service's own locks on it.
  if (engine === 'sqlite') return execSync('cat outbox.db*', { cwd: folder, encoding: 'utf8', maxBuffer: 1e9 });
  const tables = await query(
    `select TABLE_NAME as name from INFORMATION_SCHEMA.TABLES where TABLE_TYPE = 'BASE TABLE' and TABLE_SCHEMA = 'dbo'`,
  );
  const rows = await Promise.all(tables.map(({ name }) => query(`select * from ${name}`)));
  return rows.flat().flatMap(Object.values).join('\n');
}

describe.each(ENGINES)('an erasure, on %s', (engine) => {
  test('leaves no trace, keeps references, states and times, and sends nothing again', async () => {
    const world = await setUp(engine, { config: { smtpServer: { port: 0 } } });
    const { api, smtp, database } = world;
    const send = async (fields, state = 'Y') => api.reaches(await api.enqueue({ refno: 7, ...fields }), state);
    const hers = {
      to: NAMED,
      subject: 'her private subject',
      html: '<p>her private body 林</p>',
      text: 'her private text',
      attachments: file('her private file'),
    };
    await send(hers);
    await insertRow(database, { ACH: '1', EMAIL: ADDRESS, MAIL_CONTENT: 'her private history' });
    await runOnce(world, 'tidy', { task: 'archive', params: { olderThanDays: 0 } });
    await insertRow(database, { ACH: '1', EMAIL: ADDRESS, MAIL_CONTENT: 'her private history' });
    const only = await send({ ...hers, cc: 'boss@example.test' });
    const shared = await send({
      to: `林 <jan@example.test>; ${NAMED}`,
      subject: 'Meeting',
      text: 'With Zofia Królik 林',
      attachments: file('agenda'),
    });
    const mention = await send({ text: `Write to ${ADDRESS}.` });
    const stranger = await send({ to: 'anna.z@example.test', text: 'Stays' });
    const client = await owned(smtpDialogue(world.smtpPort));
    await api.reaches(
      idIn(
        await client.send(`To: a@example.test\r\nCc: ${NAMED},\r\n b@example.test\r\n\r\nMinutes`, [
          'a@example.test',
          ADDRESS,
        ]),
      ),
      'Y',
    );
    smtp.script = (step, { address }) =>
      step === 'rcpt' && /kruk/i.test(address) ? `550 5.1.1 <${address}>: User unknown` : undefined;
    const corrected = await send({ to: NAMED, text: 'Kept' }, 'D');
    await api.ok(api.post(`/v1/messages/${corrected.id}/requeue`, { to: 'right@example.test' }));
    await api.reaches(corrected.id, 'Y');
    const dead = await send(hers, 'D');
    const waiting = await api.enqueue({ ...hers, cc: 'boss@example.test', sendAt: '2099-01-01' });
    await api.ok(api.put(`/v1/suppressions/${ADDRESS}`, { detail: 'Zofia Królik asked' }));
    await api.ok(api.put('/v1/users/zk', { name: 'Zofia Królik', email: ADDRESS }));
    await api.ok(api.delete('/v1/users/zk'), 204);
    await api.ok(api.post('/v1/runs', { method: 'job', error: `No ${ADDRESS}` }), 201);
    await api.ok(
      api
        .post('/v1/messages/batch', {
          partial: true,
          defaults: { text: 'x', sendAt: '2099-01-01' },
          messages: [{ to: 'a@example.test' }, { to: `x ${ADDRESS}` }],
        })
        .set('idempotency-key', 'k'),
      207,
    );
    const sentBefore = smtp.messages.length;

    expect(await erase(api, { dryRun: true })).toEqual({ messages: 10, namedIn: [] });
    expect(await everythingIn(database)).toMatch(TRACES);
    expect(await erase(api)).toEqual({ messages: 10, namedIn: [] });
    expect(
      TRACES.exec(await everythingIn(database))?.input.match(new RegExp(`.{0,80}(${TRACES.source}).{0,80}`, 'gis')),
    ).toBeUndefined();

    const { state, refno, sentAt, createdAt } = only;
    expect(await api.message(only.id)).toMatchObject({
      state,
      refno,
      sentAt,
      createdAt,
      erased: true,
      subject: '',
      html: null,
      attachments: [],
      cc: 'boss@example.test',
    });
    expect(await api.message(shared.id)).toMatchObject({
      to: '"林" <jan@example.test>',
      subject: 'Meeting',
      text: 'With [erased] 林',
      attachments: shared.attachments,
    });
    expect([await api.message(mention.id), await api.message(corrected.id)]).toMatchObject([
      { text: 'Write to [erased].' },
      { text: 'Kept', state: 'Y' },
    ]);
    expect([
      await api.message(stranger.id),
      (await api.message(dead.id)).state,
      (await api.message(waiting)).state,
    ]).toEqual([stranger, 'D', 'X']);
    for (const path of [`${only.id}/raw`, `${shared.id}/raw`, '1/raw', '2/raw', '3/raw'])
      await api.ok(api.get(`/v1/messages/${path}`), 410);
    for (const path of [`${only.id}/resend`, `${dead.id}/requeue`])
      await api.ok(api.post(`/v1/messages/${path}`, { to: 'b@example.test' }), 410);
    expect((await api.read('/v1/audit')).items[0]).toMatchObject({ action: 'messages.erase', after: { messages: 10 } });
    expect(await erase(api)).toMatchObject({ messages: 0 });

    expect((await send({ to: ADDRESS }, 'D')).lastError).toMatch(/^Suppressed/);
    expect(smtp.messages).toHaveLength(sentBefore);
  });

  test('waits for a message that is being sent, and lets waiting mail go on to the others', async () => {
    const answer = latch();
    const { api, smtp, database } = await setUp(engine, {
      account: { connections: 1 },
      smtp: { script: (step) => (step === 'message' ? answer : undefined) },
    });
    await api.reaches(await api.enqueue({ to: NAMED }), 'R');
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const shared = await api.enqueue({ to: 'jan@example.test', cc: NAMED });
    const erasing = erase(api);
    await sleep(500);
    answer.open();
    expect(await erasing).toMatchObject({ messages: 2 });
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await api.reaches(shared, 'Y');
    expect(smtp.messages[1].to).toEqual(['jan@example.test']);
    expect(TRACES.test(await everythingIn(database))).toBe(false);
  });
});

test('mail that came by SMTP leaves with its content untouched, and a later erasure takes the rest', async () => {
  const { api, smtp, smtpPort, database } = await setUp('sqlite', { config: { smtpServer: { port: 0 } } });
  const client = await owned(smtpDialogue(smtpPort));
  await api.ok(api.post('/v1/accounts/SYS/pause'));
  const content = `Subject: About ${ADDRESS}\r\nContent-Transfer-Encoding: base64\r\n\r\n${btoa(`Write to ${ADDRESS}`)}`;
  const blind = Array.from({ length: 7 }, (_, place) => `customer0${place}@example.test`);
  await client.send(`To: a@example.test\r\nCc: ${NAMED}\r\n${content}`, ['a@example.test', ADDRESS]);
  await client.send('Subject: News\r\n\r\nFor all', [...blind.slice(0, 6), ADDRESS]);
  await client.send(`To: ${NAMED}\r\n\r\nher private letter`, [ADDRESS, ...blind]);
  await client.send(`From: ${NAMED}\r\nTo: a@example.test\r\n\r\nA scan`);

  expect(await erase(api)).toEqual({ messages: 4, namedIn: [{ kind: 'message', name: '1' }] });
  await api.ok(api.post('/v1/accounts/SYS/resume'));
  for (const [place, state] of [...'YYXY'].entries()) await api.reaches(place + 1, state);
  expect(smtp.messages.some(({ raw }) => raw.includes(content))).toBe(true);
  expect(smtp.recipients().toSorted()).toEqual(['a@example.test', 'a@example.test', ...blind.slice(0, 6)]);

  expect(await erase(api)).toEqual({ messages: 1, namedIn: [] });
  expect((await api.message(1)).text).toBe('Write to [erased]');
  expect(TRACES.test(await everythingIn(database))).toBe(false);
});

test('a row that has not been picked up loses its attachments too', async () => {
  const { api, database } = await setUp('sqlite', { start: false });
  const id = await insertRow(database, { EMAIL: ADDRESS, LOGIN: ADDRESS });
  await database.query(`insert into outbox_attachment values (${id}, 'a.txt', 'her private file', null, null)`);
  await erase(api);
  expect([(await api.message(id)).state, TRACES.test(await everythingIn(database))]).toEqual(['X', false]);
});

test('`outbox erase` reports the settings that name the address, and leaves them alone', async () => {
  const { api } = await setUp('sqlite', { config: { tasks: { stock: { sql: 'select 1' } } } });
  await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { recipients: `it@example.test\n${ADDRESS}` }));
  await api.ok(
    api.put('/v1/schedules/stock', { cron: '0 0 1 1 *', task: 'stock', mail: { to: NAMED, subject: 'Stock' } }),
  );
  await api.ok(api.put('/v1/users/zk', { name: 'Zofia', email: ADDRESS }));
  const { code, stdout } = await runOutbox(['erase', ADDRESS], { OUTBOX_URL: api.url, OUTBOX_API_KEY: KEY });
  expect([code, stdout.match(/(monitor|schedule|user) \w+/g)]).toEqual([
    0,
    ['monitor MAILQ_STUCK', 'schedule stock', 'user zk'],
  ]);
  expect((await api.read('/v1/users/zk')).email).toBe(ADDRESS);
});

test.each([
  ['Ewa <EWA@firma.pl>, see ewa@firma.pl.', '[erased] <[erased]>, see [erased].'],
  ['jan.ewa@firma.pl ewa@firma.pl.com newa@firma.pl ewa@firma.plus ewa@other.pl ewa.k@firma.pl jan@ewa.pl', null],
  ['請寄給ewa@firma.pl謝謝', '請寄給[erased]謝謝'],
  ['Ewakuacja, <ewa>Ewa</ewa>, /ewa/1, Ewa.pdf', null],
  ['EWA NOWAK, Ewa Nowakowska, ?to=ewa%40firma.pl', '[erased], Ewa Nowakowska, ?to=[erased]'],
  ['Ewa&nbsp;Nowak; Ewa\r\nNowak; Ewa\u00a0Nowak; NOWAK EWA', Array(4).fill('[erased]').join('; ')],
  ['Jan Nowak, Ewa Lis', null],
  ['ewa&#64;firma.pl, ewa＠firma.pl', '[erased], [erased]'],
])('%s becomes %s', (text, expected) => {
  const person = new Person({ name: 'Ewa', address: 'ewa@firma.pl' });
  person.learnName('Ewa Nowak');
  expect(person.scrub(text)).toBe(expected ?? text);
});

test('an address is found as a template escapes it, and a name in the order of a letter', () => {
  const person = new Person({ name: "O'Neil, Ann", address: "o'neil@firma.pl" });
  expect(person.scrub('Dear Ann O&#39;Neil, o&#39;neil@firma.pl')).toBe('Dear [erased], [erased]');
});
