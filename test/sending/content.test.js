import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { setUp, startInProcess } from '../support/harness.js';

describe.each(ENGINES)('what is sent on %s', (engine) => {
  test('attachments keep their names and bytes, and an image goes inline', async () => {
    const { api, smtp } = await setUp(engine);
    const files = ['Faktura żółć 對帳單 2027 😊.pdf', `${'ż'.repeat(116)}.txt`, 'forwarded.eml'].map((filename) => ({
      filename,
      content: randomBytes(70_000).toString('base64'),
    }));
    const wrapped = files.map((file) => ({ ...file, content: file.content.replace(/.{76}/g, '$&\r\n') }));
    await api.reaches(
      await api.enqueue({
        html: '<img src="cid:logo">',
        attachments: [{ filename: 'logo.png', content: 'iVBORw==', cid: 'logo' }, ...wrapped],
      }),
      'Y',
    );
    const [logo, ...others] = (await smtp.parsed()).attachments;
    expect(logo).toMatchObject({ cid: 'logo', related: true, contentType: 'image/png' });
    expect(others.map(({ filename, content }) => ({ filename, content: content.toString('base64') }))).toEqual(files);
  });

  test('equal content is stored once, whatever its name or request', async () => {
    const { api, database } = await setUp(engine, { role: 'api' });
    const content = randomBytes(engine === 'sqlite' ? 5_000_000 : 100_000).toString('base64');
    await api.enqueueMany(engine === 'sqlite' ? 1000 : 50, { attachments: [{ filename: 'a.pdf', content }] });
    await Promise.all(['b.pdf', 'c.pdf'].map((filename) => api.enqueue({ attachments: [{ filename, content }] })));
    expect(await database.query('select hash from outbox_blob')).toHaveLength(1);
    if (engine === 'sqlite')
      expect(
        (await database.query('select page_count * page_size as size from pragma_page_count, pragma_page_size'))[0]
          .size,
      ).toBeLessThan(6_500_000);
  });

  test('plain text stays plain even if it holds tags', async () => {
    const { api, smtp } = await setUp(engine);
    await api.reaches(await api.enqueue({ text: 'Write <b>bold</b>\n.\nlike this' }), 'Y');
    expect(await smtp.parsed()).toMatchObject({ html: false, text: 'Write <b>bold</b>\n.\nlike this' });
  });

  test.each([
    [false, 'erp@example.test', 'ola@example.test'],
    [true, 'ola@example.test', undefined],
  ])('with sendAs %s, a user sends from %s', async (sendAs, address, replyTo) => {
    const { api, smtp } = await setUp(engine, { account: { sendAs } });
    await api.ok(api.put('/v1/users/ola', { name: 'Ola Żuk', email: 'ola@example.test' }));
    await api.reaches(await api.enqueue({ sendAsUser: true, login: 'OLA' }), 'Y');
    const mail = await smtp.parsed();
    expect([smtp.messages[0].from, mail.from.value, mail.replyTo?.value[0].address]).toEqual([
      address,
      [{ name: 'Ola Żuk', address }],
      replyTo,
    ]);
    await api.ok(api.delete('/v1/users/ola'), 204);
    await api.ok(api.get('/v1/users/ola'), 404);
  });

  test("a refusal of a user's From kills that message, and blames neither account nor recipient", async () => {
    const script = (step, { from }) =>
      step === 'message' && from === 'ola@example.test' ? '554 5.2.252 SendAsDenied' : undefined;
    const { api } = await setUp(engine, { account: { sendAs: true }, smtp: { script } });
    await api.ok(api.put('/v1/users/ola', { name: 'Ola', email: 'ola@example.test' }));
    expect(await api.reaches(await api.enqueue({ sendAsUser: true, login: 'ola' }), 'D')).toMatchObject({
      lastError: '554 5.2.252 SendAsDenied',
      recipients: [{ status: 'pending' }],
    });
    expect((await api.account()).paused).toBe(false);
    await api.reaches(await api.enqueue(), 'Y');
  });

  test('redirectTo takes every message, those already queued too', async () => {
    const { api, smtp, envWith } = await setUp(engine, { role: 'api' });
    const id = await api.enqueue({ cc: 'b@example.test', bcc: 'c@example.test' });
    const redirecting = await startInProcess(envWith({ redirectTo: 'tester@example.test' }));
    expect((await api.reaches(id, 'Y')).diagnosis.code).toBe('redirected');
    const mail = await smtp.parsed();
    expect([smtp.recipients(), mail.to.text, mail.cc]).toEqual([
      ['tester@example.test'],
      'tester@example.test',
      undefined,
    ]);
    expect((await redirecting.api.health()).status).toBe('warn');
  });

  test('a capture account writes an .eml file and says so', async () => {
    const { api, smtp, database } = await setUp(engine, {
      config: { accounts: { CAP: { from: 'c@example.test', capture: true } } },
    });
    expect((await api.reaches(await api.enqueue({ account: 'CAP' }), 'Y')).diagnosis.code).toBe('captured');
    const [name, ...others] = readdirSync(join(database.folder, 'mail'));
    expect((await simpleParser(readFileSync(join(database.folder, 'mail', name)))).subject).toBe('Hello');
    expect([others, smtp.steps]).toEqual([[], []]);
  });
});
