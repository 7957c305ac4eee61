import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';

const ids = (page) => page.items.map(({ id }) => id);

describe.each(ENGINES)('status on %s', (engine) => {
  test('counts by each reference, and gives the worst diagnosis', async () => {
    const script = (step, { address }) =>
      step === 'rcpt' && address === 'gone@example.test' ? '550 5.1.1 No such user' : undefined;
    const { api } = await setUp(engine, { smtp: { script } });
    const group = { refnoGroup: 5, refnoTemplate: 7 };
    const sent = await api.reaches(await api.enqueue({ ...group, refno: 1, prx: 'FV' }), 'Y');
    const dead = await api.enqueue({ ...group, refno: 1, prx: 'WZ', to: 'gone@example.test' });
    await api.reaches(dead, 'D');
    const later = await api.enqueue({ ...group, refno: 2, sendAt: '2099-01-01' });

    const answer = await api.get('/v1/status?refnoGroup=5');
    expect(answer.body).toMatchObject({
      total: 3,
      counts: { N: 1, R: 0, Y: 1, F: 0, D: 1, X: 0, H: 0 },
      done: false,
      allSent: false,
      lastSentAt: sent.sentAt,
      diagnosis: { code: 'dead' },
    });
    expect(answer.text).not.toMatch(/example\.test|Hello/);
    expect(await api.read('/v1/status?refno=1')).toMatchObject({ total: 2, done: true, allSent: false });
    expect(await api.read('/v1/status?refno=1&prx=fv')).toMatchObject({ total: 1, done: true, allSent: true });
    expect(await api.read('/v1/status?refno=3')).toMatchObject({
      total: 0,
      done: false,
      allSent: false,
      lastSentAt: null,
      diagnosis: { code: 'not_found' },
    });

    await api.ok(api.post(`/v1/messages/${dead}/acknowledge`));
    expect((await api.read('/v1/status?refnoTemplate=7')).diagnosis.code).toBe('scheduled');
    for (const id of [dead, later]) await api.ok(api.post(`/v1/messages/${id}/cancel`));
    expect(await api.read('/v1/status?refnoTemplate=7')).toMatchObject({
      done: true,
      allSent: true,
      diagnosis: { code: 'sent' },
    });
  });

  test('with wait, it answers when the answer changes, and with 304 when it does not', async () => {
    const { api, another } = await setUp(engine, { role: 'api' });
    await api.enqueue({ refno: 1 });
    const { headers, body } = await api.get('/v1/status?refno=1');
    expect(body.diagnosis.code).toBe('no_sender');
    const poll = (query, etag = headers.etag) => api.get(`/v1/status?refno=1${query}`).set('if-none-match', etag);
    expect((await poll('')).status).toBe(304);
    expect((await poll('&wait=0.3', `W/${headers.etag}`)).status).toBe(304);
    expect((await poll('&wait=60', '"stale"')).status).toBe(200);

    const waiting = Promise.all([poll('&wait=50'), poll('&wait=50'), api.get('/v1/status?refno=1&wait=50')]);
    await poll('&wait=0.3');
    await another({ role: 'worker' });
    for (const answer of await waiting) {
      expect(answer.status).toBe(200);
      expect(answer.headers.etag).not.toBe(headers.etag);
    }
  });

  test('a waiting caller is answered when the service stops', async () => {
    const { api, close } = await setUp(engine, { role: 'api' });
    const waiting = api.get('/v1/status?refno=1&wait=60').then((answer) => answer.body);
    await api.get('/v1/status?refno=1&wait=0.3');
    await close();
    expect((await waiting).total).toBe(0);
  });

  test('an unknown or empty parameter is a 400, never a wider match', async () => {
    const { api } = await setUp(engine, { role: 'api' });
    for (const query of [
      '',
      'refno=0',
      'prx=FV',
      'refno=',
      'refno=1&firma=',
      'refno=x',
      'refno=1&refno=2',
      'refno=1&wait=61',
      'REFNO=1',
    ]) {
      expect((await api.get(`/v1/status?${query}`)).status, query).toBe(400);
    }
    for (const query of [
      'refNo=1',
      'state=',
      'state=Q',
      'limit=501',
      'limit=1.5',
      'cursor=x',
      'since=yesterday',
      'recipient=%20',
    ]) {
      expect((await api.get(`/v1/messages?${query}`)).status, query).toBe(400);
    }
    await api.ok(api.post('/v1/messages/1/cancel?dryRun=true'), 400);
    await api.ok(api.get('/v1/messages/99999999999'), 404);
  });

  test('lists newest first, by any mix of filters, without bodies', async () => {
    const { api } = await setUp(engine, { role: 'api', config: { timezone: 'Asia/Taipei' } });
    const a = await api.enqueue({
      refno: 1,
      firma: 'ACME',
      login: 'ola',
      to: 'jan_lis@example.test',
      subject: '對帳單',
    });
    const b = await api.enqueue({ refno: 1, firma: 'BETA', to: 'janXlis@example.test', bcc: 'Hidden@example.test' });
    const c = await api.enqueue({ refno: 2, firma: 'ACME' });
    await api.ok(api.post(`/v1/messages/${c}/cancel`));
    const inAnHour = new Date(Date.now() + 9 * 3_600_000).toISOString().slice(0, 19);
    for (const [query, expected] of [
      ['', [c, b, a]],
      ['refno=1', [b, a]],
      ['refno=1&firma=acme', [a]],
      ['login=ola&account=sys', [a]],
      ['state=N', [b, a]],
      ['state=X', [c]],
      ['recipient=jan_lis', [a]],
      ['recipient=hidden@example.test', [b]],
      ['recipient=%25', []],
      [`until=${inAnHour}`, [c, b, a]],
      [`since=${inAnHour}+08:00`, []],
      ['since=0001-01-01&until=9999-12-31', [c, b, a]],
    ]) {
      expect(ids(await api.read(`/v1/messages?${query}`)), query).toEqual(expected);
    }
    const first = await api.read('/v1/messages?limit=2');
    const second = await api.read(`/v1/messages?limit=2&cursor=${first.nextCursor}`);
    expect([ids(first), ids(second), second.nextCursor]).toEqual([[c, b], [a], null]);
    expect(second.items[0].subject).toBe('對帳單');
    expect(second.items[0]).not.toHaveProperty('text');
  });
});

test('a search that no index narrows goes back a stretch at a time, and skips nothing', async () => {
  const { api, database } = await setUp('sqlite', { role: 'api', start: false });
  await database.query(`with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000)
    insert into _send (EMAIL, ACH) select iif(i % 20000 in (0, 1), 'needle', 'hay') || '@example.test', iif(i % 10 = 5, '1', '0') from n`);
  for (const query of ['recipient=needle', 'recipient=needle&state=N', 'recipient=needle&since=2020-01-01']) {
    const pages = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await api.read(`/v1/messages?${query}${cursor && `&cursor=${cursor}`}`);
      pages.push(ids(page));
      cursor = page.nextCursor;
    }
    expect(pages).toHaveLength(3);
    expect(pages.flat()).toEqual([40_001, 40_000, 20_001, 20_000, 1]);
  }
});
