import { hostname } from 'node:os';
import { BACKUP_OWNER, readMeta } from '../store/meta.js';
import type { Session, Store } from '../store/store.js';
import { readWorkers, reportAlive, type WorkerReport } from '../store/workers.js';
import { SECOND } from '../time.js';
import type { Needs } from './core.js';

export const REPORT_EVERY = 3 * SECOND;
/** After this silence, a worker's connections go to the others. */
export const PRESUMED_DEAD_AFTER = 12 * SECOND;
/** After this silence from all workers, health fails. */
export const NO_SENDER_AFTER = 20 * SECOND;

/** Why nothing may be sent from this database, with the remedy; nothing if all is well. */
export async function readSendingLock(store: Store, session: Session = store.internal): Promise<string | undefined> {
  const [owner, place] = await Promise.all([readMeta(session, 'owner'), store.place(session)]);
  if (!owner) return 'This _send has not been taken over. Stop the old sender, then run `outbox migrate --take-over`.';
  if (owner === BACKUP_OWNER)
    return 'This database is a backup, and its waiting mail may have been sent since. Run `outbox migrate --take-over` to hold that mail and go on.';
  if (store.isSamePlace(owner, place)) return undefined;
  const difference = store.engine === 'sqlite' ? 'is another file' : 'has another name or server';
  return `The database ${difference} than before, so it may be a restored copy. Run \`outbox migrate --take-over\` to hold what waits and disable schedules, or \`outbox migrate --moved\` if it is the same system.`;
}

export async function countSenders(session: Session, now: number): Promise<number> {
  return (await readWorkers(session, now, NO_SENDER_AFTER)).filter((worker) => worker.sends).length;
}

/** This process's place among the others, as of its last report. */
export class Presence {
  /** False until the database has confirmed that it is the one recorded. */
  mayAct = false;
  senders = 1;
  lock?: string;
  /** What to report besides being alive. */
  troubles: () => Omit<WorkerReport, 'accounts'> = () => ({ failing: [], isRescuing: false });
  /** When the present unbroken series of reports began, and when its last one was, on the monotonic clock. */
  private heard = { from: Infinity, last: -Infinity };

  constructor(
    private readonly core: Needs<'config' | 'store' | 'log' | 'id'>,
    private readonly sends: boolean,
  ) {}

  async report(): Promise<void> {
    const { store, config, id, log } = this.core;
    try {
      const [lock, workers] = await Promise.all([
        readSendingLock(store),
        readWorkers(store.internal, Date.now(), PRESUMED_DEAD_AFTER),
      ]);
      if (lock && lock !== this.lock) log.error(`Sending is locked. ${lock}`);
      this.lock = lock;
      this.mayAct = !lock;
      this.senders = workers.filter((worker) => worker.sends && worker.id !== id).length + Number(this.sends);
    } catch (error) {
      // What comes back at the same address may be another database.
      this.mayAct = false;
      throw error;
    }
    const report = { accounts: [...config.accounts.keys()], ...this.troubles() };
    await store.change((batch) =>
      reportAlive(batch, { id, host: hostname(), sends: this.sends ? 1 : 0, seenAt: Date.now(), report }),
    );
    const last = performance.now();
    this.heard = { from: this.silence > 3 * REPORT_EVERY ? last : this.heard.from, last };
  }

  /** How long it is since the database last took a report. */
  get silence(): number {
    return performance.now() - this.heard.last;
  }

  /** After an outage of the database, this gives the others the time to report too. */
  hasBeenHeardFor(time: number): boolean {
    return this.heard.from <= performance.now() - time && this.silence <= 3 * REPORT_EVERY;
  }
}
