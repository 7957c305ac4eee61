import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeAttachment } from '../../src/services/intake/files.js';
import { compileTemplate } from '../../src/services/templates/compile.js';
import { MESSAGE } from '../support/client.js';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { until } from '../support/net.js';
import { KEY } from '../support/process.js';

const file = (filename, content = filename, cid) => ({ filename, cid, content: btoa(content) });

test('a body is read by its charset, whatever else its Content-Type says', async () => {
  const { api } = await setUp('sqlite', { role: 'api' });
  const subjectOf = async (type, bytes) => {
    const body = Buffer.concat([
      Buffer.from('{"to":"a@example.test","text":"x","subject":"'),
      Buffer.from(bytes),
      Buffer.from('"}'),
    ]);
    const response = await fetch(`${api.url}/v1/messages`, {
      method: 'POST',
      body,
      headers: { 'x-api-key': KEY, 'content-type': type },
    });
    return (await api.message((await response.json()).id)).subject;
  };
  const western = [0x80, 0x96, 0x84, 0x8a, 0x93];
  expect(await subjectOf('application/json; charset=windows-1252', western)).toBe('€–„Š“');
  expect(await subjectOf('json;; Charset = "ISO-8859-1"', western)).toBe('€–„Š“');
  expect(await subjectOf('text/plain; charset=big5', [0xa4, 0xa4])).toBe('中');
  for (const type of ['', 'json', 'application/json, text/plain']) expect(await subjectOf(type, 'żółć')).toBe('żółć');
});

test('what would arrive damaged is refused by its cause', async () => {
  const { api } = await setUp('sqlite', { role: 'api', account: { maxMegabytes: 0.1 } });
  const refusal = async (fields, status = 400) =>
    (await api.ok(api.post('/v1/messages', { ...MESSAGE, ...fields }), status)).detail;
  const attaching = (content) => ({ attachments: [{ filename: 'a.pdf', content }] });
  expect(await refusal({ Subject: 's' })).toContain('letter case matters, so write subject');
  expect(await refusal({ attachments: [{ FileName: 'a', content: '' }] })).toContain('write filename');
  expect(await refusal(attaching('0x255044462D312E'))).toContain('is hex');
  expect(await refusal(attaching('255044462D312E370A25E2E3CFD30A31'))).toContain('is hex');
  for (const path of ['/srv/erp/out/fv12pdf', 'C:\\out\\fv.pdf', 'faktura'])
    expect(await refusal(attaching(path))).toContain('not a path');
  expect(await refusal(attaching('null'))).toContain('attachments[0].content: "null" is not base64 of a file');
  expect(await refusal({ text: '{\\rtf1\\ansi x}' })).toContain('RTF');
  expect(await refusal({ to: ['"Alfa <a@example.test>', 'Beta" <b@example.test>'] })).toContain('quotation mark');
  for (const name of ['bcc', 'Content-Type', 'X-Outbox-Id', 'List-Unsubscribe'])
    expect(await refusal({ headers: { [name]: 'x' } })).toContain(`headers.${name}: is set by the service`);
  expect(await refusal({ headers: { 'X-A': 'a\r\nBcc: b@example.test' } })).toContain(
    'headers.X-A: holds a line break',
  );
  expect(await refusal({ headers: { 'Bcc: b\r\nX': 'a' } })).toContain('is not the name of a header');
  expect(await refusal({ attachments: [file('a.pdf', 'x'.repeat(80_000))] }, 413)).toContain('maxMegabytes');
  await api.enqueue({ attachments: [file('a.pdf', 'x'.repeat(74_000))] });
});

