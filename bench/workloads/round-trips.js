// Counts only: the server may be a stand-in, whose timings say nothing of SQL Server's.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDatabase } from '../../test/support/database.js';
import { sleep, until } from '../../test/support/net.js';
import { startAlone } from '../contenders/index.js';
import { owned } from '../support/cleanup.js';
import { makeMessages } from '../support/mail.js';
import { deliver, shareOf } from '../support/measure.js';
import { countingSink } from '../support/sinks.js';

const COUNTER = new URL('../support/count-requests.js', import.meta.url);
const IDLE_SECONDS = 4;

export async function roundTrips(options, note) {
  if (!process.env.OUTBOX_TEST_MSSQL) {
    note('SQL round trips were not counted: OUTBOX_TEST_MSSQL is not set.');
    return [];
  }
  const database = await owned(createDatabase('mssql'));
  const { code, stderr } = await database.migrate();
  if (code) throw new Error(`outbox migrate failed: ${stderr}`);
  const file = join(database.folder, 'requests');
  const product = await startAlone(await countingSink(), options, {
    env: { ...database.env, BENCH_COUNT_FILE: file },
    preload: COUNTER,
  });

  async function requestsSoFar() {
    writeFileSync(file, '');
    product.program.signal('SIGUSR2');
    return until(() => Number(readFileSync(file, 'utf8')));
  }
  async function requestsDuring(work) {
    const before = await requestsSoFar();
    await work();
    return (await requestsSoFar()) - before;
  }
  const allRecorded = async () => !(await database.query(`select ID_SEND from dbo._send where ACH = '0'`)).length;
  async function send(count, manner, label) {
    await deliver(product, makeMessages({ seed: options.seed, label, count }), manner);
    await until(allRecorded);
  }
  const aMessage = async (count, manner) => (await requestsDuring(() => send(count, manner, 'counted'))) / count;
  const oneByOne = async (count) => {
    for (let done = 0; done < count; done++) await send(1, {}, `alone${done}`);
  };

  const many = shareOf(options, 0.05);
  const few = shareOf(options, 0.002);
  await send(few, {}, 'warm');
  const row = (what, value, unit = 'a message') => ({ work: `T-SQL round trips, ${what}`, value, unit });
  return [
    row('idle', (await requestsDuring(() => sleep(IDLE_SECONDS * 1000))) / IDLE_SECONDS, 'a second'),
    row('a message alone, timers included', (await requestsDuring(() => oneByOne(few))) / few),
    row('one a request, timers included', await aMessage(many, {})),
    row('in batches, timers included', await aMessage(many, { way: 'batch' })),
  ];
}
