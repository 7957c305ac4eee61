import Type from 'typebox';
import { invalid } from '../errors.js';
import type { Core } from '../services/core.js';
import { oneKey } from '../services/intake/idempotency.js';
import { operateOnMany, operateOnOne } from '../services/operations/operate.js';
import { resendMessage } from '../services/operations/resend.js';
import { Closed } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, answer, operation } from './api.js';
import { Addresses, Count, Flag, Id, Reference, Text } from './schemas/common.js';
import { Accepted, IdempotencyHeader, NewMessage } from './schemas/enqueue.js';
import { filters } from './schemas/messages.js';

const { Optional } = Type;

const MessageFilter = Closed(
  {
    ...filters,
    refno: Optional(Reference('REFNO.')),
    refnoGroup: Optional(Reference('REFNO_GROUP.')),
    refnoTemplate: Optional(Reference('REFNO_TEMPLATE.')),
  },
  { title: 'MessageFilter', description: "The list's filters. At least one is required." },
);

const account = Optional(Text('Send from this account instead.'));
const bulk = { filter: MessageFilter, dryRun: Optional(Flag('Count, and change nothing.')) };
const examples = [{ filter: { state: 'D', refnoGroup: '2027001' }, dryRun: true }];

const addresses = {
  to: Optional(Addresses('Takes the place of to.')),
  cc: Optional(Addresses('Takes the place of cc; [] for none.')),
  bcc: Optional(Addresses('Takes the place of bcc; [] for none.')),
};
const Resend = Closed(
  { ...addresses, idempotencyKey: NewMessage.properties.idempotencyKey },
  { title: 'Resend', examples: [{ to: 'ewa@example.com', cc: [] }] },
);
const Resent = Type.Object({ ...Accepted.properties, resendOf: Count("The original's id.") }, { title: 'Resent' });
const Correction = Closed({ ...addresses, account }, { title: 'Correction', examples: [{ to: 'ewa@example.com' }] });
const Nothing = Closed({}, { title: 'Nothing' });
const BulkRequeue = Closed({ ...bulk, account }, { title: 'BulkRequeue', examples });
const BulkAction = Closed(bulk, { title: 'BulkAction', examples });
const Affected = Type.Object(
  { count: Count('Messages changed, or that would be.') },
  { title: 'Affected', description: 'How many.' },
);

const ACTIONS = [
  {
    action: 'cancel',
    verb: 'Cancel',
    one: 'From N, F, D or H. After a 200, no further copy leaves.',
    many: 'Those in N, F, D or H.',
  },
  {
    action: 'requeue',
    verb: 'Requeue',
    one: 'From F, D, H, or a Y that missed someone or was captured or redirected, with fresh retries. Recipients already served are skipped.',
    many: 'Needs filter.state. Skips acknowledged and expired messages.',
  },
  {
    action: 'acknowledge',
    verb: 'Acknowledge',
    one: 'Takes a dead, held or partly refused message out of the monitors, and keeps it.',
    many: 'Those that are dead, held or partly refused.',
  },
] as const;

export function operateRoutes(api: Api, core: Core): void {
  api.post(
    '/v1/messages/:id/resend',
    {
      config: perCompany('send'),
      schema: {
        ...operation(
          'Operate',
          'resendMessage',
          'Send a message again',
          'From Y, D, H or X, archived or not. Makes a new message with the same content and references, and acknowledges the original.',
          [404, 409, 410],
        ),
        params: Closed({ id: Id }),
        headers: IdempotencyHeader,
        body: Resend,
        response: {
          202: answer(Resent, 'The new message.'),
          200: answer(Resent, 'A repeat of an idempotency key: the first id.'),
        },
      },
    },
    async ({ params, reach, body, headers }, reply) => {
      const idempotencyKey = oneKey(headers['idempotency-key'], body.idempotencyKey);
      const { id, state, repeated } = await resendMessage(
        core,
        params.id,
        reach,
        { ...body, idempotencyKey },
        Date.now(),
      );
      reply.code(repeated ? 200 : 202);
      return { id, state, resendOf: params.id };
    },
  );

  for (const { action, verb, one, many } of ACTIONS) {
    api.post(
      `/v1/messages/:id/${action}`,
      {
        config: action === 'cancel' ? perCompany('send') : perCompany(),
        schema: {
          ...operation('Operate', `${action}Message`, `${verb} a message`, one, [404, 409]),
          params: Closed({ id: Id }),
          body: action === 'requeue' ? Correction : (Nothing as typeof Correction),
          response: { 200: answer(Accepted, 'Its new state.') },
        },
      },
      ({ params, reach, body }) => operateOnOne(core, action, params.id, reach, body, Date.now()),
    );

    api.post(
      `/v1/messages/${action}`,
      {
        config: perCompany(),
        schema: {
          ...operation('Operate', `${action}Messages`, `${verb} by a filter`, `${many} Works in small transactions.`),
          body: action === 'requeue' ? BulkRequeue : (BulkAction as typeof BulkRequeue),
          response: { 200: Affected },
        },
      },
      async ({ body: { filter, ...options }, reach }) => {
        if (!Object.keys(filter).length) throw invalid('filter', 'must not be empty');
        return { count: await operateOnMany(core, action, filter, reach, options, Date.now()) };
      },
    );
  }
}
