import { describe, expect, test } from 'vitest';
import { readConnectionString } from '../../src/store/mssql/connection-string.js';
import { MESSAGE } from '../support/client.js';
import { countRows, marksOf, NO_SQL_SERVER } from '../support/erp.js';
import { latch, migratedDatabase, owned, setUp } from '../support/harness.js';
import { sleep, startRelay, until } from '../support/net.js';

/** The service, reaching its database through a relay that can refuse or hang. */
async function behindRelay(options) {
  const database = await migratedDatabase('mssql');
  const { server, port } = readConnectionString(database.env.OUTBOX_DATABASE);
  const relay = await owned(startRelay(server, port));
  const OUTBOX_DATABASE = `${database.env.OUTBOX_DATABASE};Server=127.0.0.1,${relay.port};Command Timeout=5`;
  return { relay, ...(await setUp('mssql', { database, env: { OUTBOX_DATABASE }, ...options })) };
}

describe.skipIf(NO_SQL_SERVER)('when the database goes away', { timeout: 120_000 }, () => {
  test.each(['refuse', 'hang'])(
    '(%s) under traffic, callers get 503, and every 202 is delivered once',
    async (mode) => {
      const { api, database, relay, smtp } = await behindRelay();
      const accepted = [];
      const refusals = [];
      let running = true;
      async function caller(name) {
        for (let n = 0; running && n < 200; n++) {
          const to = `${name}${n}@example.test`;
          for (let tries = 0; tries < 500; tries++) {
            const response = await api.post('/v1/messages', { ...MESSAGE, to, idempotencyKey: to });
            if (response.status < 300) accepted.push(to);
            else refusals.push([response.status, Boolean(response.headers['retry-after'])]);
            await sleep(100);
            if (response.status < 300) break;
          }
        }
      }
      const callers = Promise.all(['a', 'b', 'c'].map(caller));
      await until(() => accepted.length >= 6);

      relay.set(mode);
      await until(() => refusals.length >= 3, 60_000);
      const acceptedBefore = accepted.length;
      await expect.poll(async () => (await api.health()).checks.database.status, { timeout: 30_000 }).toBe('fail');
      expect((await api.get('/health/live')).status).toBe(200);
      expect(accepted).toHaveLength(acceptedBefore);

      relay.set('pass');
      await until(() => accepted.length >= acceptedBefore + 6, 60_000);
      running = false;
      await callers;
      expect(refusals).toEqual(refusals.map(() => [503, true]));
      await expect.poll(() => countRows(database, `_send where ACH = '1'`), { timeout: 45_000 }).toBe(accepted.length);
      expect(smtp.recipients().sort()).toEqual(accepted.sort());
      await expect.poll(async () => (await api.health()).status).toBe('pass');
    },
  );

  test('the result of a send under way is kept, and recorded when it is back', async () => {
    const held = latch();
    const { api, database, relay, smtp } = await behindRelay({
      smtp: { script: (step) => (step === 'message' ? held : undefined) },
    });
    const id = await api.enqueue();
    await until(() => smtp.count('message'));
    relay.set('refuse');
    held.open();
    await until(() => smtp.messages.length);
    await expect.poll(async () => (await api.health()).status).toBe('fail');
    expect(await marksOf(database, id)).toEqual({ ach: '0', attempts: 0 });

    relay.set('pass');
    await expect.poll(() => marksOf(database, id)).toEqual({ ach: '1', attempts: 1 });
    expect(await api.message(id)).toMatchObject({ possibleDuplicate: false, history: [{ event: 'sent' }] });
    expect(smtp.messages).toHaveLength(1);
  });
});
