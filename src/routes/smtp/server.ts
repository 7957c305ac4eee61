// The SMTP dialogue. A 250 means that the message is committed.

import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import type { Readable } from 'node:stream';
import { SMTPServer, type SMTPServerAuthentication, type SMTPServerSession } from 'smtp-server';
import type { ApiKey } from '../../config/schema.js';
import { familyOf, type SmtpServerSettings } from '../../config/smtp-server.js';
import { isLoopback } from '../../config/values.js';
import { Problem, reasonOf, StoreUnavailable } from '../../errors.js';
import { readAddresses } from '../../mail/addresses.js';
import { fitsColumn, readSubmitted, type Submitted } from '../../services/intake/submitted.js';
import { MAX_MESSAGE_SIZE } from '../../services/ledger/content.js';
import { type Caller, hasScope } from '../../services/permissions.js';
import { quote, shorten } from '../../text.js';
import { MINUTE, SECOND } from '../../time.js';
import { keyring } from '../access.js';
import { DataReader } from './data.js';

const MOST = { connections: 200, recipients: 500 };
/** How long a client may take to log in, to send its next message, and to send its next byte. */
const PATIENCE = { login: MINUTE, message: 5 * MINUTE, silence: MINUTE };
const PATIENCE_AT_STOP = 10 * SECOND;
const IMPLICIT_TLS_PORT = 465;

/** An SMTP reply is one line of ASCII. */
const reply = (responseCode: number, text: string): Error =>
  Object.assign(new Error(shorten(text, 400).replace(/[^ -~]/g, '?')), { responseCode });

/** The message's id, or why it was not taken. `reason` is for the log, and absent if the sender is at fault. */
export type Verdict = { id: number } | { code: number; text: string; reason?: string };

export function verdictOn(error: unknown): Verdict {
  if (error instanceof Problem)
    return { code: error.status === 413 ? 552 : error.status === 503 ? 451 : 550, text: error.message };
  const text =
    error instanceof StoreUnavailable
      ? 'The database is unavailable. Try again later'
      : 'An unexpected error; the log has the cause';
  return { code: 451, text, reason: reasonOf(error) };
}

/** What the dialogue needs of the service. */
export interface Service {
  submit(submitted: Submitted): Promise<Verdict>;
  log(level: 'debug' | 'info' | 'error', facts: object, message: string): void;
}

export class SmtpServer {
  private readonly server: SMTPServer;

  private readonly ownerOf: ReturnType<typeof keyring>;
  private readonly data = new DataReader();
  /** When each client is cut off, on the monotonic clock. */
  private readonly deadlines = new WeakMap<SMTPServerSession, number>();
  private watch?: NodeJS.Timeout;

  constructor(
    private readonly service: Service,
    private readonly settings: SmtpServerSettings,
    private readonly keys: ApiKey[],
  ) {
    this.ownerOf = keyring(keys);
    this.server = new SMTPServer({
      ...settings.tls,
      secure: settings.port === IMPLICIT_TLS_PORT,
      // The library would offer its own certificate, whose key is public.
      disabledCommands: settings.tls ? [] : ['STARTTLS'],
      minVersion: 'TLSv1.2',
      name: hostname(),
      banner: 'ERP Outbox',
      // Both depend on the client's address, and are decided below.
      authOptional: true,
      allowInsecureAuth: true,
      size: MAX_MESSAGE_SIZE,
      maxClients: MOST.connections,
      maxRecipients: MOST.recipients,
      socketTimeout: PATIENCE.silence,
      closeTimeout: PATIENCE_AT_STOP,
      noDelay: true,
      disableReverseLookup: true,
      // Devices make up senders that break the rules. Recipients are checked here.
      lenientAddressParsing: true,
      onConnect: (session, done) => {
        this.allow(session, PATIENCE.login);
        done();
      },
      onAuth: (auth, session, done) => {
        const user = this.logIn(auth, session);
        if (user instanceof Error) done(this.logged(user, session));
        else done(null, { user });
      },
      onMailFrom: (_, session, done) => {
        if (!this.callerOf(session))
          return done(this.logged(reply(530, "Log in with a key's name and the key"), session));
        this.allow(session, PATIENCE.message);
        done();
      },
      onRcptTo: ({ address }, session, done) => done(refusalOf(address, session)),
      onData: (stream, session, done) => {
        void this.take(stream, session)
          .catch((error) =>
            stream.readableAborted ? { code: 451, text: 'The message was cut off' } : verdictOn(error),
          )
          .then((verdict: Verdict) => {
            if ('id' in verdict) done(null, `Queued as ${verdict.id}`);
            else done(this.logged(reply(verdict.code, verdict.text), session, verdict.reason));
          });
      },
    });
    this.server.on('error', (error) => service.log('debug', { reason: reasonOf(error) }, 'An SMTP connection failed'));
  }

