// The figures behind /health and /metrics, read once for all who ask.
import { StoreUnavailable } from '../errors.js';
import { countFailingAlerts } from '../store/alerts.js';
import { type Depth, readDepths } from '../store/figures.js';
import { readMeta } from '../store/meta.js';
import { readLastRun } from '../store/runs.js';
import { readSchedules } from '../store/schedules.js';
import { readStandings, type Standing } from '../store/standings.js';
import { readWorkers } from '../store/workers.js';
import { SECOND, within } from '../time.js';
import type { Core } from './core.js';
import { type CountedRule, countRules } from './monitors/evaluate.js';
import { NO_SENDER_AFTER, readSendingLock } from './presence.js';

export interface Snapshot {
  at: number;
  lock?: string;
  /** False if this process's own reports no longer get in, as when the disk is full. */
  isWritable: boolean;
  senders: number;
  secondSenderAt?: number;
  failingAlerts: number;
  standings: Map<string, Standing>;
  depths: Depth[];
  rules: CountedRule[];
  lastSuccesses: { schedule: string; at: number }[];
}

export async function takeSnapshot(core: Core, now: number): Promise<Snapshot> {
  const { own } = core.store;
  const rules = await countRules(core, now);
  const lastSuccesses: Snapshot['lastSuccesses'] = [];
  for (const { name } of await readSchedules(own, 'schedule')) {
    lastSuccesses.push({ schedule: name, at: (await readLastRun(own, name, 'OK'))?.endedAt ?? 0 });
  }
  const workers = await readWorkers(own, now - NO_SENDER_AFTER);
  return {
    at: now,
    lock: await readSendingLock(own),
    isWritable: workers.some(({ id }) => id === core.id),
    senders: workers.filter(({ sends }) => sends).length,
    secondSenderAt: Number(await readMeta(own, 'secondSenderAt')) || undefined,
    failingAlerts: await countFailingAlerts(own),
    standings: await readStandings(own),
    depths: await readDepths(own),
    rules,
    lastSuccesses,
  };
}

const MAX_AGE = 14 * SECOND;
/** How long a caller waits for new figures, if there are recent ones to fall back on and if there are none. */
const PATIENCE = { withRecent: 100, without: 1500 };
/** A snapshot is kept for this many times what it cost, within these bounds, so fewer than 1 in 100 callers meet a refresh. */
const KEEP = { timesCost: 150, atLeast: 500, atMost: 8 * SECOND };

export class Snapshots {
  private latest?: Snapshot;
  private freshUntil = 0;
  private taking?: Promise<Snapshot>;

  constructor(private readonly core: Core) {}

  /** Throws StoreUnavailable if the database gives no recent figures in time. */
  async read(now: number): Promise<Snapshot> {
    if (this.latest && now < this.freshUntil) return this.latest;
    const isUnderWay = this.taking !== undefined;
    const taking = this.refresh(now);
    const recent = this.latest && now - this.latest.at < MAX_AGE ? this.latest : undefined;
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

  /** Keeps recent figures at hand, or a rare caller of a busy service would hear that the database is away. */
  async keepRecent(now: number): Promise<void> {
    if (now - (this.latest?.at ?? 0) > KEEP.atMost) await this.refresh(now);
  }

  private refresh(now: number): Promise<Snapshot> {
    if (this.taking) return this.taking;
    const startedAt = performance.now();
    const taking = takeSnapshot(this.core, now);
    this.taking = taking;
    const settle = (snapshot?: Snapshot): void => {
      const cost = performance.now() - startedAt;
      this.taking = undefined;
      this.latest = snapshot;

      this.freshUntil = now + Math.min(Math.max(cost * KEEP.timesCost, KEEP.atLeast), KEEP.atMost);
    };
    taking.then(settle, () => settle());
    return taking;
  }
}
