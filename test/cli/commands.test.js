import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { createDatabase, ENGINES } from '../support/database.js';
import { owned, prepare, setUp } from '../support/harness.js';
import { freePort, until } from '../support/net.js';
import { KEY, runOutbox, spawnOutbox } from '../support/process.js';
import { findProgram } from '../support/programs.js';

import { refusingGone } from '../support/smtp-server.js';

test.skipIf(!findProgram('curl'))(
  'with nothing configured, the curl command that it prints yields an .eml file',
  async () => {
    const { env, folder } = await owned(createDatabase('sqlite'));
    const start = () => owned(spawnOutbox({ ...env, OUTBOX_API_KEY: '' }));
    const curl = async (service) =>
      JSON.parse(execFileSync('sh', ['-c', `${await until(() => /curl .*/.exec(service.stderr)?.[0])} -sS`]));
    const first = await start();
    expect(await curl(first)).toEqual({ id: 1, state: 'N' });
    expect(first.stdout).toContain('captured as .eml files');
    expect(await runOutbox(['status', '1', '--wait'], { ...env, OUTBOX_URL: first.url })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('.eml file'),
    });
    expect(readdirSync(join(folder, 'mail'))).toEqual([expect.stringMatching(/^1\..*\.eml$/)]);
    expect(await first.stop()).toBe(0);

    const [, key] = /Bearer (\w+)/.exec(first.stderr);
    const second = await start();
    expect((await curl(second)).id).toBe(2);
    expect(second.stderr + second.stdout + first.stdout).not.toContain(key);
  },
);

test('it serves HTTPS by itself', async () => {
  const certificate = await makeCertificate();
  const { url } = await (await prepare('sqlite', { config: { https: certificate } })).spawn();
  expect(url).toMatch(/^https:/);
  const response = await new Promise((resolve, reject) =>
    get(`${url}/health/live`, { ca: certificate.cert, agent: false }, resolve).on('error', reject),
  );
  expect(response.resume().statusCode).toBe(200);
});

test('a wrong setting or argument is exit 2, with its cause and no stack', async () => {
  expect(await runOutbox(['serve'], { OUTBOX_PORT: 'x' })).toMatchObject({
    code: 2,
    stderr: 'Wrong configuration: OUTBOX_PORT: "x" is not a port number\n',
  });
  expect(await runOutbox(['serve', '--role', 'boss'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('all, api, worker'),
  });
  const unreachable = { OUTBOX_URL: `http://127.0.0.1:${await freePort()}`, OUTBOX_API_KEY: KEY };
  expect(await runOutbox(['monitors'], unreachable)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot reach'),
  });
  expect(await runOutbox(['status', '--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('Exit 0') });
});

test('send, status, monitors and requeue take a message from refused to sent', async () => {
  const { api, smtp, database } = await setUp('sqlite', { smtp: { script: refusingGone } });
  const outbox = (line, input) => runOutbox(line.split(' '), { OUTBOX_URL: api.url, OUTBOX_API_KEY: KEY }, input);
  const file = join(database.folder, 'żółć.pdf');
  writeFileSync(file, 'PDF');

  const sent = await outbox(
    `send --to gone@example.test --subject 對帳單\u001b[2J --text-file - --attach ${file} --refno 9007199254740993 --json`,
    'Łódź',
  );
  expect([sent.code, JSON.parse(sent.stdout)]).toEqual([0, { id: 1, state: 'N' }]);
  expect(await outbox('send --to brak --text x')).toMatchObject({ code: 1, stderr: expect.stringContaining('"brak"') });
  const dead = await outbox('status 1 --wait');
  expect(dead).toMatchObject({ code: 1, stdout: expect.stringMatching(/D \(dead\).*對帳單.*550 5\.1\.1/s) });
  expect(dead.stdout).not.toContain('\u001b');
  expect(await outbox('monitors MAILQ_STUCK')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/1 +dead +gone@example\.test/),
  });
  expect(await outbox('requeue --state D --dry-run')).toMatchObject({ code: 0, stdout: 'Would requeue 1 message.\n' });
  expect((await outbox('requeue 1 --to right@example.test')).code).toBe(0);
  expect(await outbox('status --refno 9007199254740993 --wait')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1/1  1 sent'),
  });
  expect((await outbox('monitors --json')).code).toBe(0);
  expect(await smtp.parsed()).toMatchObject({ text: 'Łódź', attachments: [{ filename: 'żółć.pdf' }] });
});

describe.each(ENGINES)('on %s', (engine) => {
  test('run-once sends what is due, and its exit code tells of a failure', async () => {
    const { env, smtp, database } = await prepare(engine, { smtp: { script: refusingGone }, config: { retry: {} } });
    const insert = (to) =>
      database.query(`insert into _send (EMAIL, SUBJECT, MAIL_CONTENT) values ('${to}', 's', 'c')`);
    for (let count = 0; count < 5; count++) await insert('a@example.test');
    const well = await runOutbox(['run-once', '--json'], env);
    expect([well.code, JSON.parse(well.stdout)]).toMatchObject([0, { pickedUp: 5, sent: 5, sendsFailed: 0 }]);
    await insert('gone@example.test');
    expect(await runOutbox(['run-once'], env)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Sends failed +1/),
    });
    await database.query("delete from outbox_meta where name = 'owner'");
    expect(await runOutbox(['run-once'], env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--take-over'),
    });
    expect(smtp.messages).toHaveLength(5);
  });

  test('doctor logs in, sends nothing, and names the fix for each failure', async () => {
    const { env, smtp } = await prepare(engine, { account: { smtp: { user: 'erp', password: 'hunter2' } } });
    expect(await runOutbox(['doctor'], env)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/WARN +alerts +Nobody would be told.*OK +account SYS/s),
    });
    smtp.script = (step) => (step === 'auth' ? '535 5.7.8 No' : undefined);
    const ill = await runOutbox(['doctor', '--json'], {
      ...env,
      OUTBOX_REDIS_URL: `redis://127.0.0.1:${await freePort()}`,
    });
    expect([ill.code, JSON.parse(ill.stdout).checks.filter(({ status }) => status === 'fail')]).toMatchObject([
      1,
      [
        { check: 'redis', detail: expect.stringContaining('Start Redis') },
        { check: 'account SYS', detail: expect.stringContaining('Check user and password') },
      ],
    ]);
    expect([smtp.count('auth'), smtp.count('mail')]).toEqual([2, 0]);
  });
});
