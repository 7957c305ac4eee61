import { hasDue, readExpiredLeases } from '../../store/queue.js';
import { saveChanges } from '../../store/records.js';
import { readStandings } from '../../store/standings.js';
import { SECOND } from '../../time.js';
import type { Core } from '../core.js';
import { sparingSend } from '../messages/follow.js';
import { expireLease } from '../messages/transitions.js';
import type { Presence } from '../presence.js';
import { carrierOf, nextProbe } from './faults.js';
import { Lane } from './lane.js';

/** How long a stopping worker waits for the database to take its last results. */
const PATIENCE_AT_STOP = 20 * SECOND;

/** Returns messages whose worker never reported. Returns how many. */
export async function returnExpiredLeases(core: Core, now: number): Promise<number> {
  const { lease, retry } = core.config;
  if (!(await readExpiredLeases(core.store.own, now - lease)).length) return 0;
  const ids = await sparingSend(core, async (tx, touchSend) => {
    const expired = await readExpiredLeases(tx, now - lease);
    await saveChanges(
      tx,
      expired.map((record) => expireLease(record, retry, now)),
      { touchSend },
    );
    return expired.map((record) => record.id);
  });
  if (ids.length) core.log.warn({ ids }, 'Leases expired; these messages may be repeated');
  return ids.length;
}

/** A lane for each account, so that one that is paused or slow delays no other. */
export class Sender {
  private readonly lanes = new Map<string, Lane>();
  /** The accounts that failures had paused at the last look. */
  private faulty = new Set<string>();

  constructor(
    private readonly core: Core,
    presence: Presence,
  ) {
    for (const account of core.config.accounts.values())
      this.lanes.set(account.code, new Lane(core, account, presence));
  }

  get tally(): { sent: number; failed: number } {
    const sum = (name: 'sent' | 'failed'): number =>
      [...this.lanes.values()].reduce((total, lane) => total + lane.tally[name], 0);
    return { sent: sum('sent'), failed: sum('failed') };
  }

  wake(account: string): void {
    this.lanes.get(account)?.wake();
    const fallback = this.core.config.accounts.get(account)?.fallback;
    if (fallback && this.faulty.has(account)) this.lanes.get(fallback)?.wake();
  }

  wakeAll(): void {
    for (const lane of this.lanes.values()) lane.wake();
  }

  /** Asks the database what is due, so that nothing depends on a wake-up having arrived. */
  async wakeDue(now: number): Promise<void> {
    const { config, store, id } = this.core;
    const standings = await readStandings(store.own);
    this.faulty = new Set([...standings].flatMap(([code, standing]) => (standing.fault ? [code] : [])));
    for (const [code, lane] of this.lanes) {
      lane.tidy(now);
      const standing = standings.get(code);
      const probeIsDue =
        standing?.fault && !standing.pausedBy && now >= nextProbe(standing.fault, config.retry).untried;
      if (probeIsDue || standing?.holdings[id]?.wantsRoom) lane.wake();
      const carrier = carrierOf(code, config.accounts, standings);
      if (carrier && (await hasDue(store.own, code, now))) this.lanes.get(carrier)?.wake();
    }
  }

  async untilIdle(): Promise<void> {
    const lanes = [...this.lanes.values()];
    while (lanes.some((lane) => lane.isBusy)) await Promise.all(lanes.map((lane) => lane.untilIdle()));
  }

  async stop(): Promise<void> {
    const recorded = await Promise.all([...this.lanes.values()].map((lane) => lane.stop(PATIENCE_AT_STOP)));
    if (recorded.includes(false))
      this.core.log.error('Stopped with sends that the database did not record; they will be repeated');
  }
}