describe('short content of an attachment', () => {
  const decode = (filename, content) => decodeAttachment({ filename, content }, 0).content;

  test.each(['null', 'NULL', 'None', 'undefined', 'FV/2027/0001', 'FV-2027-0001', 'Faktura 12345', '202700000001'])(
    '%j is refused under any name',
    (junk) => {
      for (const name of ['a.pdf', 'a.txt', 'a']) expect(() => decode(name, junk)).toThrow('content: ');
    },
  );

  test.each(['1042', 'FV/12/27', 'Document', '00001042'])('%j is no PDF or picture', (junk) => {
    for (const name of ['a.pdf', 'a.png']) expect(() => decode(name, junk)).toThrow('is not base64 of a file');
  });

  test.each([
    ['empty.txt', ''],
    ['a.bin', '9ee965ff'],
    ['a.bin', 'd76df8'],
    ['numbers.bin', '000000010000000200000003'],
    ['windows-1250.txt', 'bff3b3e60d0a'],
    ['utf-16.txt', 'fffe4f004b00'],
    ['empty.zip', `504b0506${'00'.repeat(18)}`],
    ['dot.gif', '47494638396101000100000000'],
  ])('%s with the bytes %s is a file, padded or not', (name, hex) => {
    const bytes = Buffer.from(hex, 'hex');
    for (const form of ['base64', 'base64url']) expect(decode(name, bytes.toString(form))).toEqual(bytes);
  });

  test('any line of text is a file', async () => {
    const line = fc.string({ unit: fc.constantFrom(...'abcxyzABC019 ;,.-żó中\r\n'), maxLength: 20 });
    await fc.assert(
      fc.property(line, (text) => String(decode('a.csv', Buffer.from(text).toString('base64'))) === text),
      { numRuns: 3000 },
    );
  });
});

describe('amounts and dates in a template', () => {
  const render = async (text, v) => {
    const template = await compileTemplate({ locale: 'pl', timezone: 'Europe/Warsaw' }, { text, files: [] }, () => {});
    return (await template.render({ v }, 0)).text;
  };
  const ITEMS = [{ due: '5.00' }, { due: '0.00' }, { due: null }];

  test.each([
    ['{{ v | where: "due", 0 | size }} {{ v | reject: "due", 0 | size }}', ITEMS, '1 2'],
    [
      '{{ v | has: "due", 0 }} {{ v | find_index: "due", 0 }} {{ v | find: "due", 5 | json }}',
      ITEMS,
      'true 1 {"due":"5.00"}',
    ],
    ['{% case v | plus: 0 %}{% when 0 %}paid{% endcase %}', '0.00', 'paid'],
    ['{{ v | sort | join: " " }}', ['12/2027', '01/2027'], '01/2027 12/2027'],
    ['{{ v | add_days: 1 | date: "%d.%m", "America/New_York" }}', '2027-03-01', '02.03'],
    ['{{ v | add_days: 1 | date: "%d.%m %H:%M" }}', '2027-03-27 12:30', '28.03 12:30'],
  ])('%s', async (text, v, expected) => expect(await render(text, v)).toBe(expected));

  test.each([
    [5, '0', false],
    [0, '0', true],
    ['0.00', '0', true],
    [null, '0', false],
    ['EUR', '"PLN"', false],
    ['PLN', '"PLN"', true],
    ['x', 'blank', false],
    ['', 'blank', true],
    ['x', 'nil', false],
    [[1], 'empty', false],
  ])('!= is the opposite of == for %j and %s', async (v, other, areEqual) => {
    const text = `{% if v == ${other} %}same{% endif %}{% if v != ${other} %}other{% endif %}`;
    expect(await render(text, v)).toBe(areEqual ? 'same' : 'other');
  });

  test('where leaves out other numbers', async () => {
    expect(await render('{{ v | where: "due", 0 | size }}', [{ due: 5 }, { due: 0 }, { due: 'x' }])).toBe('1');
  });

  test.each([
    ['{{ v | where: "due", 0 | size }}', [{ due: '0,00' }], 'is not a number'],
    ['{{ v | sort | join }}', ['100,00', '9,00'], 'is not a number'],
    ['{{ "2027-03-01" | add_days: v }}', 1.5, 'is not a whole number'],
    ['{{ v | date: "%d" }}', '2027-03-01T00:00:00+99', 'is not a date'],
  ])('%s refuses %j', (text, v, cause) => expect(render(text, v)).rejects.toThrow(cause));
});

