import { generateKeyPairSync } from 'node:crypto';
import * as fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { joinRaw, splitRaw, withCrlf } from '../../src/mail/raw.js';
import { HOUR } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { insertRow, truncate } from '../support/erp-rows.js';
import { owned, setUp } from '../support/harness.js';
import { MAILGUN, signedEvent, startMailgun } from '../support/mailgun.js';
import { idIn, loginAs, smtpDialogue } from '../support/smtp-client.js';
import { refusingGone } from '../support/smtp-server.js';
import { setRecord } from '../support/watching.js';

const SCANNER = { name: 'scanner', key: 'scanner-0123456789abcdef', scopes: ['send'], firma: ['ACME'] };
const OWN = 'From: ERP <erp@example.test>\r\n';
const DATED = 'Message-ID: <1@client.test>\r\nDate: Mon, 4 Jan 2027 10:00:00 +0100\r\n';
const mail = (headers = OWN, body = 'Body\r\n') => `${headers}Subject: Hello\r\n\r\n${body}`;
const withoutOwnId = ({ raw }) =>
  raw
    .toString('latin1')
    .replace(/^X-Outbox-Id: .*\r\n/, '')
    .trimEnd();

async function listening(engine, { config, ...options } = {}) {
  const world = await setUp(engine, { ...options, config: { smtpServer: { port: 0 }, keys: [SCANNER], ...config } });
  const client = await owned(smtpDialogue(world.smtpPort));
  const scanner = await owned(smtpDialogue(world.smtpPort, { login: loginAs(SCANNER.name, SCANNER.key) }));
  const sent = async (through, ...message) => world.api.reaches(idIn(await through.send(...message)), 'Y');
  return { ...world, client, scanner, sent };
}

