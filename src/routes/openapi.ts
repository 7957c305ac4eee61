import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import Type from 'typebox';
import { version } from '../package-files.js';
import { isRecord } from '../validation.js';
import { PUBLIC, scopesFor } from './access.js';
import { type Api, TAGS } from './api.js';
import { Count, Text } from './schemas/common.js';

const Problem = Type.Object(
  {
    type: Text('Always about:blank.'),
    title: Text('The status in words.'),
    status: Count('The HTTP status.'),
    detail: Text('Names the field and the cause.'),
    errors: Type.Optional(
      Type.Array(
        Type.Object(
          {
            index: Count('Its place in messages.'),
            status: Count('As for a single message.'),
            detail: Text('The field and the cause.'),
          },
          { title: 'BatchError' },
        ),
        {
          description: "A batch's bad messages.",
        },
      ),
    ),
  },
  {
    title: 'Problem',
    description: 'RFC 9457.',
    examples: [
      { type: 'about:blank', title: 'Bad Request', status: 400, detail: 'to: "a@example" is not an e-mail address' },
    ],
  },
);

const PROBLEMS: Record<number, string> = {
  400: 'Invalid. Nothing was stored.',
  401: 'No key or signature, or a wrong one.',
  403: 'The key may not do this.',
  404: 'Not found, or not for this key to see.',
  406: 'A signature that was used for another event.',
  408: 'The upload stalled while others waited for its room.',
  409: 'The wrong state, or a reused idempotency key.',
  410: 'No longer kept.',
  412: 'Changed by someone else since it was read.',
  413: 'Past a size limit.',
  503: 'The database is unavailable, or the service is full. Retry after Retry-After, with the same idempotency key.',
};

/** Moves every titled schema to the components, which gives generated clients their class names. */
function hoist(value: unknown, components: Record<string, unknown>): unknown {
  if (Array.isArray(value)) return value.map((item) => hoist(item, components));
  if (!isRecord(value)) return value;
  const copy = Object.fromEntries(Object.entries(value).map(([name, item]) => [name, hoist(item, components)]));
  if (typeof copy.title !== 'string' || copy.type !== 'object') return copy;
  components[copy.title] ??= copy;
  return { $ref: `#/components/schemas/${copy.title}` };
}

/** Register before the routes that it describes. */
export async function describeRoutes(api: Api): Promise<void> {
  await api.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: {
        title: 'ERP Outbox',
        version,
        description: "Takes an ERP's e-mail and sees it delivered.",
        license: { name: 'MIT', identifier: 'MIT' },
      },
      servers: [{ url: '/' }],
      tags: Object.entries(TAGS).map(([name, description]) => ({ name, description })),
      components: {
        securitySchemes: {
          bearer: { type: 'http', scheme: 'bearer' },
          apiKey: { type: 'apiKey', in: 'header', name: 'X-API-Key' },
        },
      },
    },
    transform({ schema, url, route }) {
      const { 'x-problems': own = [], ...rest } = (schema ?? {}) as typeof schema & { 'x-problems'?: number[] };
      if (!rest.operationId) return { url, schema: { hide: true } };
      const access = route.config?.access === 'public' ? undefined : route.config?.access;
      const problems = [...own, ...(access ? [400, 401, 403, 503] : [])].map((status) => [
        status,
        { description: PROBLEMS[status], content: { 'application/problem+json': { schema: Problem } } },
      ]);
      const scopes = access && scopesFor(String(route.method), access);
      return {
        url,
        schema: {
          ...rest,
          description: scopes ? `${rest.description}\n\nScope: ${scopes.join(' or ')}.` : rest.description,
          security: access ? ['bearer', 'apiKey'].map((scheme) => ({ [scheme]: [] })) : [],
          response: { ...(rest.response as object), ...Object.fromEntries(problems) },
        },
      };
    },
    transformObject(document) {
      const { paths = {}, components, ...rest } = 'openapiObject' in document ? document.openapiObject : {};
      const schemas = {};
      // A body whose fields are all optional, as for a cancel, may be left out.
      for (const [path, item] of Object.entries(paths)) {
        if (path.startsWith('/v1/messages/{id}/') && item?.post?.requestBody)
          Object.assign(item.post.requestBody, { required: false });
      }
      return { ...rest, paths: hoist(paths, schemas), components: { ...components, schemas } } as never;
    },
  });
  await api.register(swaggerUi, {
    routePrefix: '/docs',
    // Relative addresses, since a proxy may serve the service under a path of its own.
    indexPrefix: '.',
    transformSpecification: (document) => ({ ...document, servers: [{ url: '..' }] }),
    staticCSP:
      "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'self'; object-src 'none'; frame-ancestors 'none'",
    theme: { title: 'ERP Outbox API' },
  });
  api.get('/openapi.json', { config: PUBLIC }, async () => api.swagger());
}
