import Type from 'typebox';
import type { Core } from '../services/core.js';
import { listAccounts, setPause } from '../services/delivery/accounts.js';
import { type MailgunEvent, receiveMailgunEvent } from '../services/feedback/mailgun-events.js';
import { Closed } from '../validation.js';
import { ADMIN, PUBLIC } from './access.js';
import { type Api, operation } from './api.js';
import { editOf } from './edits.js';
import { Count, Flag, Nullable, PageOf, Text, Time } from './schemas/common.js';

const { Optional } = Type;

const Account = Type.Object(
  {
    code: Text('KONTO_MAIL.'),
    paused: Flag('Paused, by failures or by hand.'),
    manual: Flag('Paused by hand.'),
    reason: Nullable(Text('Why it is paused.')),
    waiting: Count('Messages in N or F.'),
    nextProbeAt: Nullable(Time('When it is next tried.')),
    carriedBy: Nullable(Text('The fallback that takes its mail meanwhile.')),
    lastSentAt: Nullable(Time('Its latest success.')),
  },
  { title: 'Account', description: 'The account as it stands.' },
);

const Word = Optional(Type.String());

/** Mailgun adds fields at will and may leave any out. */
const MailgunWebhook = Type.Object(
  {
    signature: Type.Object({
      timestamp: Type.Unsafe<string | number>({ type: ['string', 'integer'] }),
      token: Type.String(),
      signature: Type.String(),
    }),
    'event-data': Type.Unsafe<MailgunEvent>(
      Type.Object({
        event: Word,
        severity: Word,
        reason: Word,
        recipient: Word,
        timestamp: Optional(Type.Number()),
        message: Optional(Type.Object({ headers: Optional(Type.Object({ 'message-id': Word })) })),
        'delivery-status': Optional(Type.Object({ message: Word, description: Word })),
        reject: Optional(Type.Object({ reason: Word, description: Word })),
      }),
    ),
  },
  { title: 'MailgunWebhook' },
);

export function accountRoutes(api: Api, core: Core): void {
  api.get(
    '/v1/accounts',
    {
      config: ADMIN,
      schema: {
        ...operation('Accounts', 'listAccounts', 'List the accounts', 'Hosts and secrets are never shown.'),
        response: { 200: PageOf(Account, 'AccountPage', 'All accounts.') },
      },
    },
    async () => ({ items: await listAccounts(core), nextCursor: null }),
  );

  for (const [action, summary, description] of [
    ['pause', 'Pause an account', 'Lasts until it is resumed, and uses no fallback.'],
    ['resume', 'Resume an account', 'Also ends a pause that failures caused, without waiting for the next probe.'],
  ] as const) {
    api.post(
      `/v1/accounts/:code/${action}`,
      {
        config: ADMIN,
        schema: {
          ...operation('Accounts', `${action}Account`, summary, description, [404]),
          params: Closed({ code: Text('KONTO_MAIL.') }),
          response: { 200: Account },
        },
      },
      (request) => setPause(core, request.params.code, action, editOf(request)),
    );
  }

  api.post(
    '/v1/webhooks/mailgun',
    {
      config: PUBLIC,
      schema: {
        ...operation(
          'Accounts',
          'receiveMailgunEvent',
          "Take one of Mailgun's events",
          "Checked against an account's webhookKey. Marks a recipient delivered or bounced; other events are ignored.",
          [400, 401, 406, 503],
        ),
        body: MailgunWebhook,
        response: { 200: Type.Object({}, { description: 'Taken.' }) },
      },
    },
    async ({ body }) => {
      await receiveMailgunEvent(core, body.signature, body['event-data'], Date.now());
      return {};
    },
  );
}
