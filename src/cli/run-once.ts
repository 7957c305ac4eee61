import { openApp } from '../app.js';
import { loadConfig } from '../config/config.js';
import { reasonOf, SetupError } from '../errors.js';
import { createLog } from '../log.js';
import { listAccounts } from '../services/delivery/accounts.js';
import { print, printJson, table } from './output.js';

export async function runOnce({ json }: { json?: boolean }): Promise<number> {
  // Nothing here outlives the pass, so there is no use for a job queue.
  const app = await openApp({ ...loadConfig(process.env), redisUrl: undefined }, 'worker', createLog('stderr'));
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => void app.drain());
  try {
    if (app.presence.lock || !app.work) throw new SetupError(`Sending is locked. ${app.presence.lock}`);
    const summary = await app.work.once(Date.now());
    const pausedAccounts = (await listAccounts(app.core))
      .filter(({ paused, manual }) => paused && !manual)
      .map(({ code }) => code);
    await app.beat(Date.now()).catch((error) => app.core.log.warn(reasonOf(error)));
    if (json) printJson({ ...summary, pausedAccounts });
    else {
      print(
        table([
          ['Rows picked up', summary.pickedUp],
          ['Leases returned', summary.leasesReturned],
          ['Messages sent', summary.sent],
          ['Sends failed', summary.sendsFailed],
          ['Tasks OK', summary.tasksOk],
          ['Tasks failed', summary.tasksFailed],
          ['Rules that failed to run', summary.rulesFailed],
          ['Accounts paused', pausedAccounts.join(', ') || 'none'],
        ]),
      );
    }
    return summary.sendsFailed || summary.tasksFailed || summary.rulesFailed || pausedAccounts.length ? 1 : 0;
  } finally {
    await app.close();
  }
}