describe.each(ENGINES)('mail that comes by SMTP, on %s', (engine) => {
  test('is not sent again in place of a new row with its id, address and reference', async () => {
    const { api, smtp, client, sent, database } = await listening(engine);
    const { id } = await sent(client, mail(`${OWN}X-Outbox-Refno: 7\r\n`));
    const transaction = await database.begin();
    await truncate({ engine, query: transaction.query });
    await insertRow(transaction, { REFNO: 7, SUBJECT: 'Another', MAIL_CONTENT: 'Another' });
    await transaction.commit();
    expect((await api.reaches(id, 'H')).lastError).toMatch(/new row under an old id/);
    expect(smtp.messages).toHaveLength(1);
  });

  test('goes on byte for byte to the envelope, and is a readable row', async () => {
    const { api, smtp, client, sent, database } = await listening(engine);
    const kept = `${OWN}${DATED}To: Ewa <a@example.test>, absent@example.test\r\nCc: b@example.test\r\nSubject: =?iso-8859-2?Q?Faktura_=BF?=\r\nContent-Type: multipart/mixed;\r\n\tboundary=b\r\n`;
    const body =
      '\r\n--b\r\nContent-Type: text/plain; charset=iso-8859-2\r\nContent-Transfer-Encoding: 8bit\r\n\r\nZa\xbf\xf3\xb3\xe6  \r\n.\r\n..\r\n--b\r\nContent-Type: application/pdf; name=a.pdf\r\nContent-Transfer-Encoding: base64\r\n\r\nJVBERg==\r\n--b--';
    const removed =
      'Bcc: c@example.test\r\nX-Outbox-Refno: 9007199254740993\r\nx-outbox-refno-group: 7\r\nX-Outbox-Prx: FV\r\nX-Outbox-Priority: High\r\n';
    const to = ['a@example.test', 'b@example.test', 'c@example.test'];
    const message = await sent(client, Buffer.from(removed + kept + body, 'latin1'), to);

    expect([withoutOwnId(smtp.messages[0]), smtp.messages[0].to]).toEqual([kept + body, to]);
    expect(message).toMatchObject({
      ...{ to: to[0], cc: to[1], bcc: to[2], subject: 'Faktura ż', text: expect.stringContaining('Zażółć') },
      ...{ refno: '9007199254740993', refnoGroup: '7', prx: 'FV', priority: 'high', messageId: '<1@client.test>' },
      attachments: [{ filename: 'a.pdf', size: 4 }],
    });
    expect((await api.get(`/v1/messages/${message.id}/attachments/0`)).body.toString()).toBe('%PDF');
    expect(await database.query(`select ACH from _send where MAIL_CONTENT like 'Za%'`)).toEqual([{ ACH: '1' }]);
  });

  test('a repeat is the same message, unless that is old, dead or cancelled, or has no Message-ID', async () => {
    const world = await listening(engine, { smtp: { script: refusingGone } });
    const { api, client, scanner } = world;
    const submit = async (...message) => idIn(await client.send(...message));
    const dated = mail(OWN + DATED);
    expect([
      await submit(dated),
      await submit(dated),
      await submit(dated, ['b@example.test']),
      idIn(await scanner.send(dated)),
    ]).toEqual([1, 1, 2, 3]);
    expect([await submit(mail()), await submit(mail())]).toEqual([4, 5]);
    await api.reaches(1, 'Y');
    await setRecord(world, 1, { createdAt: Date.now() - 2 * HOUR - 1000 });
    expect([await submit(dated), await submit(dated)]).toEqual([6, 6]);
    await api.reaches(await submit(dated, ['gone@example.test']), 'D');
    expect(await submit(dated, ['gone@example.test'])).toBe(8);
  });

  test('one recipient is retried alone with the same bytes, and a resend gets a Message-ID of its own', async () => {
    let refusals = 1;
    const script = (step, { address }) =>
      step === 'rcpt' && address[0] === 'b' && refusals-- > 0 ? '450 4.2.1 Later' : undefined;
    const { api, smtp, client, sent } = await listening(engine, { smtp: { script } });
    const { id } = await sent(client, mail(OWN + DATED), ['a@example.test', 'b@example.test']);
    expect(smtp.messages.map(({ to }) => to)).toEqual([['a@example.test'], ['b@example.test']]);
    expect(smtp.messages[1].raw).toEqual(smtp.messages[0].raw);

    const copy = await api.reaches((await api.ok(api.post(`/v1/messages/${id}/resend`), 202)).id, 'Y');
    expect(await smtp.parsed(2)).toMatchObject({ messageId: copy.messageId, subject: 'Hello' });
    expect(copy.messageId).not.toBe('<1@client.test>');
  });
});

test.each([
  ['Jan <jan@example.test>', '', 'Jan <erp@example.test>', 'Jan <jan@example.test>'],
  [
    '=?utf-8?B?xYF1a2Fzeg==?= <l@example.test>',
    'Reply-To: r@example.test\r\n',
    '=?utf-8?B?xYF1a2Fzeg==?= <erp@example.test>',
    'r@example.test',
  ],
  ['"Nowak, Ewa" <e@example.test>', '', '"Nowak, Ewa" <erp@example.test>', '"Nowak, Ewa" <e@example.test>'],
  ['root@example.test (Cron Daemon)', '', 'Cron Daemon <erp@example.test>', 'Cron Daemon <root@example.test>'],
  ['jan@example.test', '', 'ERP <erp@example.test>', '<jan@example.test>'],
  ['Kowalski, Jan <j@example.test>', '', '"Kowalski, Jan" <erp@example.test>', '"Kowalski, Jan" <j@example.test>'],
  ['erp@example.test\rFrom: boss@example.test', '', 'ERP <erp@example.test>', undefined],
  ['Scanner <scanner>', '', 'Scanner <erp@example.test>', undefined],
  ['boss@example.test, <erp@example.test>', '', '"boss@example.test," <erp@example.test>', undefined],
  ['erp@example.test\r\nFrom: boss@example.test', '', 'ERP <erp@example.test>', undefined],
  ['Office <ERP@example.test>', '', 'Office <ERP@example.test>', undefined],
])('From: %s %s goes as %s, with replies to %s', async (from, more, expected, replyTo) => {
  const { smtp, scanner, sent } = await listening('sqlite', { account: { sendAs: true } });
  await sent(scanner, mail(`From: ${from}\r\n${more}`));
  const valuesOf = (name) => withoutOwnId(smtp.messages[0]).match(new RegExp(`(?<=^${name}: ).*`, 'gm')) ?? [];
  expect([valuesOf('From'), valuesOf('Reply-To')[0], smtp.messages[0].from]).toEqual([
    [expected],
    replyTo,
    'erp@example.test',
  ]);
});

