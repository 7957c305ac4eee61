import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { openApp } from '../../src/app.js';
import { loadConfig } from '../../src/config/config.js';
import { buildServer } from '../../src/routes/server.js';
import { listenForSmtp } from '../../src/routes/smtp/listener.js';
import { migrationScripts, openStore } from '../../src/store/open.js';
import { clientOf } from './client.js';
import { createDatabase } from './database.js';
import { KEY, spawnOutbox, writeConfig } from './process.js';
import { startSmtp } from './smtp-server.js';

export const FAST_RETRY = { baseSeconds: 0.05, capSeconds: 0.2 };

/** Closes a thing when the test ends, last opened first. */
export async function owned(opening) {
  const thing = await opening;
  onTestFinished(() => thing.close());
  return thing;
}

export const smtpAccount = (smtp, more = {}) => ({
  from: 'ERP <erp@example.test>',
  ...more,
  smtp: { host: '127.0.0.1', port: smtp.port, ...more.smtp },
});

export async function migratedDatabase(engine) {
  const database = await owned(createDatabase(engine));
  const store = await openStore({ database: database.env.OUTBOX_DATABASE, dataDir: database.folder });
  await store.migrate(migrationScripts(engine)).finally(() => store.close());
  return database;
}

/** Starts the service inside the test's process, on a real port. With `start: false` its timers stay off. */
export async function startInProcess(env, { role = 'all', start = true } = {}) {
  const config = loadConfig({ OUTBOX_API_KEY: KEY, ...env });
  const logs = [];
  const app = await openApp(config, role, pino({}, { write: (line) => logs.push(line) }));
  const server = await buildServer(app, config.keys);
  const api = clientOf(await server.listen({ host: '127.0.0.1', port: 0 }));
  const listener = config.smtpServer && (await listenForSmtp(app.core, config.smtpServer, config.keys));
  if (start) app.start();
  let closing;
  const close = () => {
    closing ??= Promise.all([server.close(), listener?.close()]).then(() => app.close());
    return closing;
  };
  return owned({ app, core: app.core, api, smtpPort: listener?.port, logs, close });
}

/**
 * A database, a mail server and the settings that join them. `account` adds to the account SYS, `config` to the
 * configuration file, and `smtp` is the mail server's options.
 */
export async function prepare(engine, { account, config, smtp: smtpOptions, env: more, database: given } = {}) {
  const database = given ?? (await migratedDatabase(engine));
  const smtp = await owned(startSmtp(smtpOptions));
  const envWith = (changes) => {
    const file = { retry: FAST_RETRY, pollSeconds: 0.1, ...config, ...changes };
    const accounts = { SYS: smtpAccount(smtp, account), ...file.accounts };
    return { ...database.env, ...more, OUTBOX_CONFIG: writeConfig(database.folder, { ...file, accounts }) };
  };
  const env = envWith();
  async function spawn(role, changes) {
    const process = await owned(spawnOutbox({ ...env, ...changes }, role));
    return Object.assign(process, { api: clientOf(process.url) });
  }
  return { database, smtp, env, envWith, spawn, another: (options) => startInProcess(env, options) };
}

/** As `prepare`, with one instance running in this process. */
export async function setUp(engine, { role, start, ...options } = {}) {
  const world = await prepare(engine, options);
  const service = await world.another({ role, start });
  // A send that the script is holding would keep the service from stopping.
  onTestFinished(() => {
    world.smtp.script = () => {};
    world.smtp.dropAll();
  });
  return { ...world, ...service };
}

/** A promise that the test settles, to hold a step of the mail server. */
export function latch() {
  let open;
  const promise = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(promise, { open });
}
