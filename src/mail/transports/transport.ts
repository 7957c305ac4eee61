import type { Failure, Outcome } from '../../domain/outcome.js';
import type { Countdown } from '../../time.js';

export interface ServerSettings {
  host: string;
  port: number;
  user?: string;
  password?: string;
  tls: 'implicit' | 'starttls' | 'if-offered' | 'none';
  ca?: string;

  /** The name that the certificate must bear, where that is not `host`. */
  servername?: string;
  oauth2?: { tokenUrl: string; clientId: string; clientSecret: string; scope: string };
}

export interface SmtpSettings extends ServerSettings {
  kind: 'smtp';
  /** The name that the service greets with. */
  name: string;
}

export interface MailgunSettings {
  kind: 'mailgun';
  url: string;
  domain: string;
  apiKey: string;
  webhookKey?: string;
}

export type TransportSettings = SmtpSettings | MailgunSettings | { kind: 'capture'; folder: string };

export interface DkimKey {
  domainName: string;
  keySelector: string;
  privateKey: string;
}

export interface Parcel {
  /** Names the message in the capture folder. */
  name: string;
  from: string;
  /** Whether `from` is a user's own address, so that a refusal of it does not blame the account. */
  fromUser: boolean;
  to: string[];
  /** The finished message. With `asciiOnly`, its headers leave out addresses that need SMTPUTF8. */
  write(asciiOnly: boolean): Buffer | Promise<Buffer>;
  /** No byte of the message may leave once this has run out. */
  timeLeft: Countdown;
  /** How long the server may be silent before the content begins. */
  patience: number;
}

/** One way out, used by one send at a time. It connects when first needed. Failures are returned, not thrown. */
export interface Connection {
  send(parcel: Parcel): Promise<Outcome>;
  /** Logs in and sends nothing. */
  verify(timeLeft: Countdown): Promise<Failure | undefined>;
  close(): Promise<void>;
}
