import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { Config } from './config.js';
import { LocalRunner } from './jobs/local-runner.js';
import type { Handler, Runner } from './jobs/runner.js';
import { Timers } from './jobs/timers.js';
import { Work } from './jobs/work.js';
import { call, DatabaseWatch } from './services/alerts.js';
import type { Core } from './services/core.js';
import { type Health, readHealth } from './services/health.js';
import { PickUp } from './services/messages/pick-up.js';
import { Presence, REPORT_EVERY } from './services/presence.js';
import { TaskRunner } from './services/schedules/task-runner.js';
import { Snapshots } from './services/snapshot.js';
import { readPlace } from './store/meta.js';
import { openStore, requireSchema } from './store/open.js';
import { removeWorker } from './store/workers.js';
import { sha256 } from './text.js';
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

async function openRunner({ config, store, id, log }: Core, handler: Handler | undefined): Promise<Runner> {
  const { redisUrl, timezone } = config;
  if (!redisUrl) return new LocalRunner(handler, timezone);
  const { BullmqRunner } = await import('./jobs/bullmq-runner.js');
  const place = store.engine === 'sqlite' ? config.dataDir : await readPlace(store.own);
  // A process that sends has woken itself already, and its jobs only invite the other workers.
  const pace = handler ? 400 : 2;
  const runner = new BullmqRunner(handler, {
    url: redisUrl,
    queue: `outbox-${sha256(place).slice(0, 8)}`,
    processId: id,
    timezone,
    pace,
    log,
  });
  await runner.ready;
  return runner;
}

export async function openApp(config: Config, role: Role, log: Logger): Promise<App> {
  const core = await openCore(config, log);
  const { store } = core;
  const presence = new Presence(core, role !== 'api');
  try {
    await requireSchema(store);
    await presence.report(Date.now());
  } catch (error) {
    await store.close();
    throw error;
  }
  const tasks = new TaskRunner(core);
  const work = role === 'api' ? undefined : new Work(core, presence, tasks);
  const runner = await openRunner(core, work?.handle);
  core.wake = (account, at) => {
    if (at === undefined) work?.sender.wake(account);
    runner.add({ kind: 'send', name: account }, at);
  };
  const snapshots = new Snapshots(core);
  const timers = new Timers(log);
  const reports = new Timers(log);
  reports.every(REPORT_EVERY, 'presence', (now) => presence.report(now), REPORT_EVERY);
  const health = (now: number): Promise<Health> => readHealth(core, snapshots, runner.redis, now);
  const beat = async (now: number): Promise<void> => {
    const { heartbeat } = config.alerts;
    const failure = heartbeat && (await health(now)).status !== 'fail' && (await call(heartbeat));
    if (failure) throw new Error(`The heartbeat was not taken: ${failure}`);
  };
  let draining: Promise<unknown> | undefined;
  const drain = async (): Promise<void> => {
    draining ??= Promise.all([timers.stop(), work?.sender.stop(), tasks.stop()]);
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
      const databaseWatch = new DatabaseWatch(core);
      if (role !== 'worker' || config.alerts.heartbeat)
        timers.every(SECOND, 'figures', (now) => snapshots.keepRecent(now));
      if (config.alerts.heartbeat) timers.every(config.alerts.heartbeatEvery, 'heartbeat', beat);
      // A restored copy pings nothing.
      timers.every(
        SECOND,
        'database watch',
        async (now) => presence.lock || databaseWatch.note(presence.lastHeardAt, now),
      );
      if (work) work.start(timers, runner);
      else {
        // With the workers stopped, rows written directly must still show in health and the monitors.
        const pickUp = new PickUp(core);
        timers.every(2 * SECOND, 'pick-up', async (now) => presence.mayAct && !presence.senders && pickUp.recent(now));
      }
    },
    async close() {
      await drain();
      await Promise.all([reports.stop(), runner.close()]);
      // If the database is away, the others notice the silence.
      await store.write((tx) => removeWorker(tx, core.id)).catch(() => {});
      await store.close();
    },
  };
}