  private allow(session: SMTPServerSession, time: number): void {
    this.deadlines.set(session, performance.now() + time);
  }

  /** A refusal's words may quote the message, so they stay out of the log. */
  private logged(refusal: Error, session: SMTPServerSession, reason?: string): Error {
    const facts = {
      client: session.remoteAddress,
      code: (refusal as { responseCode?: number }).responseCode,
      key: this.callerOf(session)?.name,
    };
    if (reason) this.service.log('error', { ...facts, reason }, 'SMTP submission failed');
    else this.service.log('info', facts, 'SMTP command refused');
    return refusal;
  }

  private logIn({ username, password }: SMTPServerAuthentication, session: SMTPServerSession): Caller | Error {
    if (!session.secure && !isLoopback(session.remoteAddress))
      return reply(538, 'A login from another machine needs TLS');
    const caller = this.ownerOf(password?.trim() ?? '');
    if (!caller || caller.name !== username?.trim()) return reply(535, "The login is a key's name and the key");
    if (!hasScope(caller, 'send')) return reply(535, 'This key lacks the scope send');
    this.allow(session, PATIENCE.message);
    return caller;
  }

  private callerOf({ user, remoteAddress }: SMTPServerSession): Caller | undefined {
    if (user) return user;
    const trusted = this.settings.trusted.find(({ networks }) =>
      networks.check(remoteAddress, familyOf(remoteAddress)),
    );
    return trusted && this.keys.find((key) => key.name === trusted.key && hasScope(key, 'send'));
  }

  private take(stream: Readable, session: SMTPServerSession): Promise<Verdict> {
    const { mailFrom } = session.envelope;
    const envelope = { from: mailFrom ? mailFrom.address : '', to: acceptedIn(session) };
    return this.data.read(stream, async (bytes) => {
      this.allow(session, PATIENCE.message);
      return this.service.submit(await readSubmitted(this.callerOf(session) as Caller, envelope, bytes));
    });
  }

  private cutOff(isOver: (session: SMTPServerSession) => boolean, why: string): void {
    for (const connection of this.server.connections) if (isOver(connection.session)) connection.send(421, why);
  }

  /** Returns the port. */
  async listen(): Promise<number> {
    const { host, port } = this.settings;
    const listener = this.server.listen(port, host);
    await once(listener, 'listening');
    const isLate = (session: SMTPServerSession): boolean =>
      performance.now() > (this.deadlines.get(session) ?? Infinity);
    this.watch = setInterval(() => this.cutOff(isLate, 'That took too long'), 5 * SECOND);
    return (listener.address() as AddressInfo).port;
  }

  /** A message that is under way gets its answer first. */
  async close(): Promise<void> {
    clearInterval(this.watch);
    const idle = setInterval(() => this.cutOff(({ envelope }) => !envelope?.mailFrom, 'The service is stopping'), 50);
    await new Promise<void>((resolve) => this.server.close(resolve));
    clearInterval(idle);
  }
}

/** With each domain in ASCII again, which the library has decoded. */
const acceptedIn = ({ envelope }: SMTPServerSession): string[] =>
  envelope.rcptTo.flatMap(({ address }) => readAddresses(address).good.map((read) => read.address));

function refusalOf(typed: string, session: SMTPServerSession): Error | undefined {
  const {
    good: [first, second],
    bad,
  } = readAddresses(typed);
  if (!first || second || bad.length || first.name) return reply(553, `${quote(typed)} is not an e-mail address`);
  return fitsColumn([...acceptedIn(session), first.address])
    ? undefined
    : reply(452, 'Too many recipients; send the rest in another message');
}
