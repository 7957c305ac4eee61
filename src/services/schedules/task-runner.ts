import { setTimeout as sleep } from 'node:timers/promises';
import { Problem, reasonOf, StoreUnavailable } from '../../errors.js';
import { endRun, insertRun, type Run, readOwnOpenRuns, readRun } from '../../store/runs.js';
import { guardSchedules, readSchedule, type SchedulesBatch } from '../../store/schedules.js';
import type { Session, TaskResult } from '../../store/store.js';
import type { ScheduleRow } from '../../store/tables.js';
import { readWorkers } from '../../store/workers.js';
import { shorten } from '../../text.js';
import { SECOND } from '../../time.js';
import { audit, type Deed } from '../audit.js';
import type { Core, Needs } from '../core.js';
import { runArchive } from '../erp-table/archive.js';
import { type Draft, insertDrafts, wakeFor } from '../erp-table/insert.js';

import { MAX_MESSAGE_SIZE } from '../ledger/content.js';

import { NO_SENDER_AFTER, readSendingLock } from '../presence.js';
import { draftReports, NO_REPORTS } from './report.js';
import { noSuchSchedule, type ScheduleSettings, settingsOf, takeDue } from './schedules.js';

export const OWN_SOURCE = 'outbox';
/** How long a stopping process lets its tasks go on. */
const PATIENCE_AT_STOP = 5 * SECOND;

/** Closes as NG the runs whose process has stopped reporting, so that one crash does not stop a schedule. */
export async function closeAbandonedRuns(
  { store, id }: Needs<'store' | 'id'>,
  session: Session,
  now: number,
): Promise<number> {
  if (!(await readOwnOpenRuns(session)).some((run) => run.worker !== id)) return 0;
  return store.change(async (batch) => {
    const alive = new Set([id, ...(await readWorkers(batch, now, NO_SENDER_AFTER)).map((worker) => worker.id)]);
    const abandoned = (await readOwnOpenRuns(batch)).filter((run) => !alive.has(run.worker ?? ''));
    for (const run of abandoned)
      endRun(batch, run, { endedAt: now, status: 'NG', error: 'The worker stopped during the run' });
    return abandoned.length;
  });
}

/** Runs the tasks of schedules in this process, and logs each run. */
export class TaskRunner {
  readonly tally = { ok: 0, failed: 0 };
  private readonly running = new Set<Promise<void>>();
  private readonly stopping = new AbortController();

  constructor(private readonly core: Core) {}

  /** Starts the schedule if it is due and not running. SQL decides, so any number of callers start it once. */
  async startIfDue(name: string, now: number): Promise<Run | undefined> {
    return this.start(
      name,
      now,
      async (batch, row, isRunning) => !isRunning && takeDue(batch, row, this.core.config.timezone, now),
    );
  }

  async startNow(name: string, deed: Deed): Promise<Run> {
    const run = await this.start(name, deed.now, async (batch, row, isRunning) => {
      if (!row) throw noSuchSchedule(name);
      const lock = await readSendingLock(this.core.store, batch);
      if (lock) throw new Problem(409, lock);
      if (isRunning) throw new Problem(409, `Schedule ${name} is running already`);
      audit(batch, deed, { action: 'schedule.run', target: row.name });
      return true;
    });
    if (!run) throw new Problem(409, `Schedule ${name} has no task: it describes a job that runs elsewhere`);
    return run;
  }

  private async start(
    name: string,
    now: number,
    admit: (batch: SchedulesBatch, row: ScheduleRow | undefined, isRunning: boolean) => Promise<boolean>,
  ): Promise<Run | undefined> {
    if (this.stopping.signal.aborted) return undefined;
    const started = await this.core.store.change(async (unguarded) => {
      const batch = await guardSchedules(unguarded);
      const row = await readSchedule(batch, 'schedule', name);
      const settings = row && settingsOf(row);
      if (settings && !settings.task) return undefined;
      const isRunning = (await readOwnOpenRuns(batch)).some((run) => run.method === row?.name);
      if (!(await admit(batch, row, isRunning)) || !row || !settings) return undefined;
      const [first] = Object.values(settings.params ?? {});
      const param1 = first == null ? null : shorten(String(first), 1000);
      const run = {
        source: OWN_SOURCE,
        method: row.name,
        param1,
        startedAt: now,
        endedAt: null,
        status: null,
        error: null,
        worker: this.core.id,
      };
      return { run, id: insertRun(batch, run), settings };
    });
    if (!started) return undefined;
    const run = { ...started.run, id: started.id.value };
    const running = this.carryOut(run, started.settings).finally(() => this.running.delete(running));
    this.running.add(running);
    return run;
  }

