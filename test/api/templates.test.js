import { describe, expect, test } from 'vitest';

import { ENGINES } from '../support/database.js';
import { latch, setUp } from '../support/harness.js';

describe.each(ENGINES)('templates on %s', (engine) => {
  test('data stays text: it adds no header, and is escaped in HTML alone', async () => {
    const { api, smtp } = await setUp(engine);
    await api.ok(
      api.put('/v1/templates/7', {
        subject: 'Invoice {{ n }} for {{ who }}',
        text: '{{ who }}',
        html: '<p>{{ who }}</p>',
      }),
    );
    const who = "O'Neil & Sons <PL>";
    const defaults = { refnoTemplate: 7, data: { who, n: 1 } };
    const { results } = await api.ok(
      api.post('/v1/messages/batch', {
        defaults,
        messages: [{ to: 'a@example.test', data: { n: '12\r\nBcc: x@example.test' } }],
      }),
      202,
    );
    await api.reaches(results[0].id, 'Y');
    const mail = await smtp.parsed();
    expect(mail).toMatchObject({
      subject: `Invoice 12 Bcc: x@example.test for ${who}`,
      text: who,
      html: '<p>O&#39;Neil &amp; Sons &lt;PL&gt;</p>',
    });
    expect(mail.headers.has('bcc')).toBe(false);
    expect(smtp.recipients()).toEqual(['a@example.test']);
  });

  test('every version is kept, and a change affects only future messages, direct rows too', async () => {
    const { api, smtp, database } = await setUp(engine);
    const insert = () =>
      database.query(
        "insert into _send (EMAIL, REFNO, REFNO_TEMPLATE) values ('direct@example.test', 9007199254740993, 7)",
      );
    const save = (word) => api.ok(api.put('/v1/templates/7', { subject: `${word} {{ REFNO }}`, text: 'x' }));
    const post = () => api.enqueue({ subject: null, text: null, refnoTemplate: '7', data: { REFNO: 1 } });
    await api.ok(api.post('/v1/accounts/SYS/pause'));
    expect([(await save('Old')).version, (await save('Old')).version]).toEqual([1, 1]);
    await post();
    await insert();
    await expect.poll(async () => (await api.account()).waiting).toBe(2);
    expect((await save('New')).version).toBe(2);
    await post();
    await insert();
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await expect.poll(() => smtp.messages.length).toBe(4);
    const subjects = await Promise.all([0, 1, 2, 3].map(async (index) => (await smtp.parsed(index)).subject));
    expect(subjects.sort()).toEqual(['New 1', 'New 9007199254740993', 'Old 1', 'Old 9007199254740993']);
    expect((await api.read('/v1/templates/7?version=1')).subject).toBe('Old {{ REFNO }}');
    expect((await api.read('/v1/templates')).items).toMatchObject([
      { refnoTemplate: '7', version: 2, createdBy: 'admin' },
    ]);
  });

  test('a layout brings its logo, a part that is not rendered brings nothing, and a body makes the number a link', async () => {
    const { api, smtp } = await setUp(engine);
    const file = (filename, cid) => ({ filename, cid, content: btoa(filename) });
    const save = (number, template) => api.ok(api.put(`/v1/templates/${number}`, { subject: 's', ...template }));
    const layout = {
      name: 'Letterhead',
      html: '<img src="cid:logo">{% block %}{% endblock %}',
      attachments: [file('logo.png', 'logo')],
    };
    await save(900, layout);
    await save(901, { html: 'Overdue, {{ who }}', attachments: [file('demand.pdf')] });
    await save(7, { html: '{% layout 900 %}Hi{% if late %} {% render 901 %}{% endif %}' });
    expect(await api.read('/v1/templates/900')).toMatchObject(layout);
    const sent = async (fields) => {
      await api.reaches(await api.enqueue({ text: null, refnoTemplate: 7, ...fields }), 'Y');
      const { html, attachments } = await smtp.parsed(smtp.messages.length - 1);
      return [html, ...attachments.map(({ content }) => String(content))];
    };
    expect(await sent()).toEqual(['<img src="cid:logo">Hi', 'logo.png']);
    expect(await sent({ data: { late: true, who: '<b>' }, attachments: [file('own.png', 'logo')] })).toEqual([
      '<img src="cid:logo">Hi Overdue, &lt;b&gt;',
      'own.png',
      'demand.pdf',
    ]);
    expect(await sent({ html: 'Own' })).toEqual(['Own']);
  });

  test("a template's attachment outlasts the messages that used it", async () => {
    const { api, app, smtp, database } = await setUp(engine);
    await api.ok(
      api.put('/v1/templates/7', {
        subject: 's',
        text: 'x',
        attachments: [{ filename: 'a.pdf', content: btoa('terms') }],
      }),
    );
    const send = async () => api.reaches(await api.enqueue({ text: null, refnoTemplate: 7 }), 'Y');
    await send();
    await database.query('delete from _send');
    await app.work.once(Date.now());
    await send();
    expect(String((await smtp.parsed(1)).attachments[0].content)).toBe('terms');
  });

  test("a row's retry says what its first attempt said, although its layout was changed and its template deleted", async () => {
    const refusal = latch();
    const attempts = [];
    const script = (step, { raw }) => (step === 'message' && attempts.push(String(raw)) === 1 ? refusal : undefined);
    const { api, database } = await setUp(engine, { smtp: { script } });
    const saveLayout = (word) =>
      api.ok(api.put('/v1/templates/900', { subject: '', text: `${word} {% block %}{% endblock %}` }));
    await saveLayout('Old');
    await api.ok(
      api.put('/v1/templates/7', { subject: '{{ "now" | date: "%S.%L" }}', text: '{% layout 900 %}{{ REFNO }}' }),
    );
    await database.query("insert into _send (EMAIL, REFNO, REFNO_TEMPLATE) values ('a@example.test', 5, 7)");
    await expect.poll(() => attempts.length).toBe(1);
    await saveLayout('New');
    expect((await api.ok(api.delete('/v1/templates/900'), 409)).detail).toContain('used by 7');
    await api.ok(api.delete('/v1/templates/7'), 204);
    refusal.open('451 4.3.0 Later');
    await expect.poll(() => attempts.length).toBe(2);
    expect(attempts[1]).toBe(attempts[0]);

    await api.ok(api.get('/v1/templates/7'), 404);
    await api.ok(api.post('/v1/messages', { to: 'a@example.test', refnoTemplate: 7 }), 400);
    expect((await api.read('/v1/templates')).items.map(({ refnoTemplate }) => refnoTemplate)).toEqual(['900']);
    expect((await api.ok(api.put('/v1/templates/7', { subject: 's', text: 'x' }))).version).toBe(3);
  });

  test('a broken template is refused when saved, and a draft can be previewed', async () => {
    const { api } = await setUp(engine, { role: 'api' });
    expect((await api.ok(api.put('/v1/templates/7', { subject: 's', html: '{% if a %}' }), 400)).detail).toMatch(
      /template html: .*not closed/,
    );
    await api.ok(api.get('/v1/templates/7'), 404);
    const draft = { template: { subject: '{{ a }}', text: '{{ a | upcase }}' }, data: { a: 'x' } };
    expect(await api.ok(api.post('/v1/templates/7/preview', draft))).toEqual({ subject: 'x', text: 'X', html: null });
  });
});

test('a change of a layout alone shows in the next message', async () => {
  const { api, smtp } = await setUp('sqlite');
  const layout = (word) =>
    api.put('/v1/templates/900', { subject: 'Layout', html: `${word} {% block %}{% endblock %}` });
  await layout('First');
  await api.put('/v1/templates/7', { subject: 'Invoice', html: '{% layout 900 %}body' });
  const send = async () =>
    api.reaches((await api.ok(api.post('/v1/messages', { to: 'a@example.test', refnoTemplate: 7 }), 202)).id, 'Y');
  await send();
  await layout('Second');
  await send();
  expect([(await smtp.parsed(0)).html.trim(), (await smtp.parsed(1)).html.trim()]).toEqual([
    'First body',
    'Second body',
  ]);
});
