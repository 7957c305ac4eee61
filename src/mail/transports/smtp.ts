import type { SMTPConnectionAuth, SMTPConnectionOptions } from 'nodemailer/lib/smtp-connection';
import { type Failure, failed, type Outcome } from '../../domain/outcome.js';
import { reasonOf } from '../../errors.js';
import { isAscii } from '../../text.js';
import { type Countdown, SECOND } from '../../time.js';
import { ownFailure } from '../replies.js';
import { tokenSource } from './oauth2.js';
import { SmtpSession } from './smtp-session.js';
import type { Connection, Parcel, SmtpSettings } from './transport.js';

const NEEDS_UTF8 = 'The address has letters outside ASCII, and the server does not offer SMTPUTF8';

/** OpenSSL's own words do not tell an administrator what to change. */
function inPlainWords(reason: string): string {
  if (
    /unsupported protocol|alert protocol version|no protocols available|legacy renegotiation|dh key too small/i.test(
      reason,
    )
  )
    return `The server offers only old TLS. Have TLS 1.2 or later turned on there. (${reason})`;
  if (/does not match certificate's altnames/i.test(reason))
    return `The certificate is for another name. If that is the right server, give the name as smtp.servername. (${reason})`;
  return reason;
}

/** Keeps one session open between messages. */
class SmtpConnection implements Connection {
  private session?: SmtpSession;

  constructor(
    private readonly options: SMTPConnectionOptions,
    private readonly auth: SMTPConnectionAuth | undefined,
  ) {}

  async verify(timeLeft: Countdown): Promise<Failure | undefined> {
    await this.close();
    const tokens = this.auth?.oauth2;
    const hadToken = Boolean(tokens?.accessToken);
    this.session = new SmtpSession(this.options);
    try {
      await this.session.open(this.auth, timeLeft);
      return undefined;
    } catch (error) {
      await this.close();
      // nodemailer renews a refused token only after Gmail's 334; Microsoft answers 535.
      if (tokens && (error as { code?: string }).code === 'EAUTH') {
        tokens.accessToken = false;
        if (hadToken) return this.verify(timeLeft);
      }
      return ownFailure('account', inPlainWords(reasonOf(error)));
    }
  }

  async send(parcel: Parcel): Promise<Outcome> {
    const outcome: Outcome = { accepted: [], refused: [] };
    let message: Buffer | undefined;
    let left = parcel.to;
    while (left.length && !outcome.failure) {
      const reused = this.session?.isOpen;
      const failure = reused ? undefined : await this.verify(parcel.timeLeft);
      const { session } = this;
      if (!session) return { ...outcome, failure };

      if (!session.offersUtf8) {
        if (!isAscii(parcel.from)) return failed(ownFailure(parcel.fromUser ? 'final' : 'account', NEEDS_UTF8));
        outcome.refused.push(
          ...left
            .filter((address) => !isAscii(address))
            .map((address) => ({ address, ...ownFailure('final', NEEDS_UTF8) })),
        );
        left = left.filter(isAscii);
        if (!left.length) break;
      }
      message ??= await parcel.write(!session.offersUtf8);
      const exchange = await session.transact(parcel, left, message);
      // Servers close idle connections and cap the messages on one; neither is a failure.
      if (reused && exchange.lineWasDead) await this.close();
      else {
        outcome.accepted.push(...exchange.accepted);
        outcome.refused.push(...exchange.refused);
        outcome.failure = exchange.failure;
        left = exchange.overflow;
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

export function smtpConnections(settings: SmtpSettings): () => Connection {
  const { host, port, name, servername, tls, ca, user, password, oauth2 } = settings;
  const options: SMTPConnectionOptions = {
    host,
    port,
    name,
    servername,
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
