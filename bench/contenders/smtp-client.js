import { connect } from 'node:net';
import MailComposer from 'nodemailer/lib/mail-composer';
import { owned } from '../support/cleanup.js';
import { CLIENTS } from '../support/load.js';
import { FROM } from '../support/mail.js';

/** A message as it goes over the wire. Made before the clock starts, so the server is spared the writing of MIME. */
async function toWire({ to, subject, html }) {
  const mime = await new MailComposer({ from: FROM, to, subject, html, newline: 'windows' }).compile().build();
  return {
    envelope: Buffer.from(`MAIL FROM:${/<.*>/.exec(FROM)[0]}\r\nRCPT TO:<${to}>\r\nDATA\r\n`),
    data: Buffer.from(`${mime.toString().replace(/^\./gm, '..').trimEnd()}\r\n.\r\n`),
  };
}

/** The lightest client that waits for each message to be accepted: one kept connection, with pipelining. */
async function smtpClient(port, login) {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('latin1');
  owned({ close: () => socket.destroy() });
  let waiting;
  let heard = '';
  socket.on('data', (text) => {
    heard += text;
    if (!heard.endsWith('\n')) return;
    if (/^[45]/m.test(heard)) waiting.reject(new Error(`The server answered ${heard}`));
    else if (waiting.reply.test(heard)) waiting.resolve();
  });
  socket.on('error', (error) => waiting.reject(error));
  socket.on('close', () => waiting.reject(new Error('The server closed the connection')));
  const say = (bytes, reply) =>
    new Promise((resolve, reject) => {
      waiting = { reply, resolve, reject };
      heard = '';
      socket.write(bytes);
    });
  await say('', /^220 /m);
  await say('EHLO bench.test\r\n', /^250 /m);
  if (login) await say(`${login}\r\n`, /^235 /m);
  return {
    close: () => socket.destroy(),
    async send({ envelope, data }) {
      await say(envelope, /^354 /m);
      await say(data, /^250 /m);
    },
  };
}

/** Posts by SMTP. The clients connect before each round, since a server may close one that was idle for long. */
export function smtpWay(port, login) {
  let clients = [];
  return async (messages) => {
    const wires = [];
    for (const message of messages) wires.push(await toWire(message));
    for (const client of clients) client.close();
    clients = await Promise.all(Array.from({ length: CLIENTS }, () => smtpClient(port, login)));
    return wires.map((wire) => (client) => clients[client].send(wire));
  };
}
