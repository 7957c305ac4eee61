import type { SMTPConnectionAuth, SMTPConnectionOptions } from 'nodemailer/lib/smtp-connection';
import { reasonOf } from '../errors.js';
import { isAscii } from '../text.js';
import { SECOND } from '../time.js';
import { classify, unreachable } from './failures.js';
import { tokenSource } from './oauth2.js';
import { SmtpSession } from './smtp-session.js';
import { type Connection, type Failure, failed, type Outcome, type Parcel, type SmtpSettings } from './transport.js';

const NEEDS_UTF8 = 'The address has letters outside ASCII, and the server does not offer SMTPUTF8';

/** Keeps one session open between messages. */
class SmtpConnection implements Connection {
  private session?: SmtpSession;

  constructor(
    private readonly options: SMTPConnectionOptions,
    private readonly auth: SMTPConnectionAuth | undefined,
  ) {}

  async verify(deadline: number): Promise<Failure | undefined> {
    await this.close();
    const tokens = this.auth?.oauth2;
    const hadToken = Boolean(tokens?.accessToken);
    this.session = new SmtpSession(this.options);
    try {
      await this.session.open(this.auth, deadline);
      return undefined;
    } catch (error) {
      await this.close();
      // nodemailer renews a refused token only after Gmail's 334; Microsoft answers 535.
      if (tokens && (error as { code?: string }).code === 'EAUTH') {
        tokens.accessToken = false;
        if (hadToken) return this.verify(deadline);
      }
      return classify({ stage: 'connect', text: reasonOf(error) });
    }
  }

  async send(parcel: Parcel): Promise<Outcome> {
    const outcome: Outcome = { accepted: [], refused: [] };
    let message: Buffer | undefined;
    let left = parcel.to;
    while (left.length && !outcome.failure) {
      const reused = this.session?.isOpen;
      const failure = reused ? undefined : await this.verify(parcel.deadline);
      const { session } = this;
      if (!session) return { ...outcome, failure };

      if (!session.offersUtf8) {
        if (!isAscii(parcel.from))
          return failed(classify({ stage: 'sender', code: 553, text: NEEDS_UTF8, fromUser: parcel.fromUser }));
        outcome.refused.push(
          ...left.filter((address) => !isAscii(address)).map((address) => unreachable(address, NEEDS_UTF8)),
        );
        left = left.filter(isAscii);
        if (!left.length) break;
      }
      message ??= await parcel.write(!session.offersUtf8);
      const transaction = await session.transact(parcel, left, message);
      // Servers close idle connections and cap the messages on one; neither is a failure.
      if (reused && transaction.lineWasDead) await this.close();
      else {
        outcome.accepted.push(...transaction.accepted);
        outcome.refused.push(...transaction.refused);
        outcome.failure = transaction.failure;
        left = transaction.overflow;
      }
    }
    return outcome;
  }

  async close(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    await session?.close();
  }
}

export function smtpConnections({ host, port, tls, ca, user, password, oauth2 }: SmtpSettings): () => Connection {
  const options: SMTPConnectionOptions = {
    host,
    port,
    secure: tls === 'implicit',
    requireTLS: tls === 'starttls',
    ignoreTLS: tls === 'none',
    tls: { ca },
    connectionTimeout: 30 * SECOND,
    allowInternalNetworkInterfaces: true,
  };
  const auth = user ? (oauth2 ? { user, oauth2: tokenSource(user, oauth2) } : { user, pass: password }) : undefined;
  return () => new SmtpConnection(options, auth);
}
