import { expect, test } from 'vitest';
import { setUp } from '../support/harness.js';

test('the committed OpenAPI file is what the service serves (`npm run openapi` renews it)', async () => {
  const { api } = await setUp('sqlite', { role: 'api' });
  const document = await api.as(null).read('/openapi.json');
  await expect(`${JSON.stringify(document, null, 2)}\n`).toMatchFileSnapshot('../../openapi/openapi.json');

  expect(document.openapi).toBe('3.1.0');
  const operations = Object.values(document.paths).flatMap(Object.values);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { operationId, summary, description, security, responses } of operations) {
    expect(summary && description, operationId).toBeTruthy();
    if (security.length) expect(responses[401].content, operationId).toHaveProperty(['application/problem+json']);
    for (const response of Object.values(responses))
      expect(response.description, operationId).not.toBe('Default Response');
  }
  expect((await api.as(null).get('/docs')).text).toContain('swagger-ui');
});

test("the file's examples are accepted", async () => {
  const { api } = await setUp('sqlite', { role: 'api' });
  const operations = Object.values((await api.read('/openapi.json')).paths).flatMap(Object.values);
  const bodies = operations.flatMap(({ requestBody }) => requestBody?.content['application/json'] ?? []);
  const example = (name) => bodies.find(({ schema }) => schema.$ref.endsWith(`/${name}`)).example;
  await api.ok(api.post('/v1/messages', example('NewMessage')), 202);
  await api.ok(api.put('/v1/templates/7', example('TemplateSource')));
  expect((await api.ok(api.post('/v1/templates/7/preview', example('PreviewRequest')))).subject).toBe('Invoice 1042');
  await api.ok(api.post('/v1/messages/batch', example('NewBatch')), 202);
  await api.ok(api.post('/v1/messages/requeue', example('BulkRequeue')));
  await api.ok(api.put('/v1/schedules/tidy', example('ScheduleSettings')));
  await api.ok(api.put('/v1/monitors/MAILQ_STUCK', example('RuleChange')));
});
