import { isAscii as isAsciiBytes } from 'node:buffer';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import SMTPConnection, {
  type SMTPConnectionAuth,
  type SMTPConnectionOptions,
  type SMTPEnvelope,
} from 'nodemailer/lib/smtp-connection';
import type { Outcome } from '../../domain/outcome.js';
import { reasonOf } from '../../errors.js';
import { isAscii } from '../../text.js';
import { type Countdown, runAfter, SECOND } from '../../time.js';
import { classify, meansTooManyRecipients, type Stage } from '../replies.js';
import type { Parcel } from './transport.js';

type SmtpError = SMTPConnection.SMTPError;

export interface SmtpExchange extends Outcome {
  /** Recipients that the server had no room for in this transaction. */
  overflow: string[];
  /** The line was gone before anything about this message was said. */
  lineWasDead: boolean;
}

const LATE = 'The server did not answer in time';

/** A server may refuse the SIZE of a larger message in MAIL FROM, and take smaller ones. */
const USUAL_SIZE = 64 * 1024;
const PATIENCE = { login: 60 * SECOND, reset: 5 * SECOND };
const USABLE_LOGINS = ['PLAIN', 'LOGIN', 'CRAM-MD5', 'XOAUTH2'];

/** nodemailer keeps its notes on the envelope, whatever happens afterwards. */
type Envelope = SMTPEnvelope & { rejectedErrors?: SmtpError[]; rcptQueue?: string[] };

function stageOf(error: SmtpError, contentBegan: boolean, namedRecipient: boolean): Stage {
  if (contentBegan) return 'content';
  if (error.command === 'RCPT TO') return 'recipient';
  if (error.command === 'MAIL FROM') return 'sender';
  return namedRecipient ? 'data' : 'connect';
}

/** One socket to a mail server, with promises and deadlines around nodemailer's protocol code. */
export class SmtpSession {
  private readonly smtp: SMTPConnection;
  private abort?: (error: Error) => void;
  /** Runs while the server is silent, until the content begins. */
  private silence?: NodeJS.Timeout;
  offersUtf8 = false;

  constructor(options: SMTPConnectionOptions) {
    this.smtp = new SMTPConnection(options);
    this.smtp.on('error', (error: Error) => this.abort?.(error));
    // On a 421, nodemailer ends the connection first and then hands over the reply, which must win.
    this.smtp.on('end', () => {
      const { abort } = this;
      setImmediate(() => abort?.(new Error('Connection closed unexpectedly')));
    });
  }

  get isOpen(): boolean {
    return !this.smtp.destroyed;
  }

