import { createServer } from 'node:net';
import { createSecureContext, TLSSocket } from 'node:tls';
import { simpleParser } from 'mailparser';
import { listen } from './net.js';

export const DROP = Symbol('drop the connection');
/** Takes the message, then drops the connection without a reply. */
export const KEEP_AND_DROP = Symbol('keep and drop');
export const STALL = new Promise(() => {});

/** Options for a server that gives this reply at one step. */
export const at = (wanted, reply) => ({ script: (step) => (step === wanted ? reply : undefined) });

/** A script that knows no address beginning with "gone". */
export const refusingGone = (step, { address }) =>
  step === 'rcpt' && address.startsWith('gone') ? '550 5.1.1 No such user' : undefined;

const fromBase64 = (text) => Buffer.from(text, 'base64').toString();

class Conversation {
  pending = [];
  tail = '';
  queue = Promise.resolve();

  constructor(server, socket) {
    this.server = server;
    this.attach(server.tls === 'implicit' ? this.secure(socket) : socket);
    this.enqueue(() => this.step('connect', {}, '220 test ESMTP'));
  }

  secure(socket) {
    this.isSecure = true;
    return new TLSSocket(socket, { isServer: true, secureContext: createSecureContext(this.server.certificate) });
  }

  attach(socket) {
    this.socket = socket;
    socket.on('error', () => {}).on('data', (chunk) => this.enqueue(() => this.receive(chunk)));
  }

  enqueue(work) {
    this.queue = this.queue.then(work);
  }

  /** Asks the script, answers, and says whether the step went through. */
  async step(name, facts, usual, onAccepted) {
    const { server, socket } = this;
    server.steps.push({ name, ...facts, raw: undefined, at: Date.now() });
    const reply = (await server.script(name, { ...this.envelope, ...facts, isSecure: this.isSecure })) ?? usual;
    const accepted = reply === KEEP_AND_DROP || (reply !== DROP && /^[23]/.test(reply));
    if (accepted) onAccepted?.();
    if (typeof reply === 'symbol') socket.destroy();
    else if (reply.startsWith('421')) socket.end(`${reply}\r\n`);
    else socket.write(`${reply}\r\n`);
    return accepted;
  }

  async receive(chunk) {
    if (this.inData) return this.receiveData(chunk);
    const lines = Buffer.concat([...this.pending, chunk])
      .toString()
      .split('\r\n');
    this.pending = [Buffer.from(lines.pop())];
    for (const line of lines) if (this.socket.writable) await this.command(line);
  }

  async receiveData(chunk) {
    this.pending.push(chunk);
    this.tail = (this.tail + chunk.subarray(-5).toString('latin1')).slice(-5);
    if (this.tail !== '\r\n.\r\n') return;
    const stuffed = Buffer.concat(this.pending.splice(0)).subarray(0, -3);
    const raw = stuffed.includes('\r\n.')
      ? Buffer.from(stuffed.toString('latin1').replaceAll('\r\n.', '\r\n'), 'latin1')
      : stuffed;
    const message = { ...this.envelope, raw, user: this.user, isSecure: this.isSecure, at: Date.now() };
    this.inData = false;
    await this.step('message', { raw }, '250 2.0.0 Ok: queued', () => this.server.keep(message));
    this.envelope = undefined;
  }

  async command(line) {
    const { server } = this;
    const [verb, ...words] = line.split(' ');
    const address = /<(.*?)>/.exec(line)?.[1];
    switch (verb.toUpperCase()) {
      case 'EHLO': {
        const offers = [
          'test',
          ...server.extensions,
          `AUTH ${server.logins}`,
          ...(server.tls === 'starttls' && !this.isSecure ? ['STARTTLS'] : []),
        ];
        return this.step(
          'ehlo',
          { greeting: words[0] },
          offers.map((offer, index) => `250${index + 1 < offers.length ? '-' : ' '}${offer}`).join('\r\n'),
        );
      }
      case 'STARTTLS':
        if (!(await this.step('starttls', {}, server.tls === 'starttls' ? '220 Ready' : '502 Not here'))) return;
        this.socket.removeAllListeners('data');
        return this.attach(this.secure(this.socket));
      case 'AUTH': {
        const text = fromBase64(words[1]);
        const [, user, secret] =
          words[0] === 'PLAIN' ? text.split('\0') : /user=(.*?).auth=Bearer (.*?).{2}$/.exec(text);
        return this.step('auth', { user, secret }, '235 2.7.0 Welcome', () => {
          this.user = user;
        });
      }
      case 'MAIL': {
        // As real servers do, it wants RSET after a transaction that did not finish.
        if (this.envelope) return this.socket.write('503 5.5.1 Nested MAIL\r\n');
        return this.step('mail', { from: address }, '250 2.1.0 Ok', () => {
          this.envelope = { from: address, to: [] };
        });
      }
      case 'RCPT':
        if (!this.envelope) return this.socket.write('503 5.5.1 Need MAIL\r\n');
        return this.step('rcpt', { address }, '250 2.1.5 Ok', () => this.envelope.to.push(address));
      case 'DATA':
        if (!this.envelope?.to.length) return this.socket.write('554 5.5.1 No valid recipients\r\n');
        return this.step('data', {}, '354 Go on', () => {
          this.inData = true;
          this.tail = '';
        });
      case 'RSET':
        this.envelope = undefined;
        return this.step('rset', {}, '250 Ok');
      case 'QUIT':
        return this.socket.end('221 Bye\r\n');
      default:
        return this.socket.write('502 5.5.2 Unknown\r\n');
    }
  }
}

/**
 * A mail server that can refuse, stall or drop at any step. `script(step, facts)` is asked at connect, ehlo, starttls,
 * auth, mail, rcpt, data, message and rset. It returns a reply, DROP, KEEP_AND_DROP, a promise of one, or nothing for
 * the usual answer. `tls` is 'starttls' or 'implicit', with a `certificate`.
 */
export async function startSmtp({ port, ...options } = {}) {
  const server = {
    script: () => {},
    logins: 'PLAIN XOAUTH2',
    extensions: ['PIPELINING', '8BITMIME'],
    messages: [],
    steps: [],
    open: 0,
    mostOpen: 0,
    keep: (message) => server.messages.push(message),
    count: (name) => server.steps.filter((step) => step.name === name).length,
    recipients: () => server.messages.flatMap((message) => message.to),
    parsed: (index = 0) => simpleParser(server.messages[index].raw, { skipImageLinks: true, skipHtmlToText: true }),
    ...options,
  };
  const listener = createServer({ noDelay: true }, (socket) => {
    server.mostOpen = Math.max(server.mostOpen, ++server.open);
    let isOpen = true;
    const closed = () => {
      if (isOpen) server.open--;
      isOpen = false;
    };
    socket.on('end', closed).on('close', closed);
    new Conversation(server, socket);
  });
  return Object.assign(server, await listen(listener, port));
}