test.each([true, false])('a key with send-as keeps its From only if the account has sendAs (%s)', async (sendAs) => {
  const { smtp, client, sent } = await listening('sqlite', { account: { sendAs } });
  await sent(client, mail('From: Jan <jan@example.test>\r\n'));
  const address = sendAs ? 'jan@example.test' : 'erp@example.test';
  expect([smtp.messages[0].from, (await smtp.parsed()).from.value]).toEqual([address, [{ name: 'Jan', address }]]);
});

test("a device's message with no header gets From, Message-ID and Date", async () => {
  const { smtp, scanner, sent } = await listening('sqlite');
  const { messageId, firma } = await sent(scanner, 'Toner is low\nin tray 2');
  expect(await smtp.parsed()).toMatchObject({
    messageId,
    date: expect.any(Date),
    text: expect.stringMatching(/^Toner is low\nin tray 2/),
    from: { text: '"ERP" <erp@example.test>' },
  });
  expect(firma).toBe('ACME');
});

test.each([
  ['X-Outbox-Firma: OTHER', /^550 .*may not send for "OTHER"/],
  ['Subject: one\r\ntwo\r\nBcc: b@example.test', /^550 .*Bcc: comes after a line that is no header field/],
  ['X-Outbox-Refno: 12a', /^550 .*refno/],
  ['X-Outbox-Refnr: 12', /^550 .*X-Outbox-Refnr: is unknown/],
  ['X-Outbox-Refno: 1\r\nX-Outbox-Refno: 2', /^550 .*given twice/],
  ['X-Outbox-Account: NONE', /^550 .*no account/],
  ['X-Outbox-Priority: urgent', /^550 .*high, normal, low/],
])('%s is refused by name', async (header, reply) => {
  const { scanner } = await listening('sqlite');
  expect(await scanner.send(mail(`${header}\r\n`))).toMatch(reply);
  expect(idIn(await scanner.send(mail()))).toBe(1);
});

test.each([
  ['a byte-order mark', '\ufeffBcc: b@example.test\r\n'],
  ["a mailbox's first line", 'From jan@example.test Mon Jan  4 10:00:00 2027\nBcc: b@example.test\n'],
  ['a lone CR', 'X-A: 1\rBcc: b@example.test\r'],
  ['CR CR LF', 'X-A: 1\r\r\nBcc: b@example.test\r\r\n'],
  ['15,000 equal fields', `${'X-Outbox-Prx:\n'.repeat(15_000)}Bcc: b@example.test\r\n`],
])('a header with %s keeps its Bcc secret', async (_, start) => {
  const { smtp, scanner, sent } = await listening('sqlite');
  expect(await sent(scanner, mail(start + OWN))).toMatchObject({ subject: 'Hello' });
  expect(smtp.messages[0].raw.toString()).not.toMatch(/\bb@example|jan@/);
});

test('an alarm that only looks like a header is the body, and goes to its recipient in the open', async () => {
  const { smtp, scanner, sent } = await listening('sqlite');
  expect(await sent(scanner, 'ALARM: boiler 3\r\nTemp: 130')).toMatchObject({ to: 'a@example.test', bcc: null });
  expect((await smtp.parsed()).text).toMatch(/^ALARM: boiler 3\nTemp: 130/);
});

test.each([
  ['windows-1250', 'Zażółć'],
  ['big5', '對帳單 功'],
])('a subject in plain %s is readable', async (charset, subject) => {
  const { client, sent } = await listening('sqlite');
  const message = `Subject: ${subject}\r\nContent-Type: text/plain; charset=${charset}\r\n\r\nBody`;
  expect(await sent(client, iconv.encode(message, charset))).toMatchObject({ subject });
});

