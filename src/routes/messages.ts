import Type from 'typebox';
import { invalid } from '../errors.js';
import type { Core } from '../services/core.js';
import { readFilter } from '../services/queries/filter.js';
import { StatusBoard } from '../services/queries/status.js';
import { listMessages, rawMessage, showMessage } from '../services/queries/views.js';
import { SECOND } from '../time.js';
import { Closed } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, operation } from './api.js';
import { Id, NoContent, PageOf, paging, readPaging, Text } from './schemas/common.js';
import { filters, Message, MessageSummary, referenceFilters, Status } from './schemas/messages.js';

/** Proxies weaken an ETag, and people leave its quotes off. */
const matches = (header: string | undefined, etag: string): boolean => header?.includes(etag.slice(1, -1)) ?? false;

export function messageRoutes(api: Api, core: Core): void {
  const board = new StatusBoard(core);
  api.addHook('preClose', async () => board.close());
  const params = Closed({ id: Id });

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
      if (wait && (known ? matches(known, latest.etag) : !latest.status.done)) {
        latest = await board.waitForChange(filter, latest, wait * SECOND, (end) => reply.raw.once('close', end));
      }
      reply.header('etag', latest.etag).header('cache-control', 'no-cache');
      return matches(known, latest.etag) ? reply.code(304).send(null) : latest.status;
    },
  );

  api.get(
    '/v1/messages',
    {
      config: perCompany('send'),
      schema: {
        ...operation(
          'Messages',
          'listMessages',
          'Search messages',
          'Newest first, without bodies. Without a reference, prx or login, one call searches 20,000 rows, so a page may be short or empty and still have a nextCursor.',
        ),
        querystring: Closed({ ...filters, ...paging }),
        response: { 200: PageOf(MessageSummary, 'MessagePage', 'One page.') },
      },
    },
    async ({ query: { limit, cursor, ...asked }, reach }) => {
      const { items, next } = await listMessages(
        core,
        await readFilter(core, asked, reach),
        readPaging({ limit, cursor }),
        Date.now(),
      );
      return { items, nextCursor: next === undefined ? null : String(next) };
    },
  );

  api.get(
    '/v1/messages/:id',
    {
      config: perCompany('send'),
      schema: {
        ...operation('Messages', 'getMessage', 'Read a message', 'With its recipients, history and diagnosis.', [404]),
        params,
        response: { 200: Message },
      },
    },
    ({ params: { id }, reach }) => showMessage(core, id, reach, Date.now()),
  );

  api.get(
    '/v1/messages/:id/raw',
    {
      config: perCompany('send'),
      schema: {
        ...operation(
          'Messages',
          'getRawMessage',
          'Download a message',
          'As the row stands now, without a DKIM signature.',
          [404, 409],
        ),
        params,
        response: {
          200: {
            description: 'The message.',
            content: { 'message/rfc822': { schema: Type.Unsafe<Buffer>({ type: 'string', format: 'binary' }) } },
          },
        },
      },
    },
    async ({ params: { id }, reach }, reply) => {
      const raw = await rawMessage(core, id, reach, Date.now());
      return reply.type('message/rfc822').header('content-disposition', `attachment; filename="${id}.eml"`).send(raw);
    },
  );
}
