import { type JobsOptions, Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { reasonOf } from '../errors.js';
import type { RedisState } from '../services/health.js';
import { SECOND, within } from '../time.js';
import { LocalRunner } from './local-runner.js';
import { type Handler, type Job, keyOf, type Recurring, type Runner } from './runner.js';

const PATIENCE = SECOND;
const CHECK_EVERY = SECOND;
/** Delayed jobs that fall within this time of each other are one job. */
const TIME_GRAIN = 100;
const KEEP = { removeOnComplete: 100, removeOnFail: 100 };

export interface BullmqSettings {
  url: string;
  /** Names the database, so that systems which share a Redis do not take each other's jobs. */
  queue: string;
  processId: string;
  timezone: string;
  /** Equal jobs asked for within this time are added as one, at its end. */
  pace: number;
  log: Logger;
}

/** Runs jobs on BullMQ, and in this process for as long as Redis is away. */
export class BullmqRunner implements Runner {
  redis: RedisState = 'away';
  /** Resolves once it is known whether Redis is there. */
  readonly ready: Promise<void>;
  private readonly local: LocalRunner;
  private readonly client: Redis;
  private readonly queue: Queue<Job>;
  private readonly working?: { worker: Worker<Job>; client: Redis };
  private readonly checks: NodeJS.Timeout;
  /** Jobs that are about to be added. */
  private readonly gathering = new Set<string>();
  private recurring: Recurring[] = [];
  private hasSpoken = false;
  private isClosed = false;

  constructor(
    handler: Handler | undefined,
    private readonly settings: BullmqSettings,
  ) {
    const { url, queue, timezone } = settings;
    const retryStrategy = (): number => 500;
    const ignore = (): void => {}; // The regular check reports a lost connection, once.
    this.local = new LocalRunner(handler, timezone);
    // These options make a command fail at once while Redis is down, where it would hang.
    this.client = new Redis(url, { enableOfflineQueue: false, retryStrategy }).on('error', ignore);
    this.queue = new Queue<Job>(queue, {
      connection: this.client,
      skipWaitingForReady: true,
      skipVersionCheck: true,
      defaultJobOptions: KEEP,
    }).on('error', ignore);
    if (handler) {
      const client = new Redis(url, { maxRetriesPerRequest: null, retryStrategy }).on('error', ignore);
      const worker = new Worker<Job>(queue, (job) => handler(job.data), {
        connection: client,
        concurrency: 10,
        runRetryDelay: SECOND,
      });
      this.working = { worker: worker.on('error', ignore), client };
    }
    this.client.on('ready', () => this.check());
    this.checks = setInterval(() => this.check(), CHECK_EVERY);
    const firstWord = new Promise((resolve) => this.client.once('ready', resolve).once('error', resolve));
    this.ready = within(PATIENCE, firstWord, () => new Error())
      .catch(ignore)
      .then(() => this.check());
  }

  /** Runs a command, and notes from its fate whether Redis is there. A Redis that hangs is away too. */
  private async attempt(command: () => Promise<unknown>): Promise<boolean> {
    const before = this.redis;
    let reason: string | undefined;
    try {
      await within(PATIENCE, command(), () => new Error('Redis does not answer'));
    } catch (error) {
      reason = reasonOf(error);
    }
    if (this.isClosed) return true;
    this.redis = reason ? 'away' : 'up';
    if (this.redis !== before || !this.hasSpoken) {
      this.hasSpoken = true;
      if (reason) this.settings.log.warn({ reason }, 'Redis is away; jobs run in this process');
      else this.settings.log.info('Jobs run on BullMQ');
      await this.local.setRecurring(reason ? this.recurring : []);
    }
    return !reason;
  }

  private async check(): Promise<void> {
    await this.attempt(() => this.client.ping());
  }

  add(job: Job, at?: number): void {
    if (this.isClosed) return;
    if (at !== undefined) {
      const time = Math.ceil(at / TIME_GRAIN) * TIME_GRAIN;
      // An id of its own: a delayed job would swallow a later "now" with the same one.
      return void this.submit(job, at, { jobId: `${keyOf(job)}-${time}`, delay: Math.max(time - Date.now(), 0) });
    }
    const key = keyOf(job);
    if (this.gathering.has(key)) return;
    this.gathering.add(key);
    // A dead worker's job holds its deduplication id until it is found stalled, so each process has its own.
    const deduplication = { id: `${key}-${this.settings.processId}`, keepLastIfActive: true };
    setTimeout(() => {
      this.gathering.delete(key);
      void this.submit(job, at, { deduplication });
    }, this.settings.pace).unref();
  }

  private async submit(job: Job, at: number | undefined, options: JobsOptions): Promise<void> {
    const added = this.redis === 'up' && (await this.attempt(() => this.queue.add(job.kind, job, options)));
    if (!added) this.local.add(job, at);
  }

  /** Compares with what Redis holds each time, since schedulers vanish with its data. */
  async setRecurring(jobs: Recurring[]): Promise<void> {
    this.recurring = jobs;
    if (this.redis !== 'up') return this.local.setRecurring(jobs);
    const { timezone: tz } = this.settings;
    await this.attempt(async () => {
      const present = await this.queue.getJobSchedulers();
      for (const { key } of present)
        if (!jobs.some((job) => keyOf(job) === key)) await this.queue.removeJobScheduler(key);
      for (const { cron, ...job } of jobs) {
        if (present.some(({ key, pattern, tz: zone }) => key === keyOf(job) && pattern === cron && zone === tz))
          continue;
        await this.queue.upsertJobScheduler(
          keyOf(job),
          { pattern: cron, tz },
          { name: job.kind, data: job, opts: KEEP },
        );
      }
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.checks);
    await this.local.close();
    const closing = Promise.all([this.working?.worker.close(this.redis !== 'up'), this.queue.close()]);
    await within(PATIENCE, closing, () => new Error()).catch(() => {});
    this.client.disconnect();
    this.working?.client.disconnect();
  }
}
