import { once } from 'node:events';
import { connect } from 'node:net';
import { KEY } from './process.js';

export const loginAs = (name, key) => `AUTH PLAIN ${Buffer.from(`\0${name}\0${key}`).toString('base64')}`;

/** Speaks SMTP a line at a time. `say` resolves with the last line of the reply, or '' once the connection is closed. */
export async function smtpDialogue(port, { login = loginAs('admin', KEY), ...options } = {}) {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true, ...options }).on('error', () => {});
  let heard = '';
  let wake;
  socket.on('close', () => wake?.());
  socket.on('data', (chunk) => {
    heard += chunk;
    wake?.();
  });
  async function say(line) {
    if (line !== undefined) socket.write(Buffer.concat([Buffer.from(line), Buffer.from('\r\n')]));
    const lastLine = () => /^\d{3} .*(?=\r\n)/m.exec(heard)?.[0];
    while (!lastLine() && !socket.destroyed) await new Promise((resolve) => (wake = resolve));
    const reply = lastLine() ?? '';
    heard = '';
    return reply;
  }
  /** Resolves with the first refusal, or the reply to the final dot. */
  async function send(message, to = ['a@example.test']) {
    for (const command of ['MAIL FROM:<scanner@office.test>', ...to.map((address) => `RCPT TO:<${address}>`), 'DATA']) {
      const reply = await say(command);
      if (!/^[23]/.test(reply)) return say('RSET').then(() => reply);
    }
    const stuffed = Buffer.from(message)
      .toString('latin1')
      .replace(/(^|\n)\./g, '$1..')
      .replace(/\r\n$/, '');
    return say(Buffer.from(`${stuffed}\r\n.`, 'latin1'));
  }
  await once(socket, 'connect');
  const greeting = await say();
  await say('EHLO client.test');
  return { greeting, loggedIn: login && (await say(login)), say, send, close: () => socket.destroy() };
}

export const idIn = (reply) => Number(/^250 .*Queued as (\d+)$/.exec(reply)?.[1] ?? Number.NaN);
