import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mayBeReport, readReport } from '../../src/mail/bounces/report.js';
import { saysNoSuchAddress } from '../../src/mail/bounces/unknown-address.js';
import {
  ANN,
  BOB,
  dsn,
  ERP,
  fields,
  ID,
  mail,
  multipart,
  notice,
  ORIGINAL,
  part,
  sesEvent,
  UNKNOWN,
} from './bounces-samples.js';

/** The failed recipients, with "!" after one that does not exist. */
async function bounced(text, recipients = [ANN, BOB, ERP]) {
  const report = await readReport(Buffer.from(text));
  if (!report) return [];
  expect(await mayBeReport(Buffer.from(text.split('\r\n\r\n')[0]))).toBe(true);
  const bounces = report.quotedIds.includes(ID) ? report.bouncesAmong(recipients) : [];
  return bounces.map(({ address, isHard }) => address + (isHard ? '!' : ''));
}

const GONE = `${ANN}!`;
const POSTMASTER = { From: 'postmaster@example.test', 'Return-Path': '<>' };
const PERSON = { From: 'carol@example.test', 'Return-Path': '<carol@example.test>', 'In-Reply-To': ID };
const FAILED = `We could not deliver your mail.\n\n<${ANN}>: ${UNKNOWN}`;
const failed = (address, reply = UNKNOWN) => fields(address, 'failed', '5.0.0', reply);
const html = (header, body) =>
  mail({ ...POSTMASTER, 'In-Reply-To': ID, 'Content-Type': 'text/html; charset=utf-8', ...header }, body);

describe('a report with status fields', () => {
  test.each([
    ['one failure', dsn([failed(ANN)]), [GONE]],
    ['two reasons', dsn([failed(BOB, '552 5.2.2 No room left'), failed(ANN)]), [GONE, BOB]],
    ['a failure and a delay', dsn([fields(ANN, 'delayed', '4.4.1'), failed(BOB)], `${ANN}\n${BOB}`), [`${BOB}!`]],
    ['no blank lines between recipients', dsn([`${fields(ANN, 'relayed', '2.0.0')}\n${failed(BOB)}`]), [`${BOB}!`]],
    [
      'a failure whose recipient is lost',
      dsn([failed(ANN).replace('Final', 'Fxnal'), fields(BOB, 'relayed', '2.0.0')]),
      [],
    ],
    ['expiry', dsn([fields(ANN, 'failed', '4.4.7')]), [ANN]],
    ['a status alone', dsn([fields(ANN, 'failed', '5.1.1')]), [GONE]],
    ['a status that the reply belies', dsn([fields(ANN, 'failed', '5.1.1', '550 Go away')]), [ANN]],
    ['a forward to another recipient', dsn([`Original-Recipient: rfc822;${ANN}\n${failed(BOB)}`]), [ANN]],
    ['a forward in the notice', dsn([failed('x@far.test')], `<x@far.test> (expanded from <${ANN}>): gone`), [ANN]],
    ['capitals', dsn([failed('<ANN@Example.TEST>')]), [GONE]],
    ['longer addresses', dsn([failed(`jo${ANN}`), failed(`${BOB}.pl`)], `jo${ANN}\n${BOB}.pl`), []],
    ['a stranger, with ours in a summary', dsn([failed('x@far.test')], `  To: ${BOB},\n  ${ANN}\n\nx@far.test`), []],
    ['a new address in the reply', dsn([failed(ANN, `551 Moved, please try <${BOB}>`)]), [ANN]],
    ['a Polish subject', dsn([failed(ANN)], '', { Subject: 'Nie można dostarczyć: Opóźniona faktura' }), [GONE]],
    ['fields in plain text', notice(`Sorry.\n\n${failed(ANN)}`), [GONE]],
    ['a wrong boundary', dsn([failed(ANN)]).replace('boundary="', 'boundary="other'), [GONE]],
    [
      'a wrapped report',
      multipart({}, [part('text/plain', 'Mail failed.'), part('message/rfc822', dsn([failed(ANN)]))]),
      [GONE],
    ],
    ...['delayed', 'delivered', 'relayed', 'expanded'].map((action) => [
      action,
      dsn([fields(ANN, action, '2.0.0')], FAILED),
      [],
    ]),
  ])('%s', async (_, text, expected) => expect(await bounced(text)).toEqual(expected));

  test('gives the address as it was asked for, the reply on one line, and the date', async () => {
    const text = dsn([failed('ann@xn--d-uga0v4h.test', `550 No\0 way\n  today ${'😀'.repeat(400)}`)]);
    const report = await readReport(Buffer.from(text));
    const [{ address, reason }] = report.bouncesAmong(['Ann@łódź.test']);
    expect(address).toBe('Ann@łódź.test');
    expect(reason).toMatch(/^550 No way today 😀+$/u);
    expect(reason.length).toBeLessThanOrEqual(500);
    expect(report.date).toBe(Date.UTC(2026, 2, 2, 9));
    expect(await readReport(Buffer.from(dsn([failed(ANN)], '', { Date: 'soon' })))).not.toHaveProperty('date');
  });
});

