import { readFile } from 'node:fs/promises';

import { PUBLIC } from './access.js';
import type { Api } from './api.js';

const FOLDER = new URL('../console/', import.meta.url);
const FILES = {
  '/': ['index.html', 'text/html'],
  '/console.js': ['console.js', 'text/javascript'],
  '/console.css': ['console.css', 'text/css'],
} as const;

/** A message's preview inherits this policy, so mail gets its inline styles and can load nothing remote. */
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

export function consoleRoutes(api: Api): void {
  for (const [url, [name, type]] of Object.entries(FILES)) {
    api.get(url, { config: PUBLIC }, async (_, reply) =>
      reply
        .headers({
          'content-type': `${type}; charset=utf-8`,
          'content-security-policy': POLICY,
          'x-content-type-options': 'nosniff',
          'referrer-policy': 'no-referrer',
          'cache-control': 'no-cache',
        })
        .send(await readFile(new URL(name, FOLDER))),
    );
  }
}
