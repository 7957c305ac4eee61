import { join } from 'node:path';
import Database from 'better-sqlite3';
import { freePort, until } from '../../test/support/net.js';
import { KEY, ROOT, writeConfig } from '../../test/support/process.js';
import { prepareRedis } from '../../test/support/redis.js';
import { loginAs } from '../../test/support/smtp-client.js';
import { owned, tempFolder } from '../support/cleanup.js';
import { CONNECTIONS, httpClient, httpWays, inBatches, json } from '../support/load.js';
import { FROM, TEMPLATE } from '../support/mail.js';
import { progress } from '../support/measure.js';
import { startProgram } from '../support/program.js';
import { smtpWay } from './smtp-client.js';

/** Every setting is the default, but for the account. */
export function productEnv({ port, ca }, folder, connections = CONNECTIONS, more = {}) {
  const SYS = { from: FROM, connections, smtp: { host: '127.0.0.1', port, ca } };
  return {
    OUTBOX_API_KEY: KEY,
    OUTBOX_DATA_DIR: folder,
    OUTBOX_CONFIG: writeConfig(folder, { accounts: { SYS }, ...more }),
  };
}

/** Rows written as an ERP writes them, a transaction for each batch. */
function directRows(folder, messages) {
  const database = owned(new Database(join(folder, 'outbox.db'), { timeout: 60_000 }));
  database.pragma('synchronous = FULL');
  const insert = database.prepare(`insert into _send (EMAIL, SUBJECT, MAIL_CONTENT, REFNO, REFNO_GROUP, PRX, FIRMA)
    values (@to, @subject, @html, @refno, @refnoGroup, @prx, @firma)`);
  const write = database.transaction((rows) => rows.map((row) => insert.run(row)));
  return inBatches(messages).map((rows) => () => write.immediate(rows));
}

export async function startProduct(sink, { onBullmq, nodeFlags, folder = tempFolder(), connections, env, config }) {
  const redis = onBullmq && (await (await owned(prepareRedis())).start());
  const port = await freePort();
  const smtpPort = await freePort();

  const program = await startProgram(process.execPath, [...nodeFlags, join(ROOT, 'dist/main.js'), 'serve'], {
    port,
    env: {
      ...productEnv(sink, folder, connections, { smtpServer: { port: smtpPort }, ...config }),
      ...env,
      OUTBOX_PORT: port,
      ...(redis && { OUTBOX_REDIS_URL: redis.url }),
    },
  });
  const runner = onBullmq ? 'bullmq' : 'in-process';
  // A profile's file is named after the process.
  if (nodeFlags.length) progress(`${runner} is process ${program.pid}`);
  const http = httpClient(port);
  // Without Redis the product carries on in the process, and would be measured under the wrong name.
  await until(async () => JSON.parse(await http.get('/health').catch(() => '{}')).checks?.redis.runner === runner);
  const { id, ...template } = TEMPLATE;
  await http.put(`/v1/templates/${id}`, json(template));
  return {
    sink,
    port,
    program,
    http,
    ways: {
      ...httpWays(http),
      smtp: smtpWay(smtpPort, loginAs('admin', KEY)),
      direct: (messages) => directRows(folder, messages),
    },
  };
}