  private async execute({ task: name = '', params = {}, mail }: ScheduleSettings): Promise<TaskResult> {
    const { config, store } = this.core;
    if (name === 'archive') return runArchive(this.core, params, this.stopping.signal, Date.now());
    const task = config.tasks.get(name);
    if (!task) throw new Error(`The configuration has no task ${name}`);
    const ending = new AbortController();
    const stop = (): void => ending.abort(this.stopping.signal.reason);
    const timer = setTimeout(
      () => ending.abort(new Error(`The task timed out after ${task.timeout / SECOND} s`)),
      task.timeout,
    );
    this.stopping.signal.addEventListener('abort', stop);
    try {
      // The rows go out twice, as a table and as a file.
      return await store.runTask(task, params, {
        maxSize: MAX_MESSAGE_SIZE / 2,
        keepRows: Boolean(mail),
        signal: ending.signal,
      });
    } catch (error) {
      throw ending.signal.aborted ? ending.signal.reason : error;
    } finally {
      clearTimeout(timer);
      this.stopping.signal.removeEventListener('abort', stop);
    }
  }

  private async carryOut(run: Run, settings: ScheduleSettings): Promise<void> {
    const { core } = this;
    try {
      const result = await this.execute(settings);
      const occasion = { schedule: run.method, params: settings.params ?? {}, startedAt: run.startedAt };
      const { drafts, failure } = settings.mail
        ? await draftReports(core, settings.mail, result, occasion)
        : NO_REPORTS;
      await this.finish(run, failure, drafts);
      this.tally[failure ? 'failed' : 'ok']++;
      core.log[failure ? 'warn' : 'info']({ schedule: run.method, run: run.id }, `Run ended ${failure ? 'NG' : 'OK'}`);
    } catch (error) {
      this.tally.failed++;
      // The server's message may quote data, so it goes to the run log and not to this one.
      core.log.warn({ schedule: run.method, run: run.id }, 'Run ended NG');
      const reason =
        error instanceof Problem && error.status === 413
          ? `The report is too large to send. ${error.message}`
          : reasonOf(error);
      await this.finish(run, shorten(reason, 4000), []).catch(() =>
        core.log.error({ run: run.id }, 'Could not record the end of a run'),
      );
    }
  }

  /** The report and the run's result commit together. If the database is unavailable, the result is kept until it is back. */
  private async finish(run: Run, error: string | null, report: Draft[]): Promise<void> {
    for (let isRetry = false; ; isRetry = true) {
      const now = Date.now();
      try {
        await this.core.store.change(async (batch) => {
          const current = (await readRun(batch, run.id)) ?? run;
          // The commit that seemed to fail may have gone through.
          if (isRetry && (current.status === 'OK' || (error !== null && current.error === error))) return;
          await insertDrafts(this.core, batch, report, now);
          endRun(batch, current, { endedAt: now, status: error === null ? 'OK' : 'NG', error });
        });
        return wakeFor(this.core, report, now);
      } catch (failure) {
        if (!(failure instanceof StoreUnavailable) || this.stopping.signal.aborted) throw failure;
        await sleep(SECOND);
      }
    }
  }

  async untilIdle(): Promise<void> {
    await Promise.all(this.running);
  }

  async stop(): Promise<void> {
    const timer = setTimeout(
      () => this.stopping.abort(new Error('The service was stopped during the run')),
      PATIENCE_AT_STOP,
    );
    await this.untilIdle();
    clearTimeout(timer);
    this.stopping.abort();
  }
}
