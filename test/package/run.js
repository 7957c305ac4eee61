// Installs the package outside the checkout, from a tarball and from git, and uses it. Slow, so not part of `npm test`.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { freePort, until } from '../support/net.js';
import { cleanEnv, KEY, ROOT } from '../support/process.js';
import { startSmtp } from '../support/smtp-server.js';

const scratch = mkdtempSync(join(tmpdir(), 'outbox-package-'));
const npm = (cwd, ...args) =>
  execFileSync('npm', [...args, '--silent'], { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });

const SOURCES = {
  tarball: () => join(scratch, npm(ROOT, 'pack', '--pack-destination', scratch).trim().split('\n').at(-1)),
  git: () => `git+${pathToFileURL(ROOT)}`,
};

async function installAndUse(name) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{ "private": true }');
  npm(cwd, 'install', SOURCES[name]());

  const smtp = await startSmtp();
  const port = await freePort();
  const env = {
    ...cleanEnv(),
    OUTBOX_PORT: port,
    OUTBOX_API_KEY: KEY,
    OUTBOX_SMTP_URL: `smtp://127.0.0.1:${smtp.port}`,
    OUTBOX_FROM: 'erp@example.test',
  };
  const outbox = join(cwd, 'node_modules/.bin/outbox');
  const service = spawn(outbox, ['serve'], { cwd, env, stdio: ['ignore', 'ignore', 'inherit'] });
  const ended = once(service, 'exit');
  try {
    const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
    await until(() => get('/health/ready').catch(() => false));
    for (const path of [
      '/',
      '/console.js',
      '/console.css',
      '/docs',
      '/docs/static/swagger-ui-bundle.js',
      '/openapi.json',
      '/health',
    ]) {
      assert.equal((await get(path)).status, 200, path);
    }
    execFileSync(outbox, ['send', '--to', 'a@example.test', '--subject', 'Packed', '--text', 'It works.'], {
      cwd,
      env,
    });
    await until(() => smtp.messages.length);
    assert.equal((await smtp.parsed()).subject, 'Packed');
  } finally {
    service.kill();
    await smtp.close();
  }
  assert.deepEqual(await ended, [0, null]);
  console.log(`Installed from ${name}, it sends mail and serves the console and the docs.`);
}

try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : ['tarball']) await installAndUse(name);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
