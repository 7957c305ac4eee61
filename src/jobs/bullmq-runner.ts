import { type JobsOptions, Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { reasonOf } from '../errors.js';
import type { RedisState } from '../services/health/health.js';
import { SECOND, within } from '../time.js';
import { LocalRunner } from './local-runner.js';
import { type Handler, type Job, jobKey, type Recurring, type Runner } from './runner.js';

const PATIENCE = SECOND;
const CHECK_EVERY = SECOND;
/** A job that no worker has begun within this time is overdue. */
const OVERDUE_AFTER = 2 * SECOND;
/** Delayed jobs that fall within this time of each other are one job. */
const TIME_GRAIN = 100;
const KEEP = { removeOnComplete: 100, removeOnFail: 100 };

export interface BullmqSettings {
  url: string;
  /** Names the database, so that systems which share a Redis do not take each other's jobs. */
  queue: string;
  timezone: string;
  /** How many jobs may run at once in this process. */
  concurrency: number;
  log: Logger;
}

/** A replica, or a Redis that is out of memory or disk, answers PING and can take no job. */
export const tryWriting = (client: Redis): Promise<unknown> => client.set('erp-outbox:check', '', 'PX', 5 * SECOND);

/** Runs jobs on BullMQ. This process runs them itself while Redis is unavailable, and those that BullMQ leaves waiting. */
export class BullmqRunner implements Runner {
  /** Resolves once it is known whether Redis is there. */
  readonly ready: Promise<void>;
  private readonly local: LocalRunner;
  private readonly client: Redis;
  private readonly queue: Queue<Job>;
  private readonly working?: { worker: Worker<Job>; client: Redis };
  private readonly checks: NodeJS.Timeout;
  /** Jobs that are being added, and whether each was asked for again meanwhile. */
  private readonly adding = new Map<string, boolean>();
  /** Jobs that this process has added and not yet seen begun. */
  private readonly waiting = new Map<string, { job: Job; id?: string; since: number; isOverdue?: boolean }>();
  private recurring: Recurring[] = [];
  private isUp?: boolean;
  private isPaused = false;
  private isClosed = false;

  constructor(
    private readonly handler: Handler | undefined,
    private readonly settings: BullmqSettings,
  ) {
    const { url, queue, timezone, concurrency } = settings;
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
      const worker = new Worker<Job>(queue, ({ data }) => this.run(data, handler), {
        connection: client,
        concurrency,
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

  get redis(): RedisState {
    if (!this.isUp) return 'away';
    // A process that runs no jobs cannot tell a stuck queue from absent workers, which health reports by itself.
    const isRescuing = this.handler && [...this.waiting.values()].some(({ isOverdue }) => isOverdue);
    return this.isPaused || isRescuing ? 'not running jobs' : 'up';
  }

  /** From here on an equal job is a new one. The handler starts afterwards, and so sees all that the dropped ones were about. */
  private async run(job: Job, handler: Handler): Promise<unknown> {
    await this.attempt(() => this.queue.removeDeduplicationKey(jobKey(job)));
    return handler(job);
  }

  private async noteAvailability(reason?: string): Promise<void> {
    if (this.isClosed || this.isUp === !reason) return;
    this.isUp = !reason;
    if (reason) this.settings.log.warn({ reason }, 'Redis is unavailable; jobs run in this process');
    else this.settings.log.info('Jobs run on BullMQ');
    await this.local.setRecurring(reason ? this.recurring : []);
  }

  /** A command that fails or hangs shows that Redis is unavailable. Only `check` can show that it is back. */
  private async attempt(command: () => Promise<unknown>): Promise<boolean> {
    try {
      await within(PATIENCE, command(), () => new Error('Redis does not answer'));
      return true;
    } catch (error) {
      await this.noteAvailability(reasonOf(error));
      return false;
    }
  }

  private async check(): Promise<void> {
    const works = await this.attempt(async () => {
      await tryWriting(this.client);
      [this.isPaused] = await Promise.all([this.queue.isPaused(), this.rescueOverdue()]);
    });
    if (works) await this.noteAvailability();
  }

  private async rescueOverdue(): Promise<void> {
    for (const [key, entry] of this.waiting) {
      if ((await this.queue.getDeduplicationJobId(key)) !== entry.id) {
        if (this.waiting.get(key) === entry) this.waiting.delete(key);
      } else if (!entry.isOverdue && performance.now() - entry.since >= OVERDUE_AFTER) {
        entry.isOverdue = true;
        if (this.handler) this.settings.log.warn(entry.job, 'BullMQ has left a job waiting; it runs in this process');
        this.local.add(entry.job);
      }
    }
  }

  add(job: Job, at?: number): void {
    if (this.isClosed) return;
    if (at === undefined) return void this.addNow(job);
    const time = Math.ceil(at / TIME_GRAIN) * TIME_GRAIN;
    // An id of its own: a delayed job would swallow a later "now" with the same one.
    void this.submit(job, at, { jobId: `${jobKey(job)}-${time}`, delay: Math.max(time - Date.now(), 0) });
  }

  private async addNow(job: Job): Promise<void> {
    const key = jobKey(job);
    const isUnderWay = this.adding.has(key);
    this.adding.set(key, isUnderWay);
    if (isUnderWay) return;
    // While an equal job is waiting, BullMQ adds none and gives that one's id.
    const id = await this.submit(job, undefined, { deduplication: { id: key } });
    const earlier = this.waiting.get(key);
    if (id && earlier?.id !== id) this.waiting.set(key, { job, id, since: performance.now() });
    else if (id && earlier?.isOverdue) this.local.add(job);
    const again = this.adding.get(key);
    this.adding.delete(key);
    if (again) this.add(job);
  }

  /** Returns the job's id, unless it had to be left to this process. */
  private async submit(job: Job, at: number | undefined, options: JobsOptions): Promise<string | undefined> {
    let id: string | undefined;
    const add = async (): Promise<void> => {
      ({ id } = await this.queue.add(job.kind, job, options));
    };
    if (!this.isUp || !(await this.attempt(add))) this.local.add(job, at);
    return id;
  }

  /** Compares with what Redis holds each time, since schedulers vanish with its data. */
  async setRecurring(jobs: Recurring[]): Promise<void> {
    this.recurring = jobs;
    if (!this.isUp) return this.local.setRecurring(jobs);
    const { timezone: tz } = this.settings;
    await this.attempt(async () => {
      const present = await this.queue.getJobSchedulers();
      for (const { key } of present)
        if (!jobs.some((job) => jobKey(job) === key)) await this.queue.removeJobScheduler(key);
      for (const { cron, ...job } of jobs) {
        if (present.some(({ key, pattern, tz: zone }) => key === jobKey(job) && pattern === cron && zone === tz))
          continue;
        await this.queue.upsertJobScheduler(
          jobKey(job),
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
    const closing = Promise.all([this.working?.worker.close(!this.isUp), this.queue.close()]);
    await within(PATIENCE, closing, () => new Error()).catch(() => {});
    this.client.disconnect();
    this.working?.client.disconnect();
  }
}
