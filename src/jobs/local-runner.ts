import { nextDue } from '../services/schedules/cron.js';
import { DAY, runAfter } from '../time.js';
import { type Handler, type Job, jobKey, type Recurring, type Runner } from './runner.js';

/** Runs jobs on timers in this process. Without a handler, as in an API process, it does nothing: workers poll. */
export class LocalRunner implements Runner {
  readonly redis = 'unused';
  /** Only the earliest time of each job is kept, so that a million scheduled messages cost one timer. */
  private readonly delayed = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  private readonly recurring = new Map<string, NodeJS.Timeout>();
  private isClosed = false;

  constructor(
    private readonly handler: Handler | undefined,
    private readonly timezone: string,
  ) {}

  add(job: Job, at?: number): void {
    if (!this.handler || this.isClosed) return;
    if (at === undefined || at <= Date.now()) return void this.handler(job).catch(() => {}); // The handler has logged it.
    const key = jobKey(job);
    const earlier = this.delayed.get(key);
    if (earlier && earlier.at <= at) return;
    clearTimeout(earlier?.timer);
    const run = (): void => {
      this.delayed.delete(key);
      this.add(job, at); // A timer may fire a millisecond early, and is capped.
    };
    this.delayed.set(key, { at, timer: runAfter(Math.min(at - Date.now(), DAY), run) });
  }

  async setRecurring(jobs: Recurring[]): Promise<void> {
    const wanted = new Map(jobs.map((job) => [`${jobKey(job)} ${job.cron}`, job]));
    for (const [key, timer] of this.recurring) {
      if (wanted.has(key)) continue;
      clearTimeout(timer);
      this.recurring.delete(key);
    }
    for (const [key, job] of wanted) if (!this.recurring.has(key) && !this.isClosed) this.repeat(key, job);
  }

  private repeat(key: string, job: Recurring): void {
    const at = nextDue(job.cron, Date.now(), this.timezone);
    const run = (): void => {
      if (Date.now() >= at) this.add({ kind: job.kind, name: job.name });
      this.repeat(key, job);
    };
    this.recurring.set(key, runAfter(Math.min(at - Date.now() + 1, DAY), run));
  }

  async close(): Promise<void> {
    await this.setRecurring([]);
    this.isClosed = true;
    for (const { timer } of this.delayed.values()) clearTimeout(timer);
  }
}
