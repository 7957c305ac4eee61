// Counts only: the server may be a stand-in, whose timings say nothing of SQL Server's.
import { createDatabase } from '../../test/support/database.js';
import { insertRows } from '../../test/support/erp-rows.js';
import { sleep, until } from '../../test/support/net.js';
import { writeConfig } from '../../test/support/process.js';
import { startTdsRelay } from '../../test/support/tds-relay.js';
import { startAlone } from '../contenders/index.js';
import { owned } from '../support/cleanup.js';
import { CONNECTIONS } from '../support/load.js';
import { makeMessages } from '../support/mail.js';
import { deliver, shareOf } from '../support/measure.js';
import { countingSink } from '../support/sinks.js';

const IDLE_SECONDS = 30;
const ACCOUNTS = 10;
const DEAD_LETTERS = 3000;
const BATCH_SIZES = 60;

export async function roundTrips(options, note) {
  if (!process.env.OUTBOX_TEST_MSSQL) {
    note('SQL requests were not counted: OUTBOX_TEST_MSSQL is not set.');
    return [];
  }
  const database = await owned(createDatabase('mssql'));
  const { code, stderr } = await database.migrate();
  if (code) throw new Error(`outbox migrate failed: ${stderr}`);
  const { requests, connectionString } = await owned(startTdsRelay(database.env.OUTBOX_DATABASE));
  const sink = await countingSink();
  const account = { from: 'erp@example.test', smtp: { host: '127.0.0.1', port: sink.port }, connections: CONNECTIONS };
  const accounts = Object.fromEntries(Array.from({ length: ACCOUNTS }, (_, n) => [`A${n}`, account]));
  const env = {
    ...database.env,
    OUTBOX_DATABASE: connectionString,
    OUTBOX_CONFIG: writeConfig(database.folder, { accounts }),
  };
  const product = await startAlone(sink, options, { env });

  const count = async (rows) => (await database.query(`select count(*) as total from ${rows}`))[0].total;
  async function send(messages, manner, label) {
    await deliver(product, makeMessages({ seed: options.seed, label, count: messages }), manner);
    await until(async () => !(await count(`outbox_message where state in ('N', 'R', 'F')`)));
  }
  async function measure(work) {
    const [before, startedAt] = [requests.length, performance.now()];
    await work();
    return { total: requests.length - before, seconds: (performance.now() - startedAt) / 1000 };
  }

  const many = shareOf(options, 0.1);
  const few = shareOf(options, 0.002);
  await insertRows(database, DEAD_LETTERS, { KONTO_MAIL: 'NONE' });
  await until(async () => (await count(`outbox_message where state = 'D'`)) === DEAD_LETTERS, 600_000);
  await send(few, {}, 'warm');
  await sleep(3000);
  const idle = await measure(() => sleep(IDLE_SECONDS * 1000));
  const idleRate = idle.total / idle.seconds;
  const further = async (messages, work) => {
    const { total, seconds } = await measure(work);
    return (total - idleRate * seconds) / messages;
  };
  const alone = await further(few, async () => {
    for (let done = 0; done < few; done++) await send(1, {}, `alone${done}`).then(() => sleep(100));
  });
  const loaded = await further(many, () => send(many, {}, 'single'));
  const batched = await further(many, () => send(many, { way: 'batch' }, 'batch'));
  for (let size = 1; size <= BATCH_SIZES; size++) await send(size, { way: 'batch' }, `size${size}`);

  const row = (work, value, unit, atMost) => ({ work: `T-SQL ${work}`, value, unit, goal: atMost && { atMost } });
  return [
    row(`requests when idle, with ${ACCOUNTS} accounts and ${DEAD_LETTERS} dead letters`, idleRate, 'a second', 3),
    row('requests beyond those, a message alone', alone, 'a message', 8),
    row('requests beyond those, one a request', loaded, 'a message', 0.8),
    row('requests beyond those, in batches', batched, 'a message'),
    row(`statement texts, after all that and batches of 1 to ${BATCH_SIZES}`, new Set(requests).size, 'texts', 199),
  ];
}
