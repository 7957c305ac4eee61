import { describe, expect, test } from 'vitest';
import { compileTemplate } from '../../src/services/intake/templates.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';

const html = (source, data = {}) => compileTemplate({ subject: '', html: source })(data).html;

test('data is escaped once in HTML, however it is written out', () => {
  for (const source of [
    '{{ a }}',
    '{% echo a %}',
    '{{ a | escape }}',
    '{{ a | append: "" }}',
    '{% for x in list %}{{ x }}{% endfor %}',
    '{{ a | newline_to_br }}',
  ]) {
    expect(html(source, { a: '<b>&', list: ['<b>&'] }), source).toBe('&lt;b&gt;&amp;');
  }
  expect(html('{{ a | raw }}', { a: '<b>' })).toBe('<b>');
});

test('a missing variable is an error, except under if or default', () => {
  expect(() => html('{{ customer.name }}', { customer: {} })).toThrow(
    /template html: undefined variable: customer.name/,
  );
  expect(html('{% if a %}x{% endif %}{{ b | default: "none" }}')).toBe('none');
});

test('a template reaches neither files nor the objects behind its data', () => {
  for (const tag of ['include', 'render', 'layout'])
    expect(() => html(`{% ${tag} "package.json" %}`)).toThrow(`tag "${tag}" not found`);
  expect(() => html('{{ a.constructor }}', { a: {} })).toThrow('undefined variable');
});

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