describe('a report in free text', () => {
  test.each([
    ['a reason for each', notice(`${FAILED}\n\n<${BOB}>:\nThe mailbox is full.`), [GONE, BOB]],
    ['reasons before the addresses', notice(`Mailbox full\n${ANN}\nUser unknown\n${BOB}`), [ANN, BOB]],
    ['a list on one line', notice(`Delivery failed for ${ANN}, ${BOB}`), [ANN, BOB]],
    ['a negated arrival', notice(`Your mail to ${ANN} has not been delivered.`), [ANN]],
    ['a header, in any language', notice('Ei onnistunut.', { Subject: 'Viesti', 'X-Failed-Recipients': BOB }), [BOB]],
    ['the sender, who had a copy', notice(`Hello ${ERP},\nwe got mail from\n${ERP} today.\n${FAILED}`), [GONE]],
    ['the sender, whose copy failed', notice(`Delivery failed:\n<${ERP}>: 552 Mailbox full`), [ERP]],
    ['someone to ask', notice(`${FAILED}\nIf delivery fails again, contact ${BOB}`), [GONE]],
    ['a summary of the original', notice(`  To: ${ANN}; ${BOB}\n  Subject: Delayed\n\n${FAILED}`), [GONE]],
    ['a list of arrivals', notice(`${FAILED}\n\nIt was delivered to:\n${BOB}`), [GONE]],
    ['a list of delays', notice(`This is a permanent error.\n${FAILED}\nWe will keep trying for:\n${BOB}`), [GONE]],
    ['a transcript', notice(`>>> RCPT To:<${BOB}>\n<<< 250 Fine\n>>> RCPT To:<${ANN}>\n<<< ${UNKNOWN}`), [GONE]],
    [
      'Polish HTML',
      html(
        { Subject: 'Niedostarczone: Faktura' },
        `<p>Nie można dostarczyć do:</p><a href="mailto:${ANN}">${ANN}</a><br>Serwer: &#39;${UNKNOWN}&#39;`,
      ),
      [GONE],
    ],
    ['Chinese HTML', html({ Subject: '無法傳遞: 發票' }, `<div>無法傳遞給${BOB}，信箱已滿。</div>`), [BOB]],
    ['an event of SES', sesEvent('Permanent', { emailAddress: ANN, diagnosticCode: `smtp; ${UNKNOWN}` }), [GONE]],
  ])('%s', async (_, text, expected) => expect(await bounced(text)).toEqual(expected));

  test.each([
    `Rachunki proszę wysyłać na adres ${BOB}`,
    `Sprawy przejął dział zakupów, piszcie do ${BOB}.`,
    `Zamówienia przyjmujemy pod adresem:\n${BOB}`,
    `Please write to ${BOB} instead.`,
    `As this user is unknown, please direct orders to ${BOB}`,
    `Orders now go to\n${BOB}`,
    `Orders now go to ${BOB}.\nThis is a notice of non-delivery.`,
    `${BOB} has taken over.`,
    `Please write to one of these:\ncarol@example.test\n${BOB}`,
    `New address: ${BOB}`,
  ])('spares an address to turn to: %j', async (advice) => {
    const text = `Nie udało się doręczyć listu do ${ANN}\nKonto nie istnieje.`;
    expect(await bounced(notice(`${text}\n${advice}`))).toEqual([GONE]);
  });

  test.each([
    `Please note that your mail to ${BOB} could not be delivered.`,
    `Your mail to ${BOB}\ncould not be delivered.`,
    `Recipient: ${BOB}\nReason: no room`,
    `Delivery also failed for:\n${BOB}\nNo room`,
  ])('names a second failure: %j', async (more) => {
    expect(await bounced(notice(`${FAILED}\n\n${more}`))).toEqual([GONE, BOB]);
  });

  test.each([
    ['Undeliverable - Warning of a late payment', 'Your mail'],
    ['Undeliverable – Plan urlopów', 'Your mail'],
    ['Undeliverable - Payment successful', 'Your mail'],
    ['Failure notice', 'Your message "Your parcel is delayed"'],
    ['Failure notice', 'The mail with the subject „Plan urlopów”'],
  ])('is not misled by our subject: %s, %s', async (Subject, what) => {
    const text = notice(`${what} could not be delivered to ${ANN}\n${UNKNOWN}`, { Subject });
    expect(await bounced(text)).toEqual([GONE]);
  });

  test('knows our subject from the returned header', async () => {
    const text = notice(`"Truck is delayed" could not be delivered to ${ANN}`, {
      Subject: 'Failed - Truck is delayed',
    });
    expect(await bounced(text.replace('Subject: Invoice', 'Subject: =?utf-8?Q?Truck_is_delayed?='))).toEqual([ANN]);
  });

  test.each([
    `Ihre Mail an ${ANN} konnte nicht zugestellt werden. Es wird nicht erneut versucht.`,
    `Message non remis à ${ANN}. Le serveur ne réessaiera pas. Veuillez réessayer.`,
    `No se pudo entregar a ${ANN}. No se volverá a intentar.`,
    `Your message to ${ANN} was blocked. An attachment is not allowed.`,
    `An attachment was blocked, so your message to ${ANN} could not be delivered.`,
  ])('is final: %s', async (text) => expect(await bounced(notice(text, { Subject: 'Notice' }))).toEqual([ANN]));

  test('that names no one is about the only recipient', async () => {
    const text = notice('Your mail could not be delivered.').replace(`, ${BOB}`, '');
    expect(await bounced(text, [ANN])).toEqual([ANN]);
    expect(await bounced(text, [ANN, BOB])).toEqual([]);
    expect(await bounced(text, [BOB])).toEqual([]);
  });
});