describe.each(ENGINES)('content on %s', (engine) => {
  test('headers, importance, padded names and unpadded base64 arrive as meant', async () => {
    const { api, smtp } = await setUp(engine);
    const headers = { 'In-Reply-To': '<order-7@example.test>', 'X-Order': 'ZS/7' };
    const attachments = [{ filename: 'FV7.pdf   ', content: btoa('%PDF-').replace(/=/g, '') }];
    await api.reaches(await api.enqueue({ headers, importance: 'high', attachments }), 'Y');
    const mail = await smtp.parsed();
    expect(mail).toMatchObject({
      inReplyTo: '<order-7@example.test>',
      attachments: [{ filename: 'FV7.pdf', content: Buffer.from('%PDF-') }],
    });
    expect([mail.headers.get('x-order'), mail.headers.get('priority')]).toEqual(['ZS/7', 'high']);
  });

  test("an item's attachments and headers are added to the defaults", async () => {
    const { api } = await setUp(engine, { role: 'api' });
    const defaults = {
      ...MESSAGE,
      headers: { 'X-A': '1', 'X-B': '1' },
      attachments: [file('logo.png', 'x', 'logo'), file('terms.pdf')],
    };
    const messages = [
      { attachments: [file('fv.pdf')], headers: { 'x-b': '2' } },
      { attachments: [file('other.png', 'y', 'logo'), file('terms.pdf', 'z')] },
      { attachments: [] },
    ];
    const { results } = await api.ok(api.post('/v1/messages/batch', { defaults, messages }), 202);
    const stored = await Promise.all(results.map(({ id }) => api.message(id)));
    expect(stored.map(({ attachments }) => attachments.map(({ filename, size }) => `${filename} ${size}`))).toEqual([
      ['logo.png 1', 'terms.pdf 9', 'fv.pdf 6'],
      ['other.png 1', 'terms.pdf 1'],
      [],
    ]);
    expect(stored[0].headers).toEqual({ 'X-A': '1', 'x-b': '2' });
  });

  test('with keepRejected, a wrong address is a dead message that can be corrected', async () => {
    const { api, app, smtp } = await setUp(engine);
    const messages = [{ to: 'a@example.test' }, { to: 'b@example.test; brak' }, { to: '' }, { refno: 'x' }];
    const batch = { defaults: { ...MESSAGE, to: null, refnoGroup: 5 }, messages, partial: true, keepRejected: true };
    const post = () => api.ok(api.post('/v1/messages/batch', batch).set('idempotency-key', 'run'), 207);
    const { results } = await post();
    expect(results).toMatchObject([
      { state: 'N' },
      { state: 'D', error: { status: 400 } },
      { state: 'D' },
      { error: { status: 400 } },
    ]);
    expect(results[3].id).toBeUndefined();
    expect((await api.read('/v1/status?refnoGroup=5')).counts.D).toBe(2);
    expect((await post()).results.slice(1)).toEqual(results.slice(1));
    await app.work.once(Date.now());
    expect(await api.message(results[1].id)).toMatchObject({
      state: 'D',
      repeat: 1,
      lastError: expect.stringContaining('brak'),
      history: [{ event: 'dead' }],
    });
    await api.ok(api.post(`/v1/messages/${results[1].id}/requeue`, { to: 'c@example.test' }));
    await until(() => smtp.messages.length === 2);
    expect(smtp.recipients().sort()).toEqual(['a@example.test', 'c@example.test']);
  });

  test('a row with a slip in its address, with RTF, or too large for its account, is dead and reaches nobody', async () => {
    const { api, smtp, database } = await setUp(engine, { account: { maxMegabytes: 0.002 } });
    await database.query(`insert into _send (REFNO, EMAIL, MAIL_CONTENT) values (1, 'jan,kowalski@example.test', 'x'),
      (1, 'a@example.test', '{\\rtf1 x}'), (1, 'a@example.test', '${'x'.repeat(3000)}')`);
    await expect.poll(async () => (await api.read('/v1/status?refno=1')).counts.D).toBe(3);
    const errors = (await api.read('/v1/messages')).items.map(({ lastError }) => lastError).join();
    for (const cause of ['maxMegabytes', 'RTF', 'jan,kowalski']) expect(errors).toContain(cause);
    expect(smtp.messages).toEqual([]);
  });
});
