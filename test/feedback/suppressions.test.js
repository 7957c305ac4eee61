import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { trimOldData } from '../../src/services/operations/housekeeping.js';
import { ENGINES } from '../support/database.js';
import { insertRow } from '../support/erp-rows.js';
import { setUp } from '../support/harness.js';
import { refusingGone } from '../support/smtp-server.js';

const PUBLIC_URL = 'https://mail.example.test/outbox';
const withLists = (engine, options) =>
  setUp(engine, { ...options, config: { publicUrl: `${PUBLIC_URL}/`, ...options?.config } });
const linkIn = ({ raw }) => /^List-Unsubscribe:\s+<(.*)>/m.exec(raw.toString())[1];
const open = (api, link, request) => fetch(link.replace(PUBLIC_URL, api.url), request);
const oneClick = { method: 'POST', body: new URLSearchParams({ 'List-Unsubscribe': 'One-Click' }) };
const refused = (words) => [{ status: 'refused', reply: expect.stringMatching(words) }];

describe.each(ENGINES)('lists and suppressions, on %s', (engine) => {
  test('a redirected message with a suppressed recipient is not called partly sent', async () => {
    const { api } = await setUp(engine, { config: { redirectTo: 'tester@example.test' } });
    await api.ok(api.put('/v1/suppressions/b@example.test', {}));
    await api.reaches(await api.enqueue({ to: 'a@example.test; b@example.test', refno: 3 }), 'Y');
    expect(await api.read('/v1/status?refno=3')).toMatchObject({ allSent: false, diagnosis: { code: 'redirected' } });
  });

  test('the link shows a button, and its POST stops that list alone', async () => {
    const { api, smtp } = await withLists(engine);
    await api.ok(
      api.put('/v1/templates/5', {
        subject: 'Offers',
        html: '<a href="{{ unsubscribeUrl }}">Leave</a>',
        text: '{{ unsubscribeUrl }}',
      }),
    );
    const id = await api.enqueue({ text: null, refnoTemplate: 5, list: 'Nowości <b>', refno: 3 });
    await api.reaches(id, 'Y');
    const link = linkIn(smtp.messages[0]);
    expect(await smtp.parsed()).toMatchObject({ html: `<a href="${link}">Leave</a>`, text: link });
    expect(smtp.messages[0].raw.toString()).toContain('List-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n');

    expect(await (await open(api, link)).text()).toMatch(/Nowości &lt;b&gt;.*<form method="post">/);
    expect((await api.read('/v1/suppressions')).items).toEqual([]);
    const multipart = new FormData();
    multipart.append('List-Unsubscribe', 'One-Click');
    for (const request of [{ method: 'POST', body: multipart }, oneClick, { method: 'POST' }])
      expect((await open(api, link, request)).status).toBe(200);
    expect((await api.read('/v1/events?after=1')).items).toMatchObject([
      {
        type: 'recipient.unsubscribed',
        data: { id, refno: '3', list: 'Nowości <b>', recipients: [{ address: 'a@example.test' }] },
      },
    ]);

    const stopped = await api.reaches(await api.enqueue({ to: 'A@example.test', list: ' NOWOŚCI <b>' }), 'D');
    expect(stopped.recipients).toMatchObject(refused(/^Suppressed: the recipient left the list/));
    for (const list of ['other', null]) await api.reaches(await api.enqueue({ list }), 'Y');
    expect(smtp.messages).toHaveLength(3);

    expect((await api.ok(api.delete('/v1/suppressions/a@example.test'), 404)).detail).toContain('"Nowości <b>"');
    await api.ok(api.delete(`/v1/suppressions/a@example.test?list=${encodeURIComponent('nowości <b>')}`), 204);
    await api.ok(api.post(`/v1/messages/${stopped.id}/requeue`));
    await api.reaches(stopped.id, 'Y');
  });

  test('an address that does not exist is stopped for all lists, and for no invoice', async () => {
    const script = (step, facts) =>
      step === 'rcpt' && facts.address.startsWith('big') ? '552 5.3.4 Message too large' : refusingGone(step, facts);
    const { api, smtp } = await withLists(engine, { smtp: { script } });
    await api.reaches(await api.enqueue({ to: 'gone@example.test; big@example.test; a@example.test' }), 'Y');
    expect((await api.read('/v1/suppressions')).items).toMatchObject([
      { address: 'gone@example.test', list: null, cause: 'unknown_address', detail: '550 5.1.1 No such user' },
    ]);
    smtp.script = () => {};
    const listed = await api.reaches(await api.enqueue({ to: 'gone@example.test', list: 'offers' }), 'D');
    expect(listed.recipients).toMatchObject(refused(/does not exist/));
    await api.reaches(await api.enqueue({ to: 'gone@example.test' }), 'Y');
  });

  test('an entry made by hand stops all mail, also what waits and what is written directly', async () => {
    const { api, smtp, database } = await setUp(engine);
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    const waiting = await api.enqueue({ to: 'a@example.test', bcc: 'Jan+x@example.test' });
    await api.ok(api.put('/v1/suppressions/jan+x@EXAMPLE.test', { detail: 'Asked' }));
    await api.ok(api.put('/v1/suppressions/jan+x@example.test'));
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    expect(await api.reaches(waiting, 'Y')).toMatchObject({
      partial: true,
      recipients: [{ status: 'sent' }, ...refused(/by hand for all mail/)],
    });
    await api.reaches(await insertRow(database, { EMAIL: 'jan+x@example.test' }), 'D');
    expect(smtp.recipients()).toEqual(['a@example.test']);
    expect((await api.read('/v1/suppressions?address=jan%2Bx@example.test')).items).toHaveLength(1);
  });
});

