import { reasonOf } from '../errors.js';
import type { Core } from '../services/core.js';
import { returnExpiredLeases } from '../services/delivery/leases.js';
import { Sender } from '../services/delivery/sender.js';
import { PickUp, SWEEP_EVERY } from '../services/erp-table/pick-up.js';
import { accountsWithMailbox, readMailbox } from '../services/feedback/mailboxes.js';
import { runRule } from '../services/monitors/notify.js';
import { ruleCode } from '../services/monitors/rules.js';
import { trimOldData } from '../services/operations/housekeeping.js';
import { type Presence, REPORT_EVERY } from '../services/presence.js';
import { listRecurring } from '../services/schedules/schedules.js';
import { closeAbandonedRuns, type TaskRunner } from '../services/schedules/task-runner.js';
import { postDueAlerts } from '../services/webhooks/alerts.js';
import { announceDeadLetters } from '../services/webhooks/announcements.js';
import { Poster } from '../services/webhooks/endpoints.js';
import type { Session } from '../store/store.js';
import { HOUR, MINUTE, SECOND } from '../time.js';
import { type Job, jobKey, type Runner } from './runner.js';
import type { Timers } from './timers.js';

const TICK = 500;
/** A due time that no job has taken within this time gets another job. */
const JOB_GRACE = SECOND;
const REST_AFTER_FAILURE = 10 * SECOND;

export interface Summary {
  pickedUp: number;
  leasesReturned: number;
  sent: number;
  sendsFailed: number;
  tasksOk: number;
  tasksFailed: number;
  rulesFailed: number;
}

/** Everything that a worker does: the handlers of its jobs, and the timers that find the work whose job was lost. */
export class Work {
  readonly sender: Sender;
  private readonly pickUp: PickUp;
  private readonly posters: Poster[];
  private readonly handling = new Set<string>();
  /** When a schedule's or a rule's job last failed, on the monotonic clock. */
  private readonly failedAt = new Map<string, number>();

  constructor(
    private readonly core: Core,
    private readonly presence: Presence,
    private readonly tasks: TaskRunner,
    private readonly background: Session,
  ) {
    this.sender = new Sender(core, presence);
    this.pickUp = new PickUp(core, background);
    this.posters = core.config.webhooks.map((endpoint) => new Poster(core, endpoint));
  }

  /** What a failed job left undone is still due in SQL, and is found again. */
  readonly handle = async (job: Job): Promise<unknown> => {
    const { kind, name } = job;
    if (kind === 'send') return this.sender.drain(name);
    const key = jobKey(job);
    if (!this.presence.mayAct || this.handling.has(key)) return undefined;
    this.handling.add(key);
    try {
      const result =
        kind === 'schedule'
          ? { run: (await this.tasks.startIfDue(name, Date.now()))?.id ?? null }
          : await runRule(this.core, ruleCode(name), Date.now(), { onlyIfDue: true });
      this.failedAt.delete(key);
      return result;
    } catch (error) {
      this.failedAt.set(key, performance.now());
      this.core.log.error({ kind, name, reason: reasonOf(error) }, 'A job failed');
      throw error;
    } finally {
      this.handling.delete(key);
    }
  };

  private async keepRecurring(runner: Runner, now: number): Promise<void> {
    const recurring = await listRecurring(this.background);
    for (const { kind, name, dueAt } of recurring) {
      const rests = performance.now() - (this.failedAt.get(jobKey({ kind, name })) ?? -Infinity) < REST_AFTER_FAILURE;
      if (dueAt + JOB_GRACE <= now && !rests) runner.add({ kind, name });
    }
    await runner.setRecurring(recurring.map(({ kind, name, cron }) => ({ kind, name, cron })));
  }

  /** These run outside Redis: a repair job stored there could not repair it. */
  start(timers: Timers, runner: Runner): void {
    const { core, pickUp, sender, presence, background } = this;
    const every: Timers['every'] = (period, name, pass, firstAfter) =>
      timers.every(period, name, async (now, signal) => presence.mayAct && pass(now, signal), firstAfter);
    every(core.config.poll, 'pick-up', (now) => pickUp.recent(now));
    every(SWEEP_EVERY, 'sweep', (now) => pickUp.sweep(now));
    every(3 * SECOND, 'attachments', (now) => pickUp.staged(now));
    every(2 * SECOND, 'write-back', (now) => pickUp.writeBack(now));
    every(core.config.alerts.stalledAfter < MINUTE ? TICK : 10 * SECOND, 'rows not picked up', () =>
      pickUp.checkPickedUp(),
    );
    every(Math.min(core.config.poll, TICK), 'due mail', (now) => sender.wakeDue(background, now));
    // If it was the database that was unavailable, live workers first get the time to report and to record their results.
    every(
      SECOND,
      'leases',
      async (now) => presence.hasBeenHeardFor(REPORT_EVERY) && returnExpiredLeases(core, background, now),
    );
    every(
      2 * SECOND,
      'abandoned runs',
      async (now) => presence.hasBeenHeardFor(2 * REPORT_EVERY) && closeAbandonedRuns(core, background, now),
    );
    every(SECOND, 'schedules', (now) => this.keepRecurring(runner, now));
    every(10 * SECOND, 'dead letters', (now) => announceDeadLetters(core, now, background));
    every(SECOND, 'alerts', () => postDueAlerts(core, background));
    for (const poster of this.posters)
      every(TICK, `webhook ${poster.endpoint.name}`, (_, signal) => poster.pass(background, signal));
    for (const account of accountsWithMailbox(core.config))
      every(account.bounces?.poll ?? MINUTE, `mailbox of ${account.code}`, (_, signal) =>
        readMailbox(core, account, signal),
      );
    every(HOUR, 'housekeeping', (now, signal) => trimOldData(core, now, { signal }), MINUTE);
    for (const account of core.config.accounts.keys()) core.wake(account);
  }

  /** One pass of everything that is due. */
  async once(now: number): Promise<Summary> {
    const { core, sender, tasks, background } = this;
    const pickedUp = await this.pickUp.all(now);
    const leasesReturned = await returnExpiredLeases(core, background, now);
    const abandoned = await closeAbandonedRuns(core, background, now);
    const due = (await listRecurring(background)).filter(({ dueAt }) => dueAt <= now);
    const runAll = async (kind: Job['kind']): Promise<void> => {
      for (const job of due) if (job.kind === kind) await this.handle(job).catch(() => {});
    };
    await runAll('schedule');
    await Promise.all([sender.drainAll(), tasks.untilIdle()]);
    await Promise.all(accountsWithMailbox(core.config).map((account) => readMailbox(core, account)));
    // The rules come last, so that they see what this pass could not fix.
    await runAll('rule');
    await sender.drainAll();
    await announceDeadLetters(core, Date.now());
    await postDueAlerts(core);
    await Promise.all(this.posters.map((poster) => poster.pass(background)));
    await trimOldData(core, now, { atOnce: true });
    return {
      pickedUp,
      leasesReturned,
      sent: sender.tally.sent,
      sendsFailed: sender.tally.failed,
      tasksOk: tasks.tally.ok,
      tasksFailed: tasks.tally.failed + abandoned,
      rulesFailed: this.failedAt.size,
    };
  }
}
