import Type from 'typebox';
import { FEED_TYPES } from '../domain/feed.js';
import type { Core } from '../services/core.js';
import { FeedReader } from '../services/queries/events.js';
import { SECOND } from '../time.js';
import { Choice, Closed } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, operation } from './api.js';
import { Count, Nullable, paging, State, Text, Time } from './schemas/common.js';
import { Recipient } from './schemas/messages.js';

const Event = Type.Object(
  {
    id: Text('Unique. A webhook sends it as webhook-id.'),
    type: Choice(FEED_TYPES),
    timestamp: Time('When it happened.'),
    data: Type.Object(
      {
        id: Count("The message's id."),
        state: State,
        refno: Text('REFNO.'),
        refnoGroup: Text('REFNO_GROUP.'),
        refnoTemplate: Text('REFNO_TEMPLATE.'),
        prx: Nullable(Text('PRX.')),
        firma: Nullable(Text('FIRMA.')),
        list: Nullable(Text('Its mailing list.')),
        resendOf: Nullable(Count('The message that it sends again.')),
        recipients: Type.Array(Recipient),
      },
      { title: 'EventData', description: 'The message as it stood just afterwards.' },
    ),
  },
  { title: 'Event' },
);

export function eventRoutes(api: Api, core: Core): void {
  const feed = new FeedReader(core);
  api.addHook('preClose', async () => feed.close());

  api.get(
    '/v1/events',
    {
      config: perCompany('send'),
      schema: {
        ...operation(
          'Messages',
          'listEvents',
          'Follow what happens',
          'Oldest first, and none is skipped. Events are kept for 30 days.',
          [410],
        ),
        querystring: Closed({
          after: Type.Optional(
            Text('The last nextCursor, or now. By default, from the oldest event.', {
              pattern: '^(\\d{1,15}(-\\w+)?|now)$',
            }),
          ),
          wait: Type.Optional(
            Type.Number({ minimum: 0, maximum: 60, description: 'Seconds to wait if there is no event.' }),
          ),
          limit: paging.limit,
        }),
        response: {
          200: Type.Object(
            {
              items: Type.Array(Event),
              nextCursor: Text('Store it once the items are handled, and pass it as after.'),
            },
            { title: 'EventPage', description: 'The next events, or none.' },
          ),
        },
      },
    },
    ({ query: { after, wait = 0, limit = 50 }, reach }, reply) => {
      const stopAt = performance.now() + wait * SECOND;
      return feed.read(after, limit, reach, () => performance.now() < stopAt && !reply.raw.destroyed);
    },
  );
}
