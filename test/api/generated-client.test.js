import { join } from 'node:path';
import { generate } from 'openapi-typescript-codegen';
import { expect, test } from 'vitest';
import { setUp } from '../support/harness.js';
import { KEY, ROOT } from '../support/process.js';

test('a client generated from the OpenAPI file sends and polls', async () => {
  const { api, smtp, database } = await setUp('sqlite');
  const output = join(database.folder, 'client');
  await generate({ input: join(ROOT, 'openapi/openapi.json'), output, useOptions: true, useUnionTypes: true });
  const { OpenAPI, MessagesService, OperateService } = await import(join(output, 'index.ts'));
  Object.assign(OpenAPI, { BASE: api.url, TOKEN: KEY });

  const refno = '9007199254740993';
  const requestBody = { to: ['a@example.test'], subject: 'Generated', text: 'x', refno };
  const { id } = await MessagesService.enqueueMessage({ requestBody, idempotencyKey: 'k' });
  await expect.poll(async () => (await MessagesService.getStatus({ refno, wait: 5 })).allSent).toBe(true);
  expect(await MessagesService.getMessage({ id })).toMatchObject({ state: 'Y', refno });
  await expect(OperateService.cancelMessage({ id })).rejects.toMatchObject({ status: 409 });
  expect((await smtp.parsed()).subject).toBe('Generated');
});
