import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { Config } from './config/config.js';
import { LocalRunner } from './jobs/local-runner.js';
import type { Handler, Runner } from './jobs/runner.js';
import { Timers } from './jobs/timers.js';
import { Work } from './jobs/work.js';
import type { Core } from './services/core.js';
import { registerAccounts } from './services/delivery/accounts.js';
import { readLinkKey } from './services/delivery/unsubscribe-links.js';
import { PickUp } from './services/erp-table/pick-up.js';
import { upgradeData } from './services/erp-table/upgrade.js';
import { registerMailboxes } from './services/feedback/mailboxes.js';
import { findStalls, type Health, readHealth } from './services/health/health.js';
import { Snapshots } from './services/health/snapshot.js';
import { Presence, REPORT_EVERY } from './services/presence.js';
import { TaskRunner } from './services/schedules/task-runner.js';
import { DatabaseWatch } from './services/webhooks/alerts.js';
import { announceStalls } from './services/webhooks/announcements.js';
import { ping } from './services/webhooks/call.js';
import { registerEndpoints } from './services/webhooks/endpoints.js';

import { openStore, requireSchema } from './store/open.js';
import { removeWorker } from './store/workers.js';
import { sha256, shorten } from './text.js';
import { SECOND } from './time.js';

export type Role = 'all' | 'api' | 'worker';

/** The service without its process or its port. */
export interface App {
  core: Core;
  presence: Presence;
  tasks: TaskRunner;
  snapshots: Snapshots;
  /** Absent in the role `api`. */
  work?: Work;
  health(now: number): Promise<Health>;
  /** Fetches the heartbeat URL unless health is `fail`. */
  beat(now: number): Promise<void>;
  /** Starts the timers. Until then, the app acts only when asked. */
  start(): void;
  /** Stops claiming, and finishes and records what is under way. */
  drain(): Promise<void>;
  close(): Promise<void>;
}

export async function openCore(config: Config, log: Logger): Promise<Core> {
  return { config, log, store: await openStore(config), id: randomBytes(6).toString('hex'), wake: () => {} };
}

async function openRunner({ config, store, log }: Core, handler: Handler | undefined): Promise<Runner> {
  const { redisUrl, timezone } = config;
  if (!redisUrl) return new LocalRunner(handler, timezone);
  const { BullmqRunner } = await import('./jobs/bullmq-runner.js');
  const place = store.engine === 'sqlite' ? config.dataDir : await store.place(store.internal);

  const runner = new BullmqRunner(handler, {
    url: redisUrl,
    queue: `outbox-${sha256(place).slice(0, 8)}`,

    timezone,
    // A send job may last for seconds, and must not keep another account's waiting.
    concurrency: config.accounts.size + 10,
    log,
  });
  await runner.ready;
  return runner;
}

export async function openApp(config: Config, role: Role, log: Logger): Promise<App> {
  const core = await openCore(config, log);
  const { store } = core;
  // The timers' reads share requests, which keeps an idle instance quiet.
  const background = store.gathering();
  const presence = new Presence({ ...core, store: { ...store, internal: background } }, role !== 'api');
  try {
    await requireSchema(store);
    await upgradeData(core, (done, total) => log.info({ done, total }, 'Upgrading the database'));
    await registerAccounts(core);
    await registerEndpoints(core);
    await registerMailboxes(core);
    core.linkKey = await readLinkKey(core);
    await presence.report();
  } catch (error) {
    await store.close();
    throw error;
  }
  const tasks = new TaskRunner(core);
  const work = role === 'api' ? undefined : new Work(core, presence, tasks, background);
  const runner = await openRunner(core, work?.handle);
  core.wake = (account, at) => {
    // A job that is draining the account here will find the mail by itself.
    if (at !== undefined || !work?.sender.nudge(account)) runner.add({ kind: 'send', name: account }, at);
  };
  const snapshots = new Snapshots(core);
  const timers = new Timers(log);
  const reports = new Timers(log);
  const signals = new Timers(log);
  presence.troubles = () => ({
    failing: [...timers.failing.values(), ...(work?.sender.failing ?? [])].map(({ name, reason, since }) => ({
      name,
      reason: shorten(reason, 300),
      duration: Math.round(performance.now() - since),
    })),
    isRescuing: runner.redis === 'not running jobs',
  });
  reports.every(REPORT_EVERY, 'presence', () => presence.report(), REPORT_EVERY);
  const health = (now: number): Promise<Health> => readHealth(core, snapshots, runner.redis, now);
  const beat = async (now: number): Promise<void> => {
    const { heartbeat } = config.alerts;
    const failure = heartbeat && (await health(now)).status !== 'fail' && (await ping(heartbeat));
    if (failure) throw new Error(`The heartbeat was not taken: ${failure.reason}`);
  };
  let draining: Promise<unknown> | undefined;
  const drain = async (): Promise<void> => {
    draining ??= Promise.all([timers.stop(), signals.stop(), work?.sender.stop(), tasks.stop()]);
    await draining;
  };

  return {
    core,
    presence,
    tasks,
    snapshots,
    work,
    health,
    beat,
    drain,
    start() {
      const { webhook, heartbeat, heartbeatEvery, stalledAfter } = config.alerts;
      const databaseWatch = new DatabaseWatch(core);
      // A restored copy tells and pings nothing.
      signals.every(SECOND, 'database watch', async () => presence.lock || databaseWatch.note(presence.silence));
      if (heartbeat) signals.every(heartbeatEvery, 'heartbeat', beat);
      if (role !== 'worker' || heartbeat || webhook) {
        signals.every(SECOND, 'figures', async () => {
          const snapshot = await snapshots.keepRecent(stalledAfter / 2);
          if (work && presence.mayAct) await announceStalls(core, findStalls(core, snapshot), snapshot.stallsTold);
        });
      }
      if (work) work.start(timers, runner);
      else {
        // With the workers stopped, rows written directly must still show in health and the monitors.
        const pickUp = new PickUp(core, background);
        timers.every(2 * SECOND, 'pick-up', async (now) => presence.mayAct && !presence.senders && pickUp.recent(now));
      }
    },
    async close() {
      await drain();
      await Promise.all([reports.stop(), runner.close()]);
      // If the database is unavailable, the others notice the silence.
      await store.change((batch) => removeWorker(batch, core.id)).catch(() => {});
      await store.close();
    },
  };
}
