import Type from 'typebox';
import type { Core } from '../services/core.js';
import { readReference } from '../services/intake/fields.js';
import { compileTemplate, findTemplate, saveTemplate } from '../services/intake/templates.js';
import { MEGABYTE } from '../services/ledger/content.js';
import { listTemplates, type StoredTemplate } from '../store/templates.js';
import { iso } from '../time.js';
import { Closed } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { Count, Nullable, PageOf, pageOf, paging, Text, Time } from './schemas/common.js';
import { NewMessage } from './schemas/enqueue.js';

const { Optional } = Type;

const TemplateSource = Closed(
  {
    subject: Text('Liquid.', { maxLength: 10_000 }),
    html: Optional(Text('Liquid. Data is escaped.', { maxLength: MEGABYTE })),
    text: Optional(Text('Liquid.', { maxLength: MEGABYTE })),
  },
  {
    title: 'TemplateSource',
    examples: [{ subject: 'Invoice {{ number }}', html: '<p>Dear {{ name }}, your invoice is ready.</p>' }],
  },
);

const summary = {
  refnoTemplate: Text('REFNO_TEMPLATE.'),
  version: Count('From 1.'),
  subject: Text('Liquid.'),
  createdAt: Time('When this version was saved.'),
  createdBy: Text("The API key's name."),
};
const bodies = { html: Nullable(Text('The HTML body.')), text: Nullable(Text('The plain body.')) };
const Template = Type.Object({ ...summary, ...bodies }, { title: 'Template', description: 'One version.' });
const version = Optional(Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1, description: 'By default, the newest.' }));

const show = (template: StoredTemplate) => ({
  ...template,
  html: template.html ?? null,
  text: template.text ?? null,
  createdAt: iso(template.createdAt),
});
const numberIn = (params: { refnoTemplate: string }): bigint => readReference('refnoTemplate', params.refnoTemplate);

export function templateRoutes(api: Api, core: Core): void {
  const params = Closed({ refnoTemplate: Text('REFNO_TEMPLATE.') });
  const bodyLimit = 10 * MEGABYTE;

  api.get(
    '/v1/templates',
    {
      config: ADMIN,
      schema: {
        ...operation(
          'Templates',
          'listTemplates',
          'List the templates',
          'The newest version of each, highest number first.',
        ),
        querystring: Closed(paging),
        response: { 200: PageOf(Type.Object(summary, { title: 'TemplateSummary' }), 'TemplatePage', 'One page.') },
      },
    },
    async ({ query: { limit = 50, cursor } }) => {
      const rows = await listTemplates(
        core.store.internal,
        cursor ? readReference('cursor', cursor) : undefined,
        limit + 1,
      );
      return pageOf(rows.map(show), limit, (row) => row.refnoTemplate);
    },
  );

  api.put(
    '/v1/templates/:refnoTemplate',
    {
      config: ADMIN,
      bodyLimit,
      schema: {
        ...operation('Templates', 'putTemplate', 'Save a template', 'Adds a version, which only future messages use.'),
        params,
        body: TemplateSource,
        response: { 200: Template },
      },
    },
    async ({ params, body, reach }) =>
      show(await saveTemplate(core, numberIn(params), body, reach.caller.name, Date.now())),
  );

  api.get(
    '/v1/templates/:refnoTemplate',
    {
      config: ADMIN,
      schema: {
        ...operation('Templates', 'getTemplate', 'Read a template', 'Every version is kept.', [404]),
        params,
        querystring: Closed({ version }),
        response: { 200: Template },
      },
    },
    async ({ params, query }) => show(await findTemplate(core, numberIn(params), query.version)),
  );

  api.post(
    '/v1/templates/:refnoTemplate/preview',
    {
      config: ADMIN,
      bodyLimit,
      schema: {
        ...operation(
          'Templates',
          'previewTemplate',
          'Render a template',
          'Renders a stored version, or the draft in template. Stores and sends nothing.',
          [404],
        ),
        params,
        body: Closed(
          { data: NewMessage.properties.data, version, template: Optional(TemplateSource) },
          { title: 'PreviewRequest', examples: [{ data: { number: 1042, name: 'Ewa' } }] },
        ),
        response: {
          200: Type.Object(
            { subject: Text('The subject.'), ...bodies },
            { title: 'Preview', description: 'What would be sent.' },
          ),
        },
      },
    },
    async ({ params, body }) => {
      const source = body.template ?? (await findTemplate(core, numberIn(params), body.version));
      return { html: null, text: null, ...compileTemplate(source)(body.data ?? {}) };
    },
  );
}