test('a link is for the corrected address, outlives its message, and cannot be forged', async () => {
  const { api, smtp, core, database } = await withLists('sqlite', { smtp: { script: refusingGone } });
  const { id } = await api.reaches(await api.enqueue({ to: 'gone@example.test', list: 'offers' }), 'D');
  await api.ok(api.post(`/v1/messages/${id}/requeue`, { to: 'b@example.test; c@example.test' }), 400);
  await api.ok(api.post(`/v1/messages/${id}/requeue`, { to: 'b@example.test' }));
  await api.reaches(id, 'Y');
  await database.query('delete from _send');
  await trimOldData(core, Date.now(), { atOnce: true });

  const link = linkIn(smtp.messages[0]);
  const altered = link.replace(/.(?=.{20}$)/, (mark) => (mark === 'A' ? 'B' : 'A'));
  for (const wrong of [altered, link.slice(0, -4), `${PUBLIC_URL}/unsubscribe/x`])
    expect((await open(api, wrong, oneClick)).status).toBe(404);
  await open(api, link, oneClick);
  expect((await api.read('/v1/suppressions?list=offers')).items).toMatchObject([{ address: 'b@example.test' }]);
  expect((await api.read('/v1/events')).items.at(-1)).toMatchObject({
    type: 'recipient.unsubscribed',
    data: { id, recipients: [{ address: 'b@example.test' }] },
  });
});

test('a list needs publicUrl and one recipient, and DKIM covers its headers', async () => {
  const plain = await setUp('sqlite');
  const message = { to: 'a@example.test', text: 'x', list: 'offers' };
  expect((await plain.api.ok(plain.api.post('/v1/messages', message), 400)).detail).toContain('publicUrl');

  const privateKey = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  });
  const { api, smtp } = await withLists('sqlite', {
    account: { dkim: { domainName: 'example.test', keySelector: 's', privateKey } },
  });
  expect((await api.ok(api.post('/v1/messages', { ...message, bcc: 'b@example.test' }), 400)).detail).toContain(
    'exactly one recipient',
  );
  await api.reaches(await api.enqueue(message), 'Y');
  const [, signed] = /;\s+h=([^;]+)/.exec(smtp.messages[0].raw.toString());
  expect(signed.split(/[\s:]+/)).toEqual(expect.arrayContaining(['list-unsubscribe', 'list-unsubscribe-post']));
});

test('with redirectTo, a refusal says nothing about the real recipient', async () => {
  const { api } = await setUp('sqlite', {
    config: { redirectTo: 'gone@example.test' },
    smtp: { script: refusingGone },
  });
  await api.reaches(await api.enqueue(), 'D');
  expect((await api.read('/v1/suppressions')).items).toEqual([]);
});
