import { copyFileSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { countRows } from '../support/erp-rows.js';
import { prepare } from '../support/harness.js';
import { KEY, runOutbox } from '../support/process.js';

test('a backup made while the service runs has every row, and holds its waiting mail even when restored in place', async () => {
  const { database, smtp, env, spawn } = await prepare('sqlite');
  const { folder } = database;
  const first = await spawn('api');
  await first.api.enqueueMany(200);
  const file = join(folder, 'copy.db');
  expect(await runOutbox(['backup', file], env)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('200 messages'),
  });
  expect(statSync(file).mode & 0o77).toBe(0);
  expect((await runOutbox(['backup', file], env)).code).toBe(0);
  for (const wrong of [env.OUTBOX_CONFIG, join(folder, 'outbox.db'), join(folder, 'none', 'a.db')])
    expect((await runOutbox(['backup', wrong], env)).code).toBe(2);
  await first.stop();

  for (const name of readdirSync(folder)) if (name.startsWith('outbox.db-')) rmSync(join(folder, name));
  copyFileSync(file, join(folder, 'outbox.db'));
  const { api } = await spawn('all');
  expect((await api.health()).checks.sender.problems.join()).toMatch(/is a backup/);
  expect((await database.migrate('--moved')).code).toBe(2);
  expect((await database.migrate('--take-over')).stdout).toContain('200 rows held');
  await api.reaches(await api.enqueue(), 'Y');
  expect([smtp.messages.length, await countRows(database, `outbox_mailqueue where state = 'H'`)]).toEqual([1, 200]);
});

test('`list` and `cancel` take the filters and show times in timezone, and `--config` names the file', async () => {
  const { env, another } = await prepare('sqlite', { config: { timezone: 'Asia/Taipei' } });
  const { api } = await another();
  await api.enqueueMany(3, { refnoGroup: 9, sendAt: '2099-01-01' });
  const client = (...words) => runOutbox(words, { OUTBOX_URL: api.url, OUTBOX_API_KEY: KEY });
  expect((await client('cancel')).code).toBe(2);
  expect((await client('cancel', '1')).stdout).toBe('Cancelled message 1.\n');
  expect((await client('cancel', '--refno-group', '9', '--dry-run')).stdout).toBe('Would cancel 2 messages.\n');
  expect((await client('list', '--state', 'N,F')).stdout).toMatch(
    /^Id .*\n3 .*\+08:00 +queued .*n2@example.test.*\n2 .*\n$/,
  );
  expect((await client('status', '1')).stdout).toMatch(/Created +[\d :-]+\+08:00/);

  const { OUTBOX_CONFIG, ...rest } = env;
  expect((await runOutbox(['doctor', '--config', OUTBOX_CONFIG], rest)).stdout).toMatch(/account SYS +connects/);
});
