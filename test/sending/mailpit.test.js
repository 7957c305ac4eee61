import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { setUp, smtpAccount } from '../support/harness.js';
import { freePort, until } from '../support/net.js';
import { findProgram } from '../support/programs.js';

const file = (filename, size) => ({ filename, content: Buffer.alloc(size, `${filename}\r\n\0\n`).toString('base64') });
const MESSAGES = [
  { subject: 'Plain', text: 'One line' },
  { subject: 'Zażółć gęślą jaźń, '.repeat(8).trim(), html: '<p>Łódź</p>', text: 'Łódź\r\n.\r\nkropka' },
  { subject: '對帳單 😊 "2027"', html: `<p>${'林'.repeat(5000)}</p>` },
  { subject: `=?utf-8?Q?literal?= ${'x'.repeat(1200)}`, text: 'y'.repeat(3000) },
  {
    subject: 'Files',
    text: 'See',
    attachments: [file('Faktura żółć 對帳單 2027 😊.pdf', 200_000), file(`${'n'.repeat(116)}.csv`, 57)],
  },
];

test.skipIf(!findProgram('mailpit'))('Mailpit reads varied messages as they were posted', async () => {
  const [port, httpPort] = [await freePort(), await freePort()];
  const flags = [
    '--smtp',
    `127.0.0.1:${port}`,
    '--listen',
    `127.0.0.1:${httpPort}`,
    '--disable-version-check',
    '--smtp-disable-rdns',
  ];
  const mailpit = spawn('mailpit', flags, { stdio: 'ignore' });
  onTestFinished(() => mailpit.kill());
  const read = async (path) => (await fetch(`http://127.0.0.1:${httpPort}/api/v1/${path}`)).json();
  await until(() => read('messages').catch(() => false));
  const { api } = await setUp('sqlite', { config: { accounts: { SYS: smtpAccount({ port }) } } });

  for (const { attachments = [], ...posted } of MESSAGES) {
    const { messageId } = await api.reaches(
      await api.enqueue({
        text: null,
        ...posted,
        attachments,
        to: 'Żuk, Łucja <a@example.test>',
        cc: '林小美 <b@example.test>',
      }),
      'Y',
    );
    const { ID } = await until(async () =>
      (await read('messages')).messages.find(({ MessageID }) => messageId === `<${MessageID}>`),
    );
    const seen = await read(`message/${ID}`);
    expect(seen).toMatchObject({
      Subject: posted.subject,
      HTML: posted.html ?? '',
      To: [{ Name: 'Żuk, Łucja', Address: 'a@example.test' }],
      Cc: [{ Name: '林小美', Address: 'b@example.test' }],
      ...(posted.text && { Text: posted.text }),
    });
    const digest = (content) => createHash('sha256').update(content, 'base64').digest('hex');
    expect(seen.Attachments.map(({ FileName, Checksums }) => [FileName, Checksums.SHA256])).toEqual(
      attachments.map(({ filename, content }) => [filename, digest(content)]),
    );
  }
});
