import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { ApiKey } from '../../config/schema.js';
import type { SmtpServerSettings } from '../../config/smtp-server.js';
import { reasonOf, SetupError } from '../../errors.js';
import type { Needs } from '../../services/core.js';
import { Intake } from '../../services/intake/enqueue.js';
import { verdictOn } from './server.js';
import type { FromThread, ThreadData, ToThread } from './thread.js';

export interface SmtpListener {
  port: number;
  /** A message that is under way gets its answer first. */
  close(): Promise<void>;
}

/**
 * Takes mail by SMTP. The dialogue and the reading of MIME cost about half as much as storing and sending, so they get a
 * thread of their own. If that thread fails later, so does the process: it must not run on with nobody listening.
 */
export async function listenForSmtp(
  core: Needs<'config' | 'store' | 'wake' | 'log'>,
  settings: SmtpServerSettings,
  keys: ApiKey[],
): Promise<SmtpListener> {
  const intake = new Intake(core);
  const workerData: ThreadData = { settings, keys };
  const thread = new Worker(new URL('./thread.js', import.meta.url), { workerData, execArgv: [] });
  const tell = (message: ToThread): void => thread.postMessage(message);
  const listening = Promise.withResolvers<number>();
  thread.once('error', listening.reject);
  thread.on('message', async (message: FromThread) => {
    if ('port' in message) {
      thread.off('error', listening.reject);
      listening.resolve(message.port);
    } else if ('log' in message) {
      const [level, facts, text] = message.log;
      core.log[level](facts, text);
    } else {
      const verdict = await intake.submit(message.submitted, Date.now()).then((id) => ({ id }), verdictOn);
      tell({ number: message.number, verdict });
    }
  });
  const port = await listening.promise.catch((error) => {
    throw new SetupError(
      `Cannot listen for SMTP on ${settings.host}:${settings.port} (${reasonOf(error)}). Check smtpServer.host and port.`,
    );
  });
  return {
    port,
    async close() {
      tell('close');
      await once(thread, 'exit');
    },
  };
}