describe('no bounce', () => {
  const receipt = 'multipart/report; report-type=disposition-notification';
  const untitled = { Subject: 'Notice' };
  test.each([
    ['a delay', notice(`We could not deliver to ${ANN} so far, and will keep trying.`, untitled)],
    ['a delay by its subject', notice(FAILED, { Subject: 'Warning: no progress for a day' })],
    ['a delay in Polish', notice(`Nie udało się dostarczyć do ${ANN}. Serwer będzie ponawiał próby.`, untitled)],
    ['a delay in Chinese', notice(`無法傳遞給${ANN}，系統將繼續嘗試。`, untitled)],
    ['a temporary reply', notice(`Delivery problem:\n${ANN}: 451 Busy`, untitled)],
    ['a temporary reply with two codes', notice(`Delivery problem:\n${ANN}: 451 4.3.0 Busy`, untitled)],
    ['an arrival', notice(`Your mail was delivered to ${ANN}.`, untitled)],
    ['a quarantine', notice(`Not delivered to ${ANN}: it is in quarantine.`, { ...POSTMASTER, ...untitled })],
    [
      'a read receipt',
      multipart({ 'Content-Type': receipt }, [part('text/plain', FAILED), part('message/rfc822', ORIGINAL)]),
    ],
    ['a complaint', multipart({}, [part('text/plain', FAILED), part('message/feedback-report', ID)])],
    ...['Automatic reply', 'Odpowiedź automatyczna', '自動回覆', 'Re', 'PD', '轉寄'].map((prefix) => [
      `"${prefix}" from a postmaster`,
      notice(FAILED, { ...POSTMASTER, Subject: `${prefix}: Undeliverable goods` }),
    ]),
    [
      'an absent postmaster',
      notice(`I am out of office and cannot be reached.\n${ANN}`, { ...POSTMASTER, ...untitled }),
    ],
    ['a price', notice(`Do zapłaty 550 zł.\n${ANN}`, { ...POSTMASTER, ...untitled })],
    [
      'a help desk',
      notice(`Noted: goods not delivered to ${ANN}`, { From: 'no-reply@example.test', Subject: 'Case 7' }),
    ],
    ['a customer', notice(`Nie dostarczono towaru, it could not be delivered.\n${ANN}`, PERSON)],
    ['a forwarded report', multipart(PERSON, [part('text/plain', FAILED), part('message/rfc822', dsn([failed(ANN)]))])],
    ['the parts of a report, sent on', multipart(PERSON, [part('message/delivery-status', failed(ANN))])],
    ['our own mail', notice(FAILED, { From: 'postmaster@example.test', 'Return-Path': '', 'Message-ID': ID })],
    ['words in the original alone', notice('Scanned, and found clean.', untitled)],
    [
      'a failed answer in our thread',
      notice(FAILED, { References: ID }).replace(
        `Message-ID: ${ID}`,
        `Message-ID: <a@example.test>\r\nReferences: ${ID}`,
      ),
    ],
    ['an auto-reply that SES reports', sesEvent('Transient', { emailAddress: ANN })],
  ])('%s', async (_, text) => expect(await bounced(text)).toEqual([]));

  test.each([
    `Ihre Mail an ${ANN} konnte noch nicht zugestellt werden.`,
    `Ihre Mail an ${ANN} wurde nicht zugestellt. Der Server versucht es erneut.`,
    `Message non remis à ${ANN} pour l’instant.`,
    `Message non remis à ${ANN}. Nous allons réessayer.`,
    `No se pudo entregar a ${ANN}. El servidor seguirá intentándolo.`,
    `Ответ для ${ANN} пока не доставлен.`,
    `${ANN} に配信できませんでした。再送を試みます。`,
    `Na razie nie udało się dostarczyć listu do ${ANN}.`,
    `Your mail could not be delivered to ${ANN} so far.`,
    `Delivery to ${ANN} failed with the message "Busy, we will retry".`,
  ])('a delay: %s', async (text) => expect(await bounced(notice(text, untitled))).toEqual([]));

  test('a warning after the dash of a title', async () => {
    const text = notice(`Could not deliver to ${ANN}`, { Subject: 'Delivery problem - warning' });
    expect(await bounced(text)).toEqual([]);
  });

  test.each([
    `Dear sender,\nthis is our filter\nOne attachment for ${ANN} was blocked.`,
    `A file in your mail to ${ANN} was blocked.`,
    `The attachment run.exe could not be delivered to ${ANN}.`,
    `Part of your mail to ${ANN} was blocked. The remainder of the message was sent on.`,
    `Something in your mail to ${ANN} was blocked. It was delivered without it.`,
    `Załącznik w liście do ${ANN} został odrzucony. Resztę wiadomości przekazano.`,
  ])('a stopped attachment: %s', async (text) => {
    expect(await bounced(notice(text, { ...POSTMASTER, ...untitled }))).toEqual([]);
    expect(await bounced(notice(text))).toEqual([]);
  });

  test("a person's mail need not be downloaded", async () => {
    expect(await mayBeReport(Buffer.from(mail(PERSON, '')))).toBe(false);
  });
});

