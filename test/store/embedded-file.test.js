import { closeSync, cpSync, mkdtempSync, openSync, renameSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MESSAGE } from '../support/client.js';
import { prepare, startInProcess } from '../support/harness.js';
import { runOutbox } from '../support/process.js';

/** A stopped service with one message waiting. */
async function withWaitingMail() {
  const world = await prepare('sqlite');
  const front = await world.another({ role: 'api' });
  await front.api.enqueue();
  await front.close();
  const elsewhere = join(mkdtempSync(join(tmpdir(), 'outbox-test-')), 'data');
  onTestFinished(() => rmSync(join(elsewhere, '..'), { recursive: true }));
  return { ...world, elsewhere, file: join(world.database.folder, 'outbox.db') };
}

test('a copied folder sends nothing until it is taken over, which holds its mail', async () => {
  const { database, env, smtp, elsewhere } = await withWaitingMail();
  cpSync(database.folder, elsewhere, { recursive: true, preserveTimestamps: true });
  const copy = { ...env, OUTBOX_DATA_DIR: elsewhere };
  expect(await runOutbox(['run-once'], copy)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('restored copy'),
  });
  expect((await runOutbox(['migrate', '--take-over'], copy)).stdout).toContain('1 row held');
  expect([(await runOutbox(['run-once'], copy)).code, smtp.messages]).toEqual([0, []]);
});

test('the same file under another path, as in a new container, goes on sending', async () => {
  const { database, env, smtp, elsewhere } = await withWaitingMail();
  renameSync(database.folder, elsewhere);
  const OUTBOX_CONFIG = env.OUTBOX_CONFIG.replace(database.folder, elsewhere);
  expect((await runOutbox(['run-once'], { OUTBOX_CONFIG, OUTBOX_DATA_DIR: elsewhere })).code).toBe(0);
  expect(smtp.messages).toHaveLength(1);
});

function overwrite(file) {
  const handle = openSync(file, 'r+');
  writeSync(handle, Buffer.alloc(100_000, 'x'), 0, 100_000, 8192);
  closeSync(handle);
}

test.each([
  ['deleted', rmSync],
  ['damaged', overwrite],
])('a file that was %s under the service gives no 202, and fails health and doctor', async (cause, harm) => {
  const { env, file, spawn } = await withWaitingMail();
  const { api } = await spawn('api');
  await api.enqueue();
  harm(file);
  expect((await api.post('/v1/messages', MESSAGE)).status).toBe(503);
  await expect
    .poll(async () => (await api.health()).checks.database, { timeout: 10_000 })
    .toMatchObject({ status: 'fail' });
  expect(await runOutbox(['doctor'], env)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(new RegExp(`FAIL +database .*(${cause}|malformed)`)),
  });
});

test('a database that has used a real account does not start without one, and captured mail can be requeued', async () => {
  const { database, env, envWith, smtp } = await withWaitingMail();
  await expect(startInProcess(database.env)).rejects.toThrow(/No mail account is configured/);
  expect((await runOutbox(['doctor'], database.env)).stdout).toMatch(/FAIL +accounts/);

  await runOutbox(['run-once'], envWith({ accounts: { SYS: { from: 'a@example.test', capture: true } } }));
  const redirecting = await startInProcess(envWith({ redirectTo: 'tester@example.test' }));
  await redirecting.api.reaches(await redirecting.api.enqueue({ to: 'b@example.test' }), 'Y');
  await redirecting.close();
  const { api } = await startInProcess(env);
  await api.reaches(await api.enqueue({ to: 'real@example.test' }), 'Y');
  expect(await api.ok(api.post('/v1/messages/requeue', { filter: { state: 'Y' } }))).toEqual({ count: 2 });
  for (const id of [1, 2]) expect((await api.reaches(id, 'Y')).diagnosis.code).toBe('sent');
  expect(smtp.recipients().sort()).toEqual(['a', 'b', 'real', 'tester'].map((name) => `${name}@example.test`));
});
