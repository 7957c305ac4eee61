import { once } from 'node:events';
import { Readable } from 'node:stream';
import SMTPConnection, {
  type SMTPConnectionAuth,
  type SMTPConnectionOptions,
  type SMTPEnvelope,
} from 'nodemailer/lib/smtp-connection';
import { reasonOf } from '../errors.js';
import { classify, meansTooManyRecipients, type Stage } from './failures.js';
import type { Outcome, Parcel } from './transport.js';

type SmtpError = SMTPConnection.SMTPError;

export interface Transaction extends Outcome {
  /** Recipients that the server had no room for in this transaction. */
  overflow: string[];
  /** The line was gone before anything about this message was said. */
  lineWasDead: boolean;
}

const LATE = 'The server did not answer in time';

function stageOf(error: SmtpError, contentBegan: boolean): Stage {
  if (contentBegan) return 'content';
  if (error.command === 'RCPT TO') return 'recipient';
  if (error.command === 'MAIL FROM') return 'sender';
  return error.command === 'DATA' ? 'data' : 'connect';
}

/** One socket to a mail server, with promises and deadlines around nodemailer's protocol code. */
export class SmtpSession {
  private readonly smtp: SMTPConnection;
  private abort?: (error: Error) => void;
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
    deadline: number,
    start: (done: (error?: Error | null, value?: T) => void) => void,
  ): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const done = (error?: Error | null, value?: T): void => {
        clearTimeout(timer);
        if (error) reject(error);
        else resolve(value);
      };
      const timer = setTimeout(() => this.cutOff(), deadline - Date.now());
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

  async open(auth: SMTPConnectionAuth | undefined, deadline: number): Promise<void> {
    await this.step(deadline, (done) => this.smtp.connect(done));
    this.offersUtf8 = /^250[ -]SMTPUTF8\b/im.test(this.smtp.lastServerResponse || '');
    if (auth) await this.step(deadline, (done) => this.smtp.login({ ...auth }, done));
  }

  async transact({ from, fromUser, deadline }: Parcel, to: string[], message: Buffer): Promise<Transaction> {
    let contentBegan = false;
    // nodemailer reads a stream only after the 354, which tells "not sent" from "unknown".
    const content = new Readable({
      read: () => {
        // A process that was frozen past its lease must not send what may since have been cancelled.
        if (Date.now() > deadline) return this.cutOff();
        contentBegan = true;
        // The message and its final dot then leave in one write.
        const socket = this.smtp._socket || undefined;
        socket?.cork();
        setImmediate(() => socket?.uncork());
        content.push(message);
        content.push(null);
      },
    });
    // nodemailer notes each refused RCPT on the envelope, whatever happens afterwards.
    const envelope: SMTPEnvelope & { rejectedErrors?: SmtpError[] } = { from, to, size: message.length };
    const result: Transaction = { accepted: [], refused: [], overflow: [], lineWasDead: false };
    let senderRefused = false;
    try {
      const info = await this.step<SMTPConnection.SentMessageInfo>(deadline, (done) =>
        this.smtp.send(envelope, content, done),
      );
      result.accepted = (info?.accepted ?? []).map((address) => ({
        address,
        reply: (info?.response ?? '').slice(0, 500),
      }));
    } catch (thrown) {
      const error = thrown as SmtpError;
      const stage = stageOf(error, contentBegan);
      // The one message error without a reply is nodemailer's own check against the server's SIZE.
      const code = error.responseCode ?? (error.code === 'EMESSAGE' ? 552 : undefined);
      senderRefused = stage === 'sender';
      if (stage !== 'recipient')
        result.failure = classify({ stage, code, text: error.response ?? reasonOf(error), fromUser });
      result.lineWasDead =
        !contentBegan && error.message !== LATE && (stage === 'connect' || (senderRefused && code === 421));
      await this.reset(deadline);
    }
    // After a refused sender, a pipelining server's answers to RCPT say nothing about the recipients.
    for (const { recipient: address = '', responseCode: code, response: text = '' } of senderRefused
      ? []
      : (envelope.rejectedErrors ?? [])) {
      if (result.accepted.length && meansTooManyRecipients(code, text)) result.overflow.push(address);
      else result.refused.push({ address, ...classify({ stage: 'recipient', code, text, fromUser }) });
    }
    return result;
  }

  /** Without RSET, a server may refuse the next MAIL FROM as nested. */
  private async reset(deadline: number): Promise<void> {
    if (!this.isOpen) return;
    await this.step(Math.min(deadline, Date.now() + 5000), (done) => this.smtp.reset(done)).catch(() => this.cutOff());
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
