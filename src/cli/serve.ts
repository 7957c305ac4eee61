import type { AddressInfo } from 'node:net';
import { type App, openApp, type Role } from '../app.js';
import { type Config, loadConfig } from '../config/config.js';
import { generatedKey, keyFile } from '../config/generated-key.js';
import type { ApiKey } from '../config/schema.js';
import { reasonOf, SetupError } from '../errors.js';
import { createLog } from '../log.js';
import type { Api } from '../routes/api.js';
import { SECOND } from '../time.js';

/** The key itself is shown once. Later starts name its file, which keeps it out of collected logs. */
function welcome(url: string, config: Config, { key, isNew }: ReturnType<typeof generatedKey>): string {
  const file = keyFile(config.dataDir);
  return `
ERP Outbox is at ${url} (the console), with its API described at ${url}/docs.
Its generated API key is in ${file}. To send a first message:

  curl ${url}/v1/messages -H "Authorization: Bearer ${isNew ? key : `$(cat '${file}')`}" -H 'Content-Type: application/json' -d '{"to":"you@example.com","subject":"Hello","text":"It works.","refno":1}'

`;
}

/** Returns a function that stops listening. */
async function listen(app: App): Promise<() => Promise<unknown>> {
  const { config, log } = app.core;
  const generated = config.keys.length ? undefined : generatedKey(config.dataDir);
  const { buildServer } = await import('../routes/server.js');
  const keys: ApiKey[] = generated ? [{ name: 'admin', key: generated.key, scopes: ['admin'] }] : config.keys;
  const server = await buildServer(app, keys);
  await server.listen({ host: config.host, port: config.port }).catch((error) => {
    throw new SetupError(
      `Cannot listen on ${config.host}:${config.port} (${reasonOf(error)}). Set OUTBOX_HOST or OUTBOX_PORT.`,
    );
  });
  const host = ['0.0.0.0', '::'].includes(config.host) ? '127.0.0.1' : config.host.replace(/.*:.*/, '[$&]');
  const url = `${config.https ? 'https' : 'http'}://${host}:${(server.server.address() as AddressInfo).port}`;
  log.info({ url }, 'Serving the API');
  const smtp =
    config.smtpServer &&
    (await (await import('../routes/smtp/listener.js')).listenForSmtp(app.core, config.smtpServer, keys));
  if (smtp) log.info({ smtpPort: smtp.port }, 'Listening for SMTP');
  // On stderr, since stdout holds nothing but JSON lines.
  if (generated) process.stderr.write(welcome(url, config, generated));
  return () => Promise.all([closeServer(server), smtp?.close()]);
}

async function closeServer(server: Api): Promise<void> {
  // A kept-alive connection becomes idle when its last answer has gone.
  const idle = setInterval(() => server.server.closeIdleConnections(), 50);
  const stragglers = setTimeout(() => server.server.closeAllConnections(), 10 * SECOND);
  await server.close();
  clearInterval(idle);
  clearTimeout(stragglers);
}

export async function serve({ role }: { role: Role }): Promise<number> {
  // Listening goes on after the first signal: npm passes on a Ctrl+C that the terminal has sent already.
  const stopped = new Promise<string>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  const config = loadConfig(process.env);
  const log = createLog('stdout');
  const app = await openApp(config, role, log);
  try {
    for (const { code, transport } of config.accounts.values()) {
      if (transport.kind === 'capture')
        log.warn(
          { account: code, folder: transport.folder },
          'This account sends nothing: its mail is captured as .eml files',
        );
    }
    if (config.redirectTo) log.warn('redirectTo is set: no message reaches its real recipients');
    const stopListening = role === 'worker' ? undefined : await listen(app);
    app.start();
    log.info({ role, engine: app.core.store.engine, worker: app.core.id }, 'Started');
    log.info({ signal: await stopped }, 'Stopping: finishing the sends under way');
    await Promise.all([app.drain(), stopListening?.()]);
  } finally {
    await app.close();
  }
  log.info('Stopped');
  return 0;
}