describe('the quoted ids', () => {
  const idsOf = async (copy, header) =>
    (await readReport(Buffer.from(mail(header, `${FAILED}\n\nReceived: by example.test\n${copy}`)))).quotedIds;
  const many = Array.from({ length: 40 }, (_, at) => `<${at}@example.test>`).join(' ');

  test('are those of the returned header alone', async () => {
    const ids = await idsOf(`X-Outbox-Id: ${ID}\nMessage-ID: <new@far.test>\n\n<z@far.test>`, {
      References: '<r@far.test>',
    });
    expect(ids).toEqual(['<new@far.test>', ID]);
  });

  test.each([
    `Message-ID:\n ${ID}`,
    `Message-ID: ${ID.replace('@', '\n @')}`,
    `DKIM-Signature: h=From:\n Message-ID:Date\nMessage-ID: ${ID}`,
    `Message-ID: <new@far.test>\n\nMessage-ID: <new@far.test>\nX-Outbox-Id: ${ID}`,
  ])('hold ours: %j', async (copy) => expect(await idsOf(copy)).toContain(ID));

  test('keep ours among many, if no header is returned', async () => {
    const ids = await idsOf(`${many} ${ID.slice(1, -1)}`);
    expect(ids).toContain(ID);
    expect(ids).toHaveLength(20);
  });

  test('leave out the earlier mail of a thread', async () => {
    expect(await idsOf('', { References: `${ID} <own@example.test>` })).toEqual(['<own@example.test>']);
  });

  const OWN = 'Message-ID: <own@example.test>\nSubject: Fwd: Invoice';
  test.each([
    ['attached', `${OWN}\nContent-Type: message/rfc822\n\nX-Outbox-Id: ${ID}\n${ORIGINAL}`],
    ['inline', `${OWN}\nX-Forwarded-Message-Id: ${ID}\n\nOnce more.\n\n${ORIGINAL}`],
    ['quoted', `${OWN}\n\n> X-Outbox-Id: ${ID}`],
    ['indented', `  ${OWN}\n\n  Message-ID: ${ID}`],
    ['redirected', `Resent-Message-ID: <own@example.test>\n${ORIGINAL}`],
    ['named', `${OWN}\n\nDid you get ${ID}?`],
  ])('leave out our mail in a forward: %s', async (_, forward) => {
    expect(await idsOf(forward, { References: ID })).toEqual(['<own@example.test>']);
    expect(await bounced(dsn([failed(ANN)]).replace(/Received:.*(?=\r\n--b)/s, forward))).toEqual([]);
  });

  const returning = (copy, header) => mail(header, `${FAILED}\n\n${copy}`);
  test.each([
    ...[
      '---------- Forwarded message ---------',
      'Begin forwarded message:',
      '--- Treść przekazanej wiadomości ---',
    ].map((line) => [line, returning(`Once more.\n\n${line}\n${ORIGINAL}`)]),
    ['the subject of the report', returning(ORIGINAL, { Subject: 'Undeliverable: FW: Invoice' })],
    ['that subject, and a thread', returning('', { Subject: 'Undeliverable - PD: Invoice', References: ID })],
    ['a summary', returning(`  To: ${ANN}\n  Subject: Fwd: Invoice\n\nDid you get ${ID}?`)],
    ['a header with no id', returning(`From: ${ERP}\nSubject: =?utf-8?Q?Fwd=3A_Invoice?=\n\n${ORIGINAL}`)],
    ['a thread with no id', returning(`From: ${ERP}\nSubject: Once more\nReferences:\n ${ID}`)],
    ['the id that the report answers', returning(`See ${ID}`, { 'In-Reply-To': '<own@example.test>', References: ID })],
  ])('leave out our mail in a forward whose own Message-ID field is not returned: %s', async (_, text) => {
    expect(await bounced(text)).toEqual([]);
  });

  test('hold ours if our own mail is an answer', async () => {
    const copy = ORIGINAL.replace('Subject: ', 'In-Reply-To: <order@far.test>\nSubject: Re: ');
    const text = returning(`Subject: Re: Invoice\n\n${copy}`, { Subject: 'Undeliverable: Re: Invoice' });
    expect(await bounced(text)).toEqual([GONE]);
  });

  test('hold ours if its text quotes a forward', async () => {
    expect(await bounced(returning(`${ORIGINAL}\n\nBegin forwarded message:\nSubject: Fwd: x`))).toEqual([GONE]);
  });
});