  /** nodemailer's `close()` never calls back, so the deadline settles the step itself. */
  private step<T>(
    timeLeft: Countdown,
    patience: number,
    start: (done: (error?: Error | null, value?: T) => void) => void,
  ): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const done = (error?: Error | null, value?: T): void => {
        clearTimeout(timer);
        clearTimeout(silence);
        if (error) reject(error);
        else resolve(value);
      };
      const timer = runAfter(timeLeft(), () => this.cutOff());
      const silence = setTimeout(() => this.cutOff(), patience);
      this.silence = silence;
      this.abort = done;
      start(done);
    });
  }

  private cutOff(): void {
    this.abort?.(new Error(LATE));
    const socket = this.smtp._socket;
    this.smtp.close();
    if (socket) socket.destroy();
  }

  async open(auth: SMTPConnectionAuth | undefined, timeLeft: Countdown): Promise<void> {
    await this.step(timeLeft, PATIENCE.login, (done) => this.smtp.connect(done));
    // A server that checks each of many recipients is slow in all, but not silent.
    if (this.smtp._socket) this.smtp._socket.on('data', () => this.silence?.refresh());
    const offers = this.smtp.lastServerResponse || '';
    this.offersUtf8 = /^250[ -]SMTPUTF8\b/im.test(offers);
    if (!auth) return;
    const logins = [...offers.toUpperCase().matchAll(/^250[ -]AUTH[ =](.+)/gm)].flatMap(([, names = '']) =>
      names.trim().split(/\s+/),
    );
    if (logins.length && !logins.some((name) => USABLE_LOGINS.includes(name))) {
      throw new Error(
        `The server offers only ${[...new Set(logins)].join(' and ')} for the login, which the service cannot use. Allow basic authentication over TLS there, or relay without a login`,
      );
    }
    await this.step(timeLeft, PATIENCE.login, (done) => this.smtp.login({ ...auth }, done));
  }

  async transact(parcel: Parcel, to: string[], message: Buffer): Promise<SmtpExchange> {
    const { from, fromUser, timeLeft, patience } = parcel;
    let contentBegan = false;
    // nodemailer reads a stream only after the 354, which tells "not sent" from "unknown".
    const content = new Readable({
      read: () => {
        // A process that was frozen past its lease must not send what may since have been cancelled.
        if (timeLeft() < 0) return this.cutOff();
        contentBegan = true;
        // From here on, giving up early would risk a second copy.
        clearTimeout(this.silence);
        this.silence = undefined;
        // The message and its final dot then leave in one write.
        const socket = this.smtp._socket || undefined;
        socket?.cork();
        setImmediate(() => socket?.uncork());
        content.push(message);
        content.push(null);
      },
    });
    const envelope: Envelope = { from, to, size: message.length, use8BitMime: !isAsciiBytes(message) };
    const result: SmtpExchange = { accepted: [], refused: [], overflow: [], lineWasDead: false };
    let senderRefused = false;
    try {
      const info = await this.step<SMTPConnection.SentMessageInfo>(timeLeft, patience, (done) =>
        this.smtp.send(envelope, content, done),
      );
      result.accepted = (info?.accepted ?? []).map((address) => ({
        address,
        reply: (info?.response ?? '').slice(0, 500),
      }));
    } catch (thrown) {
      const error = thrown as SmtpError;
      const stage = stageOf(error, contentBegan, (envelope.rcptQueue ?? to).length < to.length);
      // The one message error without a reply is nodemailer's own check against the server's SIZE.
      const code = error.responseCode ?? (error.code === 'EMESSAGE' ? 552 : undefined);
      senderRefused = stage === 'sender';
      const recipient = to.length === 1 ? to[0] : undefined;
      const isUnusual = message.length > USUAL_SIZE || !to.every(isAscii);
      const text = error.response ?? reasonOf(error);
      if (stage !== 'recipient') result.failure = classify({ stage, code, text, from, fromUser, recipient, isUnusual });
      result.lineWasDead =
        !contentBegan && error.message !== LATE && (senderRefused ? code === 421 : !code || error.command === 'CONN');
      await this.reset(timeLeft);
    }
    // After a refused sender, a pipelining server's answers to RCPT say nothing about the recipients.
    for (const { recipient: address = '', responseCode: code, response: text = '' } of senderRefused
      ? []
      : (envelope.rejectedErrors ?? [])) {
      if (result.accepted.length && meansTooManyRecipients(code, text)) result.overflow.push(address);
      else
        result.refused.push({
          address,
          ...classify({ stage: 'recipient', code, text, from, fromUser, recipient: address }),
        });
    }
    return result;
  }

  /** Without RSET, a server may refuse the next MAIL FROM as nested. */
  private async reset(timeLeft: Countdown): Promise<void> {
    if (!this.isOpen) return;
    await this.step(timeLeft, PATIENCE.reset, (done) => this.smtp.reset(done)).catch(() => this.cutOff());
  }

  /** Resolves once the socket is gone, so that its place can be given to another worker. */
  async close(): Promise<void> {
    const socket = this.smtp._socket;
    if (!socket || socket.destroyed) return this.smtp.close();
    const closed = once(socket, 'close').catch(() => {});
    const timer = setTimeout(() => socket.destroy(), 1000);
    if (this.isOpen) this.smtp.quit();
    await closed;
    clearTimeout(timer);
  }
}