test('it is signed, and obeys redirectTo', async () => {
  const privateKey = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  });
  const account = { dkim: { domainName: 'example.test', keySelector: 's', privateKey } };
  const { smtp, client, sent } = await listening('sqlite', { account, config: { redirectTo: 'test@example.test' } });
  await sent(client, mail());
  expect(smtp.recipients()).toEqual(['test@example.test']);
  expect(smtp.messages[0].raw.toString()).toMatch(/^DKIM-Signature: .*X-Original-To: a@example.test\r\n/s);
});

test("it goes by Mailgun, whose events name the client's Message-ID", async () => {
  const mailgun = await owned(startMailgun());
  const accounts = { MG: { from: 'erp@example.test', mailgun: { ...MAILGUN, url: mailgun.url } } };
  const { api, client, sent } = await listening('sqlite', { config: { accounts } });
  const message = mail(`X-Outbox-Account: mg\r\n${OWN}${DATED}`);
  const [first, second] = [await sent(client, message), await sent(client, message, ['b@example.test'])];
  expect(withoutOwnId(mailgun.messages[0])).toBe(mail(OWN + DATED).trimEnd());

  await api.ok(
    api.post(
      '/v1/webhooks/mailgun',
      signedEvent('<1@client.test>', { event: 'failed', severity: 'permanent', recipient: 'a@example.test' }),
    ),
  );
  expect([await api.message(first.id), await api.message(second.id)]).toMatchObject([
    { diagnosis: { code: 'bounced' } },
    { diagnosis: { code: 'sent' } },
  ]);
});

test('any body, under any header fields, arrives unchanged', async () => {
  const { smtp, client, sent } = await listening('sqlite');
  const line = fc.uint8Array({ maxLength: 30 }).map((bytes) =>
    Buffer.from(bytes)
      .toString('latin1')
      .replace(/[\r\n]/g, '.'),
  );
  const field = fc
    .tuple(fc.stringMatching(/^X-[a-n]{1,9}$/), line, line)
    .map(([name, first, folded]) => `${name}:${first}\r\n ${folded}\r\n`);
  await fc.assert(
    fc.property(
      fc.array(field, { maxLength: 4 }),
      fc.array(fc.oneof(line, fc.constantFrom('', '.', '..', 'Bcc: x'))),
      fc.constantFrom('', 'Bcc: b@example.test\r\n', 'X-Outbox-Refno:\r\n 7\r\n'),
      fc.boolean(),
      async (fields, lines, removed, isAnothers) => {
        const rest = `${DATED}${fields.join('')}X-Count: ${smtp.messages.length}\r\n\r\n${[...lines, 'end'].join('\r\n')}`;
        const [given, leaves] = isAnothers
          ? ['From: Jan <j@example.test>\r\n', 'From: Jan <erp@example.test>\r\nReply-To: Jan <j@example.test>\r\n']
          : [OWN, OWN];
        await sent(client, Buffer.from(given + removed + rest, 'latin1'));
        expect(withoutOwnId(smtp.messages.at(-1))).toBe(leaves + rest);
      },
    ),
    { numRuns: 60 },
  );
});

test('splitting any bytes loses none, and adds at most the empty line', async () => {
  const piece = fc.constantFrom('A: b', ':', ' ', '\r\n', '\n', '\r', 'text', '\xff');
  await fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const bytes = withCrlf(Buffer.from(pieces.join(''), 'latin1'));
      const joined = joinRaw(splitRaw(bytes)).toString('latin1');
      expect(joined).not.toMatch(/(?<!\r)\n|\r(?!\n)/);
      expect([0, 2]).toContain(joined.length - bytes.length);
      expect(joined.replace(/[\r\n]/g, '')).toBe(pieces.join('').replace(/[\r\n]/g, ''));
    }),
  );
});
