// OUTBOX_TEST_VOLUME sets the number of messages, and OUTBOX_TEST_HISTORY the number of rows sent before a take-over.
import { describe, expect, test } from 'vitest';
import { countRows, erpDatabase, insertRows, NO_SQL_SERVER } from '../support/erp.js';
import { prepare, setUp } from '../support/harness.js';
import { until } from '../support/net.js';

const VOLUME = Number(process.env.OUTBOX_TEST_VOLUME ?? 200);
const HISTORY = Number(process.env.OUTBOX_TEST_HISTORY ?? 3000);
const WAITING = 1000;
const PATIENCE = 120_000 + VOLUME * 200 + HISTORY * 2;

describe.skipIf(NO_SQL_SERVER)('SQL Server at volume', { timeout: PATIENCE }, () => {
  test('four worker processes deliver each message once, from the API and written directly', async () => {
    const { database, smtp, spawn } = await prepare('mssql', {
      account: { connections: 40 },
      config: { pollSeconds: 1 },
    });
    const [{ api }, ...workers] = await Promise.all([
      spawn('all'),
      ...Array.from({ length: 3 }, () => spawn('worker')),
    ]);
    const direct = Math.ceil(VOLUME / 2);
    await insertRows(database, direct);
    await api.enqueueMany(VOLUME - direct, {}, direct);

    await until(() => smtp.messages.length >= VOLUME, PATIENCE);
    await expect
      .poll(() => countRows(database, `_send where ACH = '1' and [REPEAT] = 1`), { timeout: 60_000 })
      .toBe(VOLUME);
    expect(await countRows(database, 'outbox_worker where sends = 1')).toBe(4);
    expect(await Promise.all(workers.map((worker) => worker.stop()))).toEqual([0, 0, 0]);
    expect(smtp.messages).toHaveLength(VOLUME);
    expect(new Set(smtp.recipients()).size).toBe(VOLUME);
    expect(smtp.mostOpen).toBeLessThanOrEqual(40);
  });

  test('a take-over copies no history and sends nothing', async ({ annotate }) => {
    const database = await erpDatabase('mssql');
    for (let done = 0; done < HISTORY; done += 100_000)
      await insertRows(database, Math.min(100_000, HISTORY - done), { ACH: '1' });
    await insertRows(database, WAITING);

    const began = Date.now();
    const { code, stdout, stderr } = await database.migrate('--take-over');
    await annotate(`Taking over ${HISTORY} sent and ${WAITING} waiting rows took ${Date.now() - began} ms`);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toMatch(/Taken over: 1,?000 rows held/);

    const { app, smtp } = await setUp('mssql', { database, start: false });
    expect(await app.work.once(Date.now())).toMatchObject({ pickedUp: 0, sent: 0 });
    expect(smtp.steps).toEqual([]);
    expect(await countRows(database, 'outbox_message')).toBe(WAITING);
    expect(await countRows(database, `outbox_message where state = 'H'`)).toBe(WAITING);
    expect(await countRows(database, `_send where ACH = '0' and [REPEAT] = 0`)).toBe(WAITING);
  });
});
