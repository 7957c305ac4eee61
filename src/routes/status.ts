import Type from 'typebox';
import { invalid } from '../errors.js';
import type { Core } from '../services/core.js';
import { readReference } from '../services/intake/fields.js';
import { namesEtag } from '../services/preconditions.js';
import { readFilter } from '../services/queries/filter.js';
import { readStatuses, StatusBoard } from '../services/queries/status.js';
import { SECOND } from '../time.js';
import { Closed } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, operation } from './api.js';
import { NoContent, Reference, Text } from './schemas/common.js';
import { referenceFilters, Status } from './schemas/messages.js';

export function statusRoutes(api: Api, core: Core): void {
  const board = new StatusBoard(core);
  api.addHook('preClose', async () => board.close());

  api.get(
    '/v1/status',
    {
      config: perCompany('status', 'send'),
      schema: {
        ...operation(
          'Messages',
          'getStatus',
          'Poll by reference',
          'Needs refno, refnoGroup or refnoTemplate, other than 0. The answer has an ETag.',
        ),
        querystring: Closed({
          ...referenceFilters,
          wait: Type.Optional(
            Type.Number({
              minimum: 0,
              maximum: 60,
              description:
                'Seconds to wait for an answer other than If-None-Match; without that header, for any change unless done.',
            }),
          ),
        }),
        headers: Type.Object({ 'if-none-match': Type.Optional(Text('The ETag of the answer that the caller has.')) }),
        response: { 200: Status, 304: NoContent('The answer has not changed.') },
      },
    },
    async ({ query: { wait, ...asked }, reach, headers }, reply) => {
      const filter = await readFilter(core, asked, reach);
      if (!filter.refno && !filter.refnoGroup && !filter.refnoTemplate)
        throw invalid('refno', 'one of refno, refnoGroup and refnoTemplate is required, other than 0');
      const known = headers['if-none-match'];
      let latest = await board.read(filter, Date.now());
      if (wait && (known ? namesEtag(known, latest.etag) : !latest.status.done)) {
        latest = await board.waitForChange(filter, latest, wait * SECOND, (end) => reply.raw.once('close', end));
      }
      reply.header('etag', latest.etag).header('cache-control', 'no-cache');
      return namesEtag(known, latest.etag) ? reply.code(304).send(null) : latest.status;
    },
  );

  api.post(
    '/v1/status',
    {
      config: perCompany('status', 'send', 'read'),
      schema: {
        ...operation(
          'Messages',
          'getStatuses',
          'The status of many references',
          'For a grid of documents. Changes nothing.',
        ),
        body: Closed(
          {
            refnos: Type.Array(Reference('REFNO, other than 0.'), { maxItems: 1000 }),
            prx: referenceFilters.prx,
            firma: referenceFilters.firma,
          },
          { title: 'StatusRequest', examples: [{ refnos: ['1042', '1043'], prx: 'FV' }] },
        ),
        response: {
          200: Type.Object(
            {
              items: Type.Array(Type.Object({ refno: Text('REFNO.'), ...Status.properties }, { title: 'RefnoStatus' })),
            },
            { title: 'Statuses', description: 'In the order of refnos.' },
          ),
        },
      },
    },
    async ({ body: { refnos: typed, ...asked }, reach }) => {
      const refnos = typed.map((refno, index) => readReference(`refnos[${index}]`, refno));
      if (refnos.includes(0n)) throw invalid(`refnos[${refnos.indexOf(0n)}]`, '0 means no reference');
      return { items: await readStatuses(core, refnos, await readFilter(core, asked, reach), Date.now()) };
    },
  );
}
