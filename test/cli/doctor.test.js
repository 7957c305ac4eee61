import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { countRows } from '../support/erp.js';
import { owned, prepare } from '../support/harness.js';
import { freePort, startHttp } from '../support/net.js';
import { runOutbox } from '../support/process.js';

async function failuresOf(env) {
  const { checks } = JSON.parse((await runOutbox(['doctor', '--json'], env)).stdout);
  return checks.flatMap(({ status, check, detail }) => (status === 'fail' ? `${check}: ${detail}` : []));
}

describe.each(ENGINES)('doctor on %s', (engine) => {
  test('fails a task that does not parse, and runs none', async () => {
    const tasks = {
      typo: { sql: 'select 1 frm where' },
      missing: { procedure: 'dbo.nothing' },
      good: { sql: 'select ID_SEND from _send where REFNO > @low and REFNO < @high -- the range' },
      writes: { sql: `insert into _send (EMAIL) values ('a@example.test')` },
    };
    const { env, database } = await prepare(engine, { config: { tasks } });
    expect((await failuresOf(env)).map((failure) => failure.split(':')[0])).toEqual(['task typo', 'task missing']);
    expect(await countRows(database, '_send')).toBe(0);
  });
});

test('doctor fails an alert URL where nothing listens, without posting an alert or a heartbeat', async () => {
  const deadMan = await owned(startHttp());
  const alerts = { webhook: `http://127.0.0.1:${await freePort()}/secret`, heartbeat: `${deadMan.url}/ping/secret` };
  const failures = await failuresOf((await prepare('sqlite', { config: { alerts } })).env);
  expect(failures).toEqual([expect.stringMatching(/^alerts: Nothing answers at alerts.webhook/)]);
  expect(String(failures)).not.toContain('secret');
  expect(deadMan.requests).toMatchObject([{ method: 'HEAD', url: '/' }]);
});

test.each([
  ['ed25519', {}, /must be an RSA key/],
  ['ec', { namedCurve: 'P-256' }, /must be an RSA key/],
  ['rsa', { modulusLength: 512 }, /1024 bits/],
])('a DKIM key of type %s %j is refused', async (type, options, reason) => {
  const privateKey = generateKeyPairSync(type, options).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const { env } = await prepare('sqlite', {
    account: { dkim: { domainName: 'example.test', keySelector: 'a', privateKey } },
  });
  expect(await failuresOf(env)).toEqual([expect.stringMatching(reason)]);
});
