import Type from 'typebox';
import type { Core } from '../services/core.js';
import { readReference } from '../services/intake/fields.js';
import { MEGABYTE } from '../services/ledger/content.js';
import { sampleData } from '../services/templates/sample.js';
import { compileDraft } from '../services/templates/stored.js';
import { Closed, Dictionary } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { Text } from './schemas/common.js';

const Body = Type.Optional(Text('Liquid.', { maxLength: MEGABYTE }));

export const Sample = Type.Object(
  { data: Dictionary(Type.Unknown(), { description: 'A value for each variable, to pass to the preview.' }) },
  { title: 'Sample', description: 'Made-up data.' },
);

export function templateSampleRoutes(api: Api, core: Core): void {
  api.post(
    '/v1/templates/:refnoTemplate/sample',
    {
      config: ADMIN,
      bodyLimit: 10 * MEGABYTE,
      schema: {
        ...operation(
          'Templates',
          'sampleTemplateData',
          'Make up data for a template',
          'From the way that the given text, and the stored templates that it uses, use each variable. Stores nothing.',
        ),
        params: Closed({ refnoTemplate: Text('REFNO_TEMPLATE.') }),
        body: Closed(
          { subject: Text('Liquid.', { maxLength: 10_000 }), html: Body, text: Body },
          { title: 'SampleRequest', examples: [{ subject: 'Invoice {{ number }}', text: '{{ net | times: 1.23 }}' }] },
        ),
        response: { 200: Sample },
      },
    },
    async ({ params, body }) => {
      const { linked } = await compileDraft(core, readReference('refnoTemplate', params.refnoTemplate), body);
      return { data: sampleData(core, body, linked, Date.now()) };
    },
  );
}