test.each([
  [`550 5.1.1 <${ANN}>: Recipient address rejected: User unknown in relay recipient table`, true],
  ['550 5.1.1 Message rejected', true],
  ['553 5.1.3 Invalid recipient address', false],
  ['501 Invalid recipient: bad syntax', false],
  ['550 5.1.10 Lookup gave nothing', true],
  ['550 <spam-sender@example.test> no such user, says dns.example.test', true],
  [`550 Mailbox <${ANN}> does not exist`, true],
  ['550 Nie ma takiego użytkownika', true],
  ['550 查無此人', true],
  ['450 4.1.1 User unknown', false],
  ['550 5.1.1 Mailbox full', false],
  ['550 5.1.1 Account disabled', false],
  [`550 5.1.0 <${ERP}>: Sender address rejected: User unknown`, false],
  ['556 5.1.10 The domain has a null MX', false],
  ['550 Domain of that address does not exist', false],
  ['550 5.7.1 Invalid recipient for this network', false],
  ['550 No such user, or mailbox unavailable', false],
  ['550 Unknown user (in reply to end of DATA command)', false],
  ['554 Host 10.5.1.1 refused', false],
  ['550 5.4.1 Recipient address rejected: Access denied', false],
  ['550 <no-such-user@example.test> refused', false],
])('%s: no such address is %s', (reply, expected) => expect(saysNoSuchAddress(reply)).toBe(expected));

