import { reasonOf } from '../errors.js';
import { announceDeadLetters, postDueAlerts } from '../services/alerts.js';
import type { Core } from '../services/core.js';
import { keepHouse } from '../services/housekeeping.js';
import { PickUp, SWEEP_EVERY } from '../services/messages/pick-up.js';
import { runRule } from '../services/monitors/notify.js';
import { ruleCode } from '../services/monitors/rules.js';
import { type Presence, REPORT_EVERY } from '../services/presence.js';
import { listRecurring } from '../services/schedules/schedules.js';
import { closeAbandonedRuns, type TaskRunner } from '../services/schedules/task-runner.js';
import { returnExpiredLeases, Sender } from '../services/sending/sender.js';
import { HOUR, MINUTE, SECOND } from '../time.js';
import type { Job, Runner } from './runner.js';
import type { Timers } from './timers.js';

const TICK = 500;
/** A due time that no job has taken within this time is taken by the timer. */
const JOB_GRACE = SECOND;

export interface Summary {
  pickedUp: number;
  leasesReturned: number;
  sent: number;
  sendsFailed: number;
  tasksOk: number;
  tasksFailed: number;
  rulesFailed: number;
}

/** Everything that a worker does: the handlers of its jobs, and the timers that do not depend on them. */
export class Work {
  readonly sender: Sender;
  private readonly pickUp: PickUp;
  private readonly handling = new Set<string>();
  private readonly failing = new Map<string, number>();

  constructor(
    private readonly core: Core,
    private readonly presence: Presence,
    private readonly tasks: TaskRunner,
  ) {
    this.sender = new Sender(core, presence);
    this.pickUp = new PickUp(core);
  }

  /** Never throws: whatever is still due is found again. */
  readonly handle = async ({ kind, name }: Job): Promise<void> => {
    if (kind === 'send') return this.sender.wake(name);
    const key = `${kind} ${name}`;
    if (!this.presence.mayAct || this.handling.has(key) || (this.failing.get(key) ?? 0) > Date.now()) return;
    this.handling.add(key);
    try {
      if (kind === 'schedule') await this.tasks.startIfDue(name, Date.now());
      else await runRule(this.core, ruleCode(name), Date.now(), { onlyIfDue: true });
      this.failing.delete(key);
    } catch (error) {
      this.failing.set(key, Date.now() + 10 * SECOND);
      this.core.log.error({ kind, name, reason: reasonOf(error) }, 'A job failed');
    } finally {
      this.handling.delete(key);
    }
  };

  /** These run outside Redis: a repair job stored there could not repair it. */
  start(timers: Timers, runner: Runner): void {
    const { core, pickUp, sender } = this;
    const every = (period: number, name: string, pass: (now: number) => Promise<unknown>, firstAfter?: number): void =>
      timers.every(period, name, async (now) => this.presence.mayAct && pass(now), firstAfter);
    every(core.config.poll, 'pick-up', (now) => pickUp.recent(now));
    every(SWEEP_EVERY, 'sweep', (now) => pickUp.sweep(now));
    every(2 * SECOND, 'owed', (now) => pickUp.payOwed(now));
    every(Math.min(core.config.poll, TICK), 'due mail', async (now) => {
      // If it was the database that was away, live workers first get the time to record their results.
      if (this.presence.hasBeenHeardSince(now - REPORT_EVERY)) await returnExpiredLeases(core, now);
      await sender.wakeDue(now);
    });
    every(SECOND, 'schedules', async (now) => {
      const recurring = await listRecurring(core);
      for (const { kind, name, dueAt } of recurring) if (dueAt + JOB_GRACE <= now) void this.handle({ kind, name });
      await runner.setRecurring(recurring.map(({ kind, name, cron }) => ({ kind, name, cron })));
    });
    // Others get the time to report first, in case it was the database that was away.
    every(
      5 * SECOND,
      'abandoned runs',
      async (now) => this.presence.hasBeenHeardSince(now - 4 * SECOND) && closeAbandonedRuns(core, now),
    );
    every(10 * SECOND, 'dead letters', (now) => announceDeadLetters(core, now));
    every(SECOND, 'alerts', () => postDueAlerts(core));
    every(HOUR, 'housekeeping', (now) => keepHouse(core, now), MINUTE);
    sender.wakeAll();
  }

  /** One pass of everything that is due. */
  async once(now: number): Promise<Summary> {
    const { core, sender, tasks } = this;
    const pickedUp = await this.pickUp.all(now);
    const leasesReturned = await returnExpiredLeases(core, now);
    const abandoned = await closeAbandonedRuns(core, now);
    const send = async (): Promise<void> => {
      sender.wakeAll();
      await sender.untilIdle();
    };
    const due = (await listRecurring(core)).filter(({ dueAt }) => dueAt <= now);
    for (const job of due) if (job.kind === 'schedule') await this.handle(job);
    await Promise.all([tasks.untilIdle(), send()]);
    // The rules come last, so that they see what this pass could not mend.
    for (const job of due) if (job.kind === 'rule') await this.handle(job);
    await send();
    await announceDeadLetters(core, Date.now() + 1, 0);
    await postDueAlerts(core);
    await keepHouse(core, now);
    const { sent, failed } = sender.tally;
    return {
      pickedUp,
      leasesReturned,
      sent,
      sendsFailed: failed,
      tasksOk: tasks.tally.ok,
      tasksFailed: tasks.tally.failed + abandoned,
      rulesFailed: this.failing.size,
    };
  }
}
