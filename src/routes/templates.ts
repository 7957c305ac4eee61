import type { Static } from 'typebox';
import Type from 'typebox';
import { readLocale } from '../locale.js';
import type { Core } from '../services/core.js';
import { readReference } from '../services/intake/fields.js';
import { decodeAttachment } from '../services/intake/files.js';
import { UNSUBSCRIBE_URL } from '../services/intake/lists.js';
import { contentsOf, MAX_ATTACHMENTS, MEGABYTE, readFile } from '../services/ledger/content.js';
import {
  compileDraft,
  deleteTemplate,
  findTemplate,
  saveTemplate,
  templateEtag,
} from '../services/templates/stored.js';
import { listTemplates, type StoredTemplate } from '../store/templates.js';
import { oneLine } from '../text.js';
import { iso } from '../time.js';
import { Closed } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { Etag, editOf, Preconditions, withEtag } from './edits.js';
import { Count, NoContent, Nullable, PageOf, pageOf, paging, Text, Time } from './schemas/common.js';
import { NewAttachment, NewMessage } from './schemas/enqueue.js';

const { Optional } = Type;

const TemplateSource = Closed(
  {
    name: Optional(Text('For people; no recipient sees it.', { maxLength: 200 })),
    locale: Optional(Text('For dates and numbers, such as pl. By default, the configured one.', { maxLength: 35 })),
    subject: Text('Liquid.', { maxLength: 10_000 }),
    html: Optional(Text('Liquid. Data is escaped.', { maxLength: MEGABYTE })),
    text: Optional(Text('Liquid.', { maxLength: MEGABYTE })),
    attachments: Optional(
      Type.Array(NewAttachment, {
        maxItems: MAX_ATTACHMENTS,
        description: 'They go with each message that is rendered from it.',
      }),
    ),
  },
  {
    title: 'TemplateSource',
    examples: [{ subject: 'Invoice {{ number }}', html: '<p>Dear {{ name }}, your invoice is ready.</p>' }],
  },
);

const summary = {
  refnoTemplate: Text('REFNO_TEMPLATE.'),
  version: Count('From 1.'),
  name: Nullable(Text('For people.')),
  locale: Nullable(Text('Null for the configured one.')),
  subject: Text('Liquid.'),
  createdAt: Time('When this version was saved.'),
  createdBy: Text("The API key's name."),
};
const bodies = { html: Nullable(Text('The HTML body.')), text: Nullable(Text('The plain body.')) };
export const Template = Type.Object(
  { ...summary, ...bodies, attachments: Type.Array(NewAttachment), etag: Etag },
  { title: 'Template', description: 'One version.' },
);
const version = Optional(Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1, description: 'By default, the newest.' }));

const summarise = (template: StoredTemplate) => ({
  ...template,
  name: template.name ?? null,
  locale: template.locale ?? null,
  createdAt: iso(template.createdAt),
});

/** With the attachments as they were given, so that what is read can be saved again. */
async function show({ store }: Core, template: StoredTemplate) {
  const attachments = (template.files ?? []).map(async (file) => ({
    filename: file.filename ?? '',
    content: (await readFile(store.internal, file)).toString('base64'),
    contentType: file.contentType ?? undefined,
    cid: file.cid ?? undefined,
  }));
  const { html = null, text = null } = template;
  return {
    ...summarise(template),
    html,
    text,
    attachments: await Promise.all(attachments),
    etag: templateEtag(template),
  };
}

function readSource({ name, locale, attachments = [], ...parts }: Static<typeof TemplateSource>) {
  const decoded = attachments.map(decodeAttachment);
  return {
    ...parts,
    name: oneLine(name ?? '').trim() || null,
    locale: locale?.trim() ? readLocale('locale', locale) : null,
    files: decoded.map(({ part: { filename, contentType, cid, blobHash, bytes } }) => ({
      filename,
      contentType,
      cid,
      blobHash,
      bytes,
    })),
    contents: contentsOf(decoded),
  };
}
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
      return pageOf(rows.map(summarise), limit, (row) => row.refnoTemplate);
    },
  );

  api.put(
    '/v1/templates/:refnoTemplate',
    {
      config: ADMIN,
      bodyLimit,
      schema: {
        ...operation(
          'Templates',
          'putTemplate',
          'Save a template',
          'Adds a version, which only future messages use.',
          [412],
        ),
        params,
        headers: Preconditions,
        body: TemplateSource,
        response: { 200: Template },
      },
    },
    async (request, reply) =>
      withEtag(
        reply,
        await show(core, await saveTemplate(core, numberIn(request.params), readSource(request.body), editOf(request))),
      ),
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
    async ({ params, query }, reply) =>
      withEtag(reply, await show(core, await findTemplate(core, numberIn(params), query.version))),
  );

  api.delete(
    '/v1/templates/:refnoTemplate',
    {
      config: ADMIN,
      schema: {
        ...operation(
          'Templates',
          'deleteTemplate',
          'Delete a template',
          'Not one that another template uses. Mail that is queued already still goes.',
          [404, 409, 412],
        ),
        params,
        headers: Preconditions,
        response: { 204: NoContent('Deleted.') },
      },
    },
    async (request, reply) => {
      await deleteTemplate(core, numberIn(request.params), editOf(request));
      return reply.code(204).send(null);
    },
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
      const number = numberIn(params);
      const source = body.template ? readSource(body.template) : await findTemplate(core, number, body.version);
      const template = await compileDraft(core, number, source);
      const data = { unsubscribeUrl: UNSUBSCRIBE_URL.placeholder, ...body.data };
      return { html: null, text: null, ...(await template.render(data, Date.now())) };
    },
  );
}
