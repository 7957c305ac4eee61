// The figures behind /health and /metrics, read once for all who ask.

import { type AccountState, distrustFutureTimes } from '../../domain/account-state.js';
import { StoreUnavailable } from '../../errors.js';
import { readAccountStates } from '../../store/accounts.js';
import { countFailingAlerts } from '../../store/alerts.js';
import { type Depth, readDepths } from '../../store/counts.js';
import { readMeta } from '../../store/meta.js';
import { readLastRun } from '../../store/runs.js';
import { readSchedules } from '../../store/schedules.js';
import type { Session } from '../../store/store.js';
import { readWorkers, type Worker } from '../../store/workers.js';
import { SECOND, within } from '../../time.js';
import type { Needs } from '../core.js';
import { type CountedRule, countRules } from '../monitors/evaluate.js';
import { NO_SENDER_AFTER, readSendingLock } from '../presence.js';
import { type FeedbackTrouble, readFeedbackTrouble } from './feedback.js';
import { readUndelivered, type Undelivered } from './stalls.js';

export interface Snapshot {
  at: number;
  lock?: string;
  /** False if this process's own reports no longer get in, as when the disk is full. */
  isWritable: boolean;
  /** The processes that are alive, and how many of them send. */
  workers: Worker[];
  senders: number;
  secondSenderAt?: number;
  failingAlerts: number;
  feedback: FeedbackTrouble;
  stallsTold?: string;
  accountStates: Map<string, AccountState>;
  undelivered: Map<string, Undelivered>;
  depths: Depth[];
  rules: CountedRule[];
  lastSuccesses: { schedule: string; at: number }[];
}

async function readLastSuccesses(session: Session): Promise<Snapshot['lastSuccesses']> {
  const lastOf = async (schedule: string) => ({
    schedule,
    at: (await readLastRun(session, schedule, 'OK'))?.endedAt ?? 0,
  });
  return Promise.all((await readSchedules(session, 'schedule')).map(({ name }) => lastOf(name)));
}

/** Asks for as much as it can at once, which on SQL Server shares a few requests. */
export async function takeSnapshot(core: Needs<'config' | 'store' | 'id'>, now: number): Promise<Snapshot> {
  const internal = core.store.gathering();
  const gathering = { ...core, store: { ...core.store, internal } };
  const states = readAccountStates(internal).then((all) => {
    for (const state of all.values()) distrustFutureTimes(state, now);
    return all;
  });
  const [
    stallsTold,
    workers,
    lock,
    secondSenderAt,
    failingAlerts,
    accountStates,
    undelivered,
    depths,
    rules,
    lastSuccesses,
    feedback,
  ] = await Promise.all([
    readMeta(internal, 'stallsTold'),
    readWorkers(internal, now, NO_SENDER_AFTER),
    readSendingLock(core.store, internal),
    readMeta(internal, 'secondSenderAt'),
    countFailingAlerts(internal),
    states,
    states.then((all) => readUndelivered(gathering, all, now)),
    readDepths(internal),
    countRules(gathering, now),
    readLastSuccesses(internal),
    readFeedbackTrouble(core.config, internal, now),
  ]);
  return {
    ...{ at: now, lock, workers, failingAlerts, stallsTold, accountStates, undelivered, depths, rules, lastSuccesses },
    feedback,
    isWritable: workers.some(({ id }) => id === core.id),
    senders: workers.filter(({ sends }) => sends).length,
    secondSenderAt: Number(secondSenderAt) || undefined,
  };
}

const MAX_AGE = 14 * SECOND;
/** How long a caller waits for new figures, if there are recent ones to fall back on and if there are none. */
const PATIENCE = { withRecent: 100, without: 1500 };
/** A snapshot is kept for this many times what it cost, within these bounds, so fewer than 1 in 100 callers meet a refresh. */
const KEEP = { timesCost: 150, atLeast: 500, atMost: 9.5 * SECOND };

export class Snapshots {
  private latest?: { snapshot: Snapshot; takenAt: number; keptFor: number };
  private taking?: Promise<Snapshot>;

  /** Ages are measured on `clock`, which setting the time must not move. */
  constructor(
    private readonly core: Needs<'config' | 'store' | 'id'>,
    private readonly clock = (): number => performance.now(),
  ) {}

  private youngerThan(age: number): Snapshot | undefined {
    return this.latest && this.clock() - this.latest.takenAt < age ? this.latest.snapshot : undefined;
  }

  /** Throws StoreUnavailable if the database gives no recent figures in time. */
  async read(): Promise<Snapshot> {
    const fresh = this.youngerThan(this.latest?.keptFor ?? 0);
    if (fresh) return fresh;
    const isUnderWay = this.taking !== undefined;
    const taking = this.refresh();
    const recent = this.youngerThan(MAX_AGE);
    if (recent && isUnderWay) return recent;
    const patience = recent ? PATIENCE.withRecent : PATIENCE.without;
    try {
      return await within(patience, taking, () => new StoreUnavailable('The database does not answer'));
    } catch (error) {
      // Still at work, not failed: the last figures may stand until they are too old.
      if (recent && this.taking === taking) return recent;
      throw error;
    }
  }

  /** The next caller gets new figures. */
  expire(): void {
    if (this.latest) this.latest.keptFor = 0;
  }

  /** Keeps recent figures at hand, or a rare caller of a busy service would hear that the database is unavailable. */
  async keepRecent(age = KEEP.atMost): Promise<Snapshot> {
    return this.youngerThan(Math.min(age, KEEP.atMost)) ?? this.refresh();
  }

  private refresh(): Promise<Snapshot> {
    if (this.taking) return this.taking;
    const takenAt = this.clock();
    const taking = takeSnapshot(this.core, Date.now());
    this.taking = taking;
    const settle = (snapshot?: Snapshot): void => {
      const keptFor = Math.min(Math.max((this.clock() - takenAt) * KEEP.timesCost, KEEP.atLeast), KEEP.atMost);
      this.taking = undefined;
      this.latest = snapshot && { snapshot, takenAt, keptFor };
    };
    taking.then(settle, () => settle());
    return taking;
  }
}
