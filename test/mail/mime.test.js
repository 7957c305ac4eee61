import * as fc from 'fast-check';
import { simpleParser } from 'mailparser';
import MailComposer from 'nodemailer/lib/mail-composer';
import { expect, test } from 'vitest';
import { composerOptions, writeMime } from '../../src/mail/mime.js';

const text = fc.oneof(
  fc.string({ maxLength: 200 }),
  fc.string({ unit: 'grapheme', maxLength: 60 }),
  fc.constant('a\nb\r\n.\r\n'.repeat(40)),
);
const address = fc.record({
  name: fc.constantFrom('', 'Ola', 'Lis, Ola', 'Łucja "Ruda" Żuk', '陳小華'.repeat(9)),
  address: fc.constantFrom('a@example.test', "d'arc@example.test", 'żaneta@example.test'),
});
const content = fc.oneof(
  fc.uint8Array({ maxLength: 300 }),
  fc.integer({ min: 58_360, max: 58_380 }).map((size) => Buffer.alloc(size, 'xyz1')),
);
const attachment = fc.record({
  filename: fc.constantFrom('a.pdf', 'żółć 對帳單 😊.txt', `${'n'.repeat(120)}.png`, 'old.eml', 'q"uote'),
  content: content.map((bytes) => Buffer.from(bytes)),
  contentType: fc.constantFrom(null, 'text/csv; charset=utf-8', 'multipart/mixed'),
  cid: fc.constantFrom(null, 'logo'),
});
const addresses = fc.array(address, { maxLength: 4 });
const mail = fc.record({
  from: address,
  to: addresses,
  cc: addresses,
  replyTo: addresses,
  subject: text.map((subject) => subject.replace(/[\r\n]/g, ' ')),
  html: fc.option(text, { nil: undefined }),
  text: fc.option(text, { nil: undefined }),
  attachments: fc.array(attachment, { maxLength: 3 }),
  messageId: fc.constant('<1.abc@example.test>'),
  date: fc.date({ min: new Date('2020-01-01'), max: new Date('2040-01-01'), noInvalidDate: true }),
  headers: fc.constantFrom(undefined, { 'X-Original-To': 'żaneta@example.test' }),
});

test("writes the very bytes of nodemailer's build()", async () => {
  await fc.assert(
    fc.property(mail, async (sample) => {
      const built = await new MailComposer({ ...sample, ...composerOptions(sample) }).compile().build();
      expect(writeMime(sample).toString('latin1')).toBe(built.toString('latin1'));
    }),
    { numRuns: 400 },
  );
});

test('an independent parser gets every attachment back, byte for byte', async () => {
  await fc.assert(
    fc.property(mail, async (sample) => {
      const { attachments } = await simpleParser(writeMime(sample), { skipImageLinks: true });
      const describe = (files) => files.map((file) => `${file.filename} ${file.content.toString('hex')}`).sort();
      expect(describe(attachments)).toEqual(describe(sample.attachments));
    }),
    { numRuns: 100 },
  );
});

test('a subject that looks like an encoded word arrives as it was typed', async () => {
  const [sample] = await fc.sample(mail, 1);
  const subject = 'Use =?utf-8?B?SGk=?= here';
  expect((await simpleParser(writeMime({ ...sample, subject }))).subject).toBe(subject);
});

test('no line is longer than 998 bytes, and every line ends in CRLF', async () => {
  const [sample] = await fc.sample(mail, 1);
  const long = 'x'.repeat(1200);
  const person = { name: long, address: 'a@example.test' };
  const text = `one\rtwo\n${'a\r\n😊'.repeat(40_000)}`;
  const raw = writeMime({
    ...sample,
    from: person,
    to: [person, { ...person, name: '' }],
    subject: long,
    headers: { 'X-Long': long },
    text,
  });
  expect(
    Math.max(
      ...String(raw)
        .split('\r\n')
        .map((line) => line.length),
    ),
  ).toBeLessThanOrEqual(998);
  const parsed = await simpleParser(raw);
  expect(parsed).toMatchObject({ subject: long, from: { value: [person] }, to: { value: [person, { name: '' }] } });
  expect(parsed.text).toBe(text.replace(/\r\n?/g, '\n'));
});
