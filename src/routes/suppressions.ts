import Type from 'typebox';
import { oneAddress } from '../config/values.js';
import type { Core } from '../services/core.js';
import { readList } from '../services/intake/lists.js';
import { addressHashOf, scopeOf, showSuppression } from '../services/ledger/suppressions.js';
import { putSuppression, removeSuppression } from '../services/operations/suppressions.js';
import { listSuppressions } from '../store/suppressions.js';
import { Choice, Closed } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { editOf } from './edits.js';
import { NoContent, Nullable, PageOf, pageOf, paging, readPaging, Text, Time } from './schemas/common.js';

const { Optional } = Type;

export const Suppression = Type.Object(
  {
    address: Nullable(Text('In lower case. Null after an erasure; the entry still works.')),
    list: Nullable(Text('Null if it is not for one list.')),
    cause: Choice(['manual', 'unsubscribed', 'unknown_address'], {
      description: 'Without a list, manual stops all mail, and unknown_address stops the mail of all lists.',
    }),
    detail: Nullable(Text("A note, or the mail server's words.")),
    createdAt: Time('When it was added.'),
  },
  { title: 'Suppression', description: 'The entry.' },
);

export function suppressionRoutes(api: Api, core: Core): void {
  const config = ADMIN;
  const params = Closed({ address: Text('One e-mail address, in any letter case.', { maxLength: 320 }) });
  const list = (description: string) => Optional(Text(description, { maxLength: 100 }));
  const addressIn = (typed: string): string => oneAddress('address', typed).address;

  api.get(
    '/v1/suppressions',
    {
      config,
      schema: {
        ...operation('Suppressions', 'listSuppressions', 'List the suppressions', 'Newest first.'),
        querystring: Closed({
          address: Optional(params.properties.address),
          list: list('Only the entries for this list.'),
          ...paging,
        }),
        response: { 200: PageOf(Suppression, 'SuppressionPage', 'One page.') },
      },
    },
    async ({ query }) => {
      const { limit, before } = readPaging(query);
      const name = readList(query.list);
      const filter = {
        addressHash: query.address && addressHashOf(addressIn(query.address)),
        scope: name ? scopeOf(name) : undefined,
      };
      const { items, nextCursor } = pageOf(
        await listSuppressions(core.store.internal, filter, before, limit + 1),
        limit,
        ({ id }) => id,
      );
      return { items: items.map(showSuppression), nextCursor };
    },
  );

  api.put(
    '/v1/suppressions/:address',
    {
      config,
      schema: {
        ...operation('Suppressions', 'putSuppression', 'Stop mail to an address', 'Also mail that is waiting already.'),
        params,
        body: Closed(
          {
            list: list('Stop only this list. Without it, all mail is stopped, invoices too.'),
            detail: Optional(Text('Why.', { maxLength: 1000 })),
          },
          { title: 'NewSuppression', examples: [{ list: 'offers', detail: 'Asked by phone' }] },
        ),
        response: { 200: Suppression },
      },
    },
    async (request) => {
      const { params, body } = request;
      const about = { list: readList(body.list), detail: body.detail ?? null };
      return showSuppression(await putSuppression(core, addressIn(params.address), about, editOf(request)));
    },
  );

  api.delete(
    '/v1/suppressions/:address',
    {
      config,
      schema: {
        ...operation(
          'Suppressions',
          'deleteSuppression',
          'Allow mail to an address again',
          'Mail that was refused meanwhile needs a requeue.',
          [404],
        ),
        params,
        querystring: Closed({
          list: list('The entry for this list. Without it, the entries that are not for one list.'),
        }),
        response: { 204: NoContent('Deleted.') },
      },
    },
    async (request, reply) => {
      await removeSuppression(core, addressIn(request.params.address), readList(request.query.list), editOf(request));
      return reply.code(204).send(null);
    },
  );
}
