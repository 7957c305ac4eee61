import Type, { type Static } from 'typebox';
import { FEED_TYPES } from '../domain/feed.js';
import { Choice, Closed, Dictionary } from '../validation.js';

const { Optional } = Type;
const Text = Type.String({ minLength: 1 });
const OneOrMore = Type.Unsafe<string | string[]>({ type: ['string', 'array'], items: Text, minLength: 1, minItems: 1 });
const Count = Type.Integer({ minimum: 1 });
const Positive = Type.Number({ exclusiveMinimum: 0, maximum: 1_000_000 });
// Node's timers overflow past 2^31 ms.
const Seconds = Type.Number({ exclusiveMinimum: 0, maximum: 2_000_000 });

export const ALERT_FORMATS = ['json', 'slack', 'teams', 'discord'] as const;
export type AlertFormat = (typeof ALERT_FORMATS)[number];

export const SCOPES = ['status', 'send', 'send-as', 'runs', 'read', 'admin'] as const;
export type Scope = (typeof SCOPES)[number];

const server = {
  host: Text,
  port: Optional(Type.Integer({ minimum: 1, maximum: 65535 })),
  user: Optional(Text),
  password: Optional(Text),
  tls: Optional(Choice(['starttls', 'implicit', 'none'])),
  ca: Optional(Text),
  servername: Optional(Text),
  oauth2: Optional(
    Closed({
      tenantId: Optional(Text),
      tokenUrl: Optional(Text),
      clientId: Text,
      clientSecret: Text,
      scope: Optional(Text),
    }),
  ),
};
const Smtp = Closed({ ...server, name: Optional(Text) });
const Imap = Closed({ ...server, user: Text, folder: Optional(Text) });

const Account = Closed({
  from: Text,
  smtp: Optional(Smtp),
  mailgun: Optional(Closed({ domain: Text, apiKey: Text, url: Optional(Text), webhookKey: Optional(Text) })),
  capture: Optional(Type.Boolean()),
  connections: Optional(Type.Integer({ minimum: 1, maximum: 500 })),
  rate: Optional(
    Type.Array(
      Closed({
        messages: Optional(Count),
        recipients: Optional(Count),
        perSeconds: Type.Number({ exclusiveMinimum: 0 }),
      }),
    ),
  ),
  maxMegabytes: Optional(Positive),
  sendAs: Optional(Type.Boolean()),
  fallback: Optional(Text),
  dkim: Optional(Closed({ domainName: Text, keySelector: Text, privateKey: Text })),
  bounces: Optional(Closed({ imap: Imap, pollSeconds: Optional(Seconds) })),
});

const Key = Closed({
  name: Type.String({ minLength: 1, maxLength: 100 }),
  key: Type.String({ minLength: 16 }),
  scopes: Type.Array(Choice(SCOPES), { minItems: 1 }),
  firma: Optional(Type.Array(Text, { minItems: 1 })),
  accounts: Optional(Type.Array(Text, { minItems: 1 })),
});

const Webhook = Closed({
  name: Type.String({ minLength: 1, maxLength: 100 }),
  url: Text,
  secret: Text,
  events: Optional(Type.Array(Choice(FEED_TYPES), { minItems: 1 })),
  firma: Optional(OneOrMore),
});

const SmtpServer = Closed({
  host: Optional(Text),
  port: Optional(Type.Integer({ minimum: 0, maximum: 65535 })),
  cert: Optional(Text),
  key: Optional(Text),
  trusted: Optional(Type.Array(Closed({ networks: OneOrMore, key: Text }))),
});

export const ConfigFile = Closed({
  timezone: Optional(Text),
  locale: Optional(Text),
  defaultAccount: Optional(Text),
  accounts: Optional(Dictionary(Account)),
  keys: Optional(Type.Array(Key)),
  tasks: Optional(
    Dictionary(Closed({ procedure: Optional(Text), sql: Optional(Text), timeoutSeconds: Optional(Seconds) })),
  ),
  alerts: Optional(
    Closed({
      webhook: Optional(Text),
      format: Optional(Choice(ALERT_FORMATS)),
      heartbeat: Optional(Text),
      heartbeatSeconds: Optional(Seconds),
      stalledMinutes: Optional(Positive),
    }),
  ),
  webhooks: Optional(Type.Array(Webhook)),
  publicUrl: Optional(Text),
  smtpServer: Optional(SmtpServer),
  retry: Optional(
    Closed({
      limit: Optional(Type.Integer({ minimum: 0 })),
      baseSeconds: Optional(Seconds),
      capSeconds: Optional(Seconds),
      giveUpHours: Optional(Positive),
    }),
  ),
  https: Optional(Closed({ cert: Text, key: Text })),
  leaseSeconds: Optional(Seconds),
  pollSeconds: Optional(Seconds),
  redirectTo: Optional(Text),
  runLogView: Optional(Text),
});

export type ConfigFile = Static<typeof ConfigFile>;
export type AccountEntry = Static<typeof Account>;
export type SmtpEntry = Static<typeof Smtp>;
export type ImapEntry = Static<typeof Imap>;
export type ApiKey = Static<typeof Key>;
