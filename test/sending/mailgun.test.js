import { simpleParser } from 'mailparser';
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { insertion } from '../support/erp.js';
import { latch, owned, setUp } from '../support/harness.js';
import { MAILGUN, signedEvent, startMailgun } from '../support/mailgun.js';
import { freePort } from '../support/net.js';

const BOUNCE = { event: 'failed', severity: 'permanent', 'delivery-status': { code: 550, message: 'No such user' } };

async function start(engine, settings) {
  const mailgun = await owned(startMailgun());
  const accounts = { MG: { from: 'erp@mg.example.test', mailgun: { ...MAILGUN, url: mailgun.url, ...settings } } };
  const world = await setUp(engine, { config: { accounts, defaultAccount: 'mg' } });
  const hook = (body, status) => world.api.ok(world.api.as(null).post('/v1/webhooks/mailgun', body), status);
  return { ...world, mailgun, hook };
}

describe.each(ENGINES)('Mailgun on %s', (engine) => {
  test('gets the whole envelope, and the same MIME as a mail server', async () => {
    const { api, mailgun } = await start(engine);
    const attachments = [
      { filename: 'Faktura żółć 對帳單 2027 😊.pdf', content: 'AAEC/w==' },
      { filename: `${'n'.repeat(116)}.pdf`, content: 'AA==' },
    ];
    await api.reaches(await api.enqueue({ cc: 'b@example.test', bcc: 'c@example.test', attachments }), 'Y');
    const [{ to, raw }] = mailgun.messages;
    const mail = await simpleParser(raw);
    expect(to).toEqual(['a@example.test', 'b@example.test', 'c@example.test']);
    expect(
      mail.attachments.map(({ filename, content }) => ({ filename, content: content.toString('base64') })),
    ).toEqual(attachments);
    expect(mail.headers.has('bcc')).toBe(false);
  });

  test('its answers are laid to the account, the message or the unknown', async () => {
    const { api, mailgun } = await start(engine);
    const after = async (answers, state) => {
      mailgun.script = () => answers.shift();
      return api.reaches(await api.enqueue(), state);
    };
    expect(
      await after(
        [
          [429, { message: 'Slow down' }],
          [200, 'Mailgun Magnificent API'],
        ],
        'Y',
      ),
    ).toMatchObject({ repeat: 3, retries: 0, possibleDuplicate: false });
    expect(await after([[500, {}], 'drop'], 'Y')).toMatchObject({ repeat: 3, retries: 2, possibleDuplicate: true });
    expect(await after([[400, { message: 'to parameter is not a valid address' }]], 'D')).toMatchObject({ repeat: 1 });
  });

  test('events that come twice, out of order or before the send is recorded do no harm', async () => {
    const { api, mailgun, hook } = await start(engine);
    const answer = latch();
    mailgun.script = () => answer;
    const id = await api.enqueue({ to: 'a@example.test; b@example.test; c@example.test', refno: 1 });
    const { messageId } = await api.reaches(id, 'R');
    await hook(signedEvent(messageId, { event: 'delivered', recipient: 'A@example.test' }));
    answer.open();
    await api.reaches(id, 'Y');
    const bounce = signedEvent(messageId, { ...BOUNCE, recipient: 'b@example.test' });
    for (const body of [
      bounce,
      bounce,
      signedEvent(messageId, bounce['event-data']),
      signedEvent(messageId, { event: 'delivered', recipient: 'b@example.test' }),
      signedEvent(messageId, { event: 'failed', severity: 'temporary', recipient: 'c@example.test' }),
      signedEvent(`<${id}.other@example.test>`, { ...BOUNCE, recipient: 'c@example.test' }),
      signedEvent(messageId, { event: 'delivered', 'delivery-status': null }),
    ]) {
      await hook(body);
    }
    const message = await api.message(id);
    expect(message.recipients.map(({ status }) => status)).toEqual(['delivered', 'bounced', 'sent']);
    expect(message.history.map(({ event }) => event)).toEqual(['delivered', 'sent', 'bounced']);
    expect(await api.read('/v1/status?refno=1')).toMatchObject({ allSent: false, diagnosis: { code: 'bounced' } });
    expect((await api.read('/v1/monitors/MAIL_REFUSED')).hits).toMatchObject([{ id, condition: 'bounced' }]);
  });

  test('a rejection names nobody, and so is a bounce for all', async () => {
    const { api, hook } = await start(engine);
    const { id, messageId } = await api.reaches(await api.enqueue({ cc: 'b@example.test' }), 'Y');
    await hook(signedEvent(messageId, { event: 'rejected', reject: { reason: 'Sandbox recipients only' } }));
    const bounced = { status: 'bounced', reply: 'Sandbox recipients only' };
    expect((await api.message(id)).recipients).toMatchObject([bounced, bounced]);
    expect((await api.read('/v1/events')).items.map(({ type }) => type)).toEqual(['message.sent', 'message.bounced']);
  });

  test('an event finds a message whose id has ten digits', async () => {
    const { api, database, hook } = await start(engine);
    const insert = insertion({ ID_SEND: 2_000_000_000 });
    await database.query(
      engine === 'mssql' ? `set identity_insert _send on; ${insert}; set identity_insert _send off` : insert,
    );
    const { id, messageId } = await api.reaches(2_000_000_000, 'Y');
    await hook(signedEvent(messageId, { ...BOUNCE, recipient: 'a@example.test' }));
    expect((await api.message(id)).recipients[0].status).toBe('bounced');
  });

  test('a wrong signature, or one taken from another event, changes nothing', async () => {
    const { api, hook } = await start(engine);
    const { id, messageId } = await api.reaches(await api.enqueue(), 'Y');
    const forged = signedEvent(messageId, { ...BOUNCE, recipient: 'a@example.test' }, 'guessed');
    await hook(forged, 401);
    const genuine = signedEvent(messageId, { event: 'opened', recipient: 'a@example.test' });
    await hook(genuine);
    const { timestamp, token, signature } = genuine.signature;
    await hook({ ...forged, signature: genuine.signature }, 406);
    await hook({ ...forged, signature: { timestamp: timestamp + token[0], token: token.slice(1), signature } }, 406);
    expect((await api.message(id)).recipients[0].status).toBe('sent');
  });
});

test.each([
  ['a wrong key', async () => ({ apiKey: 'wrong' }), '401'],
  ['no connection', async () => ({ url: `http://127.0.0.1:${await freePort()}` }), 'ECONNREFUSED'],
])('with %s, the account pauses and nothing may have gone', async (_, settings, reason) => {
  const { api } = await start('sqlite', await settings());
  const id = await api.enqueue();
  await expect.poll(async () => (await api.account('MG')).reason).toContain(reason);
  expect(await api.message(id)).toMatchObject({ retries: 0, possibleDuplicate: false });
});
