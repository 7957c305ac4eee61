import Type from 'typebox';
import { oneAddress } from '../config/values.js';
import { AUDIT_ACTIONS, showAudit } from '../services/audit.js';
import type { Core } from '../services/core.js';
import { erase } from '../services/erasure/erase.js';
import { listAudit } from '../store/audit.js';
import { Choice, Closed } from '../validation.js';
import { type Api, operation } from './api.js';
import { editOf } from './edits.js';
import { Count, Flag, Nullable, PageOf, pageOf, paging, readPaging, Text, Time } from './schemas/common.js';

const Value = (description: string) =>
  Type.Unsafe<Record<string, unknown> | null>({ type: ['object', 'null'], additionalProperties: true, description });

export const AuditItem = Type.Object(
  {
    id: Count("The entry's id."),
    at: Time('When.'),
    actor: Text("The API key's name, or what else made the change."),
    action: Text(`One of ${AUDIT_ACTIONS.join(', ')}.`),
    target: Nullable(Text('The number, name, code or address of what was changed.')),
    before: Value('Null if it did not exist.'),
    after: Value('Null if it was deleted.'),
  },
  { title: 'AuditEntry' },
);

const Erased = Type.Object(
  {
    messages: Count('Messages that held the address.'),
    namedIn: Type.Array(
      Type.Object(
        {
          kind: Choice(['message', 'monitor', 'schedule', 'template', 'user']),
          name: Text('Its id, code, name, number or login.'),
        },
        { title: 'Mention' },
      ),
      { description: 'Settings, and unsent mail that came by SMTP, that name the address. They are left as they are.' },
    ),
  },
  { title: 'Erased', description: 'What was erased, or would be.' },
);

export function auditRoutes(api: Api, core: Core): void {
  const config = { access: { scopes: [], hiddenFromReaders: true } };

  api.get(
    '/v1/audit',
    {
      config,
      schema: {
        ...operation('Audit', 'listAudit', 'List the audit trail', 'Newest first.'),
        querystring: Closed({
          actor: Type.Optional(Text('Only by this actor.', { maxLength: 120 })),
          action: Type.Optional(Choice(AUDIT_ACTIONS)),
          target: Type.Optional(Text('Only about this target.', { maxLength: 300 })),
          ...paging,
        }),
        response: { 200: PageOf(AuditItem, 'AuditPage', 'One page.') },
      },
    },
    async ({ query: { limit: asked, cursor, ...filter } }) => {
      const { limit, before } = readPaging({ limit: asked, cursor });
      return pageOf(
        (await listAudit(core.store.reader, filter, before, limit + 1)).map(showAudit),
        limit,
        ({ id }) => id,
      );
    },
  );

  api.post(
    '/v1/erasures',
    {
      config,
      schema: {
        ...operation(
          'Audit',
          'erase',
          "Erase a person's address",
          'Cannot be undone. It reads all stored mail, so it may take minutes.',
          [409],
        ),
        body: Closed(
          {
            address: Text('One e-mail address, with the name if you like.', { maxLength: 500 }),
            dryRun: Type.Optional(Flag('Count, and change nothing.')),
          },
          { title: 'Erasure', examples: [{ address: 'ewa@example.com', dryRun: true }] },
        ),
        response: { 200: Erased },
      },
    },
    (request) => erase(core, oneAddress('address', request.body.address), editOf(request), request.body),
  );
}