describe('a damaged report', () => {
  const reports = fc
    .constantFrom(
      dsn([failed(ANN)], FAILED),
      dsn([failed(ANN), fields(BOB, 'relayed', '2.0.0'), failed('x@far.test')]),
      notice(FAILED),
      notice(`${FAILED}\n\n<x@far.test>: ${UNKNOWN}`),
      html({ Subject: 'Undeliverable: Invoice' }, `<p>Could not deliver to:</p>${ANN}<br>${UNKNOWN}`),
      sesEvent('Permanent', { emailAddress: ANN, diagnosticCode: UNKNOWN }),
    )
    // Once the original's header is destroyed, nothing can tell its body from the report's own words.
    .map((text) => text.replace(/Delivery failed for bob.*?Action: failed/s, 'Your invoice is attached.'));
  const lineEnds = fc.array(fc.constantFrom('\r\n', '\n', '\r', '\r\r\n', '\n\n', ''), { minLength: 1, maxLength: 3 });
  const damage = fc.record({
    ends: fc.oneof(fc.constant(['\r\n']), lineEnds),
    flips: fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 255 })), { maxLength: 8 }),
    keptPercent: fc.oneof(fc.constant(100), fc.nat(100)),
  });

  function damaged(text, { ends, flips, keptPercent }) {
    let line = 0;
    const raw = Buffer.from(text.replace(/\r\n/g, () => ends[line++ % ends.length]));
    for (const [at, bits] of flips) raw[at % raw.length] ^= bits;
    return raw.subarray(0, Math.floor((raw.length * keptPercent) / 100));
  }

  test('never throws, and bounces no address but our failed recipient', async () => {
    let found = 0;
    const property = fc.property(reports, damage, async (text, harm) => {
      const raw = damaged(text, harm);
      await mayBeReport(raw);
      for (const { address, reason } of (await readReport(raw))?.bouncesAmong([ANN, BOB, ERP, 'other@far.test']) ??
        []) {
        found++;
        expect(address).toBe(ANN);
        expect(reason).toMatch(/^[^\0\r\n]{1,500}$/);
      }
    });
    await fc.assert(property, { numRuns: 1000 });
    // A reader that gave up on every one would pass too.
    expect(found).toBeGreaterThan(200);
  });

  test('is read alike with LF and CRLF in any mix', async () => {
    const mixes = fc.array(fc.constantFrom('\r\n', '\n'), { minLength: 1, maxLength: 5 });
    await fc.assert(
      fc.property(reports, mixes, async (text, ends) => {
        const report = await readReport(damaged(text, { ends, flips: [], keptPercent: 100 }));
        expect(report.quotedIds).toContain(ID);
        expect(report.bouncesAmong([ANN, BOB, ERP])).toMatchObject([{ address: ANN, isHard: true }]);
      }),
    );
  });
});

test.each(['a', ' ', '\n', '<', 'a@', 'a.', '550 ', '"', " '", '. file', `${ANN}\n`])(
  '256 KB of %j is read quickly',
  async (piece) => {
    const started = performance.now();
    await bounced(notice(`${FAILED}\n${piece.repeat(262_144 / piece.length)}.`));
    expect(performance.now() - started).toBeLessThan(10_000);
  },
);
