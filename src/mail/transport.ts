export interface SmtpSettings {
  kind: 'smtp';
  host: string;
  port: number;
  user?: string;
  password?: string;
  tls: 'implicit' | 'starttls' | 'if-offered' | 'none';
  ca?: string;
  oauth2?: { tokenUrl: string; clientId: string; clientSecret: string; scope: string };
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

/** Whose fault a failure is, which decides who pays for it. */
export interface Verdict {
  scope: 'account' | 'message' | 'recipient' | 'unknown';
  final: boolean;
  /** Temporary, and does not blame the address: several in a row mean an outage. */
  suspect: boolean;
}

export interface Failure extends Verdict {
  reply: string;
}

/** What became of one attempt. Recipients in neither list share the `failure`. */
export interface Outcome {
  accepted: { address: string; reply: string }[];
  refused: (Failure & { address: string })[];
  failure?: Failure;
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
  /** No byte of the message may leave after this time. */
  deadline: number;
}

/** One way out, used by one send at a time. It connects when first needed. Failures are returned, not thrown. */
export interface Connection {
  send(parcel: Parcel): Promise<Outcome>;
  /** Logs in and sends nothing. */
  verify(deadline: number): Promise<Failure | undefined>;
  close(): Promise<void>;
}

export const failed = (failure: Failure): Outcome => ({ accepted: [], refused: [], failure });

export const served = (addresses: string[], reply: string): Outcome => ({
  accepted: addresses.map((address) => ({ address, reply })),
  refused: [],
});
