import { describe, expect, test } from 'vitest';
import { MESSAGE } from '../support/client.js';
import { attachmentsOf, isLinux, MB, paddedTo, postPieces, startCapped, textOf } from './capped.js';

const BATCH = '/v1/messages/batch';

/** Each request must be refused with this status and reason, store nothing, and leave the process serving. */
async function expectRefused(service, status, reason, ...requests) {
  const before = await service.stored();
  for (const send of requests) {
    const answer = await send();
    expect(answer).toMatchObject({ status, body: { detail: expect.stringMatching(reason) } });
    expect(answer.body.detail.length).toBeLessThan(1000);
  }
  expect(await service.stored()).toBe(before);
  await service.api.enqueue();
  expect(service.peakMb()).toBeLessThan(1024);
}

const expectTaken = async (request) => expect(await request).toMatchObject({ status: 202 });

const recipients = (count) => Array.from({ length: count }, (_, n) => ({ to: `n${n}@example.test`, data: { n } }));

async function withTemplate(text) {
  const service = await startCapped();
  const { status } = await service.api.put('/v1/templates/1', { subject: '', text });
  expect(status).toBeLessThan(300);
  return { ...service, render: (data) => service.api.post('/v1/messages', { to: MESSAGE.to, refnoTemplate: 1, data }) };
}

describe.runIf(isLinux)('each limit, from at it or just under, just over, and ten times over', () => {
  test('1,000 messages a batch', async () => {
    const service = await startCapped();
    const batchOf = (count) => () =>
      service.api.post(BATCH, { defaults: MESSAGE, messages: recipients(count).map(({ to }) => ({ to })) });
    await expectTaken(batchOf(1000)());
    await expectRefused(service, 400, /messages: .*1000/, batchOf(1001), batchOf(10_000));
  });

  test('25 MB a message, as text or as an attachment', async () => {
    const service = await startCapped();
    const post = (pieces) => () => postPieces(service.api, pieces);
    await expectTaken(post(textOf(25 * MB))());
    await expectTaken(post(attachmentsOf(25 * MB - 1)(1))());
    await expectRefused(service, 413, /25 MB/, post(textOf(25 * MB + 1)), post(attachmentsOf(25 * MB + 3)(2)));
    await expectRefused(service, 413, /40 MB/, post(textOf(250 * MB)));
  });

  test('a text of very short lines is sent within the same heap', async () => {
    const { api, smtp } = await startCapped({ role: 'all' });
    const lines = 12 * MB;
    await api.enqueue({ text: `ż${'a\n'.repeat(lines)}` });
    await expect.poll(() => smtp.messages.length, { timeout: 50_000 }).toBe(1);
    expect(smtp.messages[0].raw.length).toBeGreaterThan(lines * 4);
  });

  test.each([false, true])('40 MB a request (chunked: %s)', async (chunked) => {
    const service = await startCapped();
    const post = (bytes) => () => postPieces(service.api, paddedTo(bytes), { chunked });
    await expectTaken(post(40 * MB)());
    await expectRefused(service, 413, /40 MB/, post(40 * MB + 1), post(400 * MB));
  });

  test('200 MB a batch once expanded', async () => {
    const service = await withTemplate('{{ n }}{{ filler }}');
    const batchOf = (bytesEach) => () =>
      service.api.post(BATCH, {
        defaults: { refnoTemplate: 1, data: { filler: 'x'.repeat(bytesEach) } },
        messages: recipients(1000),
      });
    await expectTaken(batchOf(209_000)());
    await expectRefused(service, 413, /200 MB/, batchOf(210_000), batchOf(2_100_000));
  });

  test('an attachment that a whole batch shares counts once', async () => {
    const { api, database } = await startCapped();
    const attachments = [{ filename: 'a.bin', content: Buffer.alloc(2 * MB).toString('base64') }];
    await api.enqueueMany(1000, { attachments });
    expect(await database.query('select length(content) as bytes from outbox_blob')).toEqual([{ bytes: 2 * MB }]);
  });

  test('JSON 32 levels deep', async () => {
    const service = await withTemplate('Body');
    const head = '{"to":"a@example.test","refnoTemplate":1,"data":{"a":';
    const nested = (levels) => () =>
      postPieces(service.api, [head, '['.repeat(levels - 2), ']'.repeat(levels - 2), '}}']);
    await expectTaken(nested(32)());
    await expectRefused(service, 400, /32 levels/, nested(33), nested(320), nested(10_000_000));
  });

  test('2,000,000 names and values in a request, however few bytes each takes', async () => {
    const service = await withTemplate('Body');
    const head = '{"to":"a@example.test","refnoTemplate":1,"data":{"a":[';
    const listOf = (count, value) => () => postPieces(service.api, [head, `${value},`.repeat(count), '0]}}']);
    await expectTaken(listOf(1_999_000, '{}')());
    await expectRefused(
      service,
      413,
      /2,000,000/,
      listOf(2_000_000, '{}'),
      listOf(13_000_000, '{}'),
      listOf(20_000_000, '0'),
    );
  });

  test('1 s to render a template, which a batch spends only once', async () => {
    const service = await withTemplate(
      'x{% for a in list %}{% for b in list %}{% for c in list %}{% endfor %}{% endfor %}{% endfor %}',
    );
    const list = Array(2000).fill(0);
    await expectTaken(service.render({ list: list.slice(0, 10) }));
    await expectRefused(
      service,
      400,
      /limit of 1 s/,
      () => service.render({ list }),
      () => service.api.post(BATCH, { defaults: { refnoTemplate: 1, data: { list } }, messages: recipients(1000) }),
    );
  });

  test('5 MB from a template', async () => {
    const service = await withTemplate('{% for i in (1..times) %}{{ block }}{% endfor %}{{ tail }}');
    const render = (times, tail) => () => service.render({ block: 'x'.repeat(MB), times, tail });
    await expectTaken(render(5, '')());
    await expectRefused(service, 400, /limit of 5 MB/, render(5, 'x'), render(50, ''), render(400, ''));
  });

  test('the length of each column', async () => {
    const service = await startCapped();
    const address = (length) => `${'N'.repeat(length - 17)} <a@example.test>`;
    const code = (length) => 'ż'.repeat(length);
    const columns = [
      ['to', 'EMAIL', 5000, address],
      ['cc', 'DW', 150, address],
      ['bcc', 'UDW', 150, address],
      ['replyTo', 'REPLY_TO', 150, address],
      ['prx', 'PRX', 5, code],
      ['firma', 'FIRMA', 20, code],
      ['oddzial', 'ODDZIAL', 5, code],
      ['mpk', 'MPK', 20, code],
      ['rolasys', 'ROLASYS', 3, code],
      ['login', 'LOGIN', 50, code],
    ];
    for (const [field, column, limit, valueOfLength] of columns) {
      const id = await service.api.enqueue({ [field]: valueOfLength(limit) });
      const [row] = await service.database.query(`select ${column} from _send where ID_SEND = ${id}`);
      expect(row[column]).toBe(valueOfLength(limit));
      const post = (length) => () => service.api.post('/v1/messages', { ...MESSAGE, [field]: valueOfLength(length) });
      await expectRefused(
        service,
        400,
        new RegExp(`^${field}: .*limit of ${limit} `),
        post(limit + 1),
        post(limit * 10),
      );
    }
  });
});
