import { hostname } from 'node:os';
import { readMeta, readPlace } from '../store/meta.js';
import type { Session } from '../store/store.js';
import { readWorkers, reportAlive } from '../store/workers.js';
import { SECOND } from '../time.js';
import type { Core } from './core.js';

export const REPORT_EVERY = 2 * SECOND;
/** After this silence, a worker's connections go to the others. */
export const PRESUMED_DEAD_AFTER = 12 * SECOND;
/** After this silence from all workers, health fails. */
export const NO_SENDER_AFTER = 20 * SECOND;

/** Why nothing may be sent from this database, with the remedy; nothing if all is well. */
export async function readSendingLock(session: Session): Promise<string | undefined> {
  const owner = await readMeta(session, 'owner');
  if (!owner) return 'This _send has not been taken over. Stop the old sender, then run `outbox migrate --take-over`.';
  if (owner === (await readPlace(session))) return undefined;
  return 'The database has another name or server than before, so it may be a restored copy. Run `outbox migrate --take-over` to hold what waits and disable schedules, or `outbox migrate --moved` if it is the same system.';
}

export async function countSenders(session: Session, seenAfter: number): Promise<number> {
  return (await readWorkers(session, seenAfter)).filter((worker) => worker.sends).length;
}

/** This process's place among the others, as of its last report. */
export class Presence {
  /** False until the database has confirmed that it is the one recorded. */
  mayAct = false;
  senders = 1;
  lock?: string;
  /** When the present unbroken series of reports began, and when its last one was. */
  private heard = { from: Infinity, last: 0 };

  constructor(
    private readonly core: Core,
    private readonly sends: boolean,
  ) {}

  async report(now: number): Promise<void> {
    const { store, id, log } = this.core;
    try {
      const lock = await readSendingLock(store.own);
      if (lock && lock !== this.lock) log.error(`Sending is locked. ${lock}`);
      this.lock = lock;
      this.mayAct = !lock;
    } catch (error) {
      // What comes back at the same address may be another database.
      this.mayAct = false;
      throw error;
    }
    await store.write((tx) => reportAlive(tx, { id, host: hostname(), sends: this.sends ? 1 : 0, seenAt: now }));
    this.heard = { from: now - this.heard.last > 3 * REPORT_EVERY ? now : this.heard.from, last: now };
    this.senders = await countSenders(store.own, now - PRESUMED_DEAD_AFTER);
  }

  get lastHeardAt(): number {
    return this.heard.last;
  }

  hasBeenHeardSince(time: number): boolean {
    return this.heard.from <= time && this.heard.last >= time;
  }
}
