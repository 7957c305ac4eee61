import type { Readable } from 'node:stream';
import Type from 'typebox';
import type { Core } from '../services/core.js';
import { downloadAttachment, rawMessage } from '../services/queries/downloads.js';
import { exportMessages } from '../services/queries/export.js';
import { readFilter } from '../services/queries/filter.js';
import { listMessages, showMessage } from '../services/queries/views.js';
import { CONTENT_TYPES, FORMATS } from '../services/spreadsheets.js';
import { Choice, Closed } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, operation } from './api.js';
import { Download, Flag, Id, PageOf, paging, readPaging } from './schemas/common.js';
import { filters, Message, MessageSummary } from './schemas/messages.js';

export function messageRoutes(api: Api, core: Core): void {
  const params = Closed({ id: Id });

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
      return { items: items.map(({ summary }) => summary), nextCursor: next === undefined ? null : String(next) };
    },
  );

  api.get(
    '/v1/messages/export',
    {
      config: perCompany('send'),
      exposeHeadRoute: false,
      schema: {
        ...operation(
          'Messages',
          'exportMessages',
          'Download a search',
          'All that match, newest first, with a row for each recipient and its reason.',
          [413],
        ),
        querystring: Closed({
          ...filters,
          format: Type.Optional(Choice(FORMATS, { description: 'xlsx by default.' })),
        }),
        response: { 200: Download<Readable>('The file.', 'text/csv', CONTENT_TYPES.xlsx) },
      },
    },
    async ({ query: { format = 'xlsx', ...asked }, reach }, reply) => {
      const file = await exportMessages(core, asked, reach, format, Date.now());
      return reply
        .type(CONTENT_TYPES[format])
        .header('content-disposition', `attachment; filename="messages.${format}"`)
        .send(file);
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
          'The last copy that left, without its DKIM signature; for unsent mail, the one that would leave. 409 if the row was edited since.',
          [404, 409, 410],
        ),
        params,
        querystring: Closed({
          unverified: Type.Optional(Flag('Write it from the row as it stands, and say so in its first line.')),
        }),
        response: { 200: Download<Buffer>('The message.', 'message/rfc822') },
      },
    },
    async ({ params: { id }, query, reach }, reply) => {
      const raw = await rawMessage(core, id, reach, query, Date.now());
      return reply.type('message/rfc822').header('content-disposition', `attachment; filename="${id}.eml"`).send(raw);
    },
  );

  api.get(
    '/v1/messages/:id/attachments/:index',
    {
      config: perCompany('send'),
      schema: {
        ...operation(
          'Messages',
          'getAttachment',
          'Download an attachment',
          "Its name and type are in the message's attachments.",
          [404, 410],
        ),
        params: Closed({
          id: Id,
          index: Type.Integer({ minimum: 0, description: 'Its place in attachments, from 0.' }),
        }),
        response: { 200: Download<Buffer>('Its bytes.', 'application/octet-stream') },
      },
    },
    // Never under its own type, with which a browser might run it.
    async ({ params: { id, index }, reach }, reply) => {
      const content = await downloadAttachment(core, id, index, reach);
      return reply.type('application/octet-stream').header('content-disposition', 'attachment').send(content);
    },
  );
}
