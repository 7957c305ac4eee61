import { createServer, request } from 'node:http';
import { chromium } from 'playwright-core';
import { expect, test } from 'vitest';
import { owned, setUp } from '../support/harness.js';
import { listen } from '../support/net.js';
import { findProgram } from '../support/programs.js';

const executablePath = findProgram('chromium');

test.skipIf(!executablePath).each(['/outbox/docs', '/outbox/docs/'])(
  '%s works behind a proxy, and calls the API under the same path',
  async (page) => {
    const { api } = await setUp('sqlite');
    const paths = [];
    const proxy = createServer(({ url, headers }, response) => {
      paths.push(url);
      if (!url.startsWith('/outbox/')) return response.writeHead(404).end();
      request(api.url + url.slice('/outbox'.length), { headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ).end();
    });
    const { port } = await owned(listen(proxy));
    const tab = await (await owned(chromium.launch({ executablePath }))).newPage();
    await tab.goto(`http://127.0.0.1:${port}${page}`);
    await tab.getByText('Is the process alive?').click();
    await tab.getByRole('button', { name: 'Try it out' }).click();
    await tab.getByRole('button', { name: 'Execute' }).click();
    await expect.poll(() => paths).toContain('/outbox/health/live');
    expect(paths.filter((path) => !path.startsWith('/outbox/'))).toEqual([]);
  },
);
