import { setTimeout as sleep } from 'node:timers/promises';
import { distrustFutureTimes } from '../../domain/account-state.js';
import { sourcesOf } from '../../domain/fallback.js';
import { newsOf } from '../../domain/news.js';
import { nextTryAt } from '../../domain/pace.js';
import { readAccounts, statesOf } from '../../store/accounts.js';
import type { Session } from '../../store/store.js';
import { SECOND } from '../../time.js';
import type { Core } from '../core.js';
import type { Presence } from '../presence.js';
import { Lane, type Tally } from './lane.js';
import { hasEvidenceToApply } from './results.js';
import { hasNothingLeftToTry } from './round.js';
import { dueLines } from './selection.js';

/** How long one job may keep claiming. Then it hands on to the next, which any worker may take. */
const DRAIN_TIME = 5 * SECOND;
/** How long a stopping worker waits for the database to take its last results. */
const PATIENCE_AT_STOP = 20 * SECOND;

/** A lane for each account, so that one that is paused or slow delays no other. */
export class Sender {
  private readonly lanes = new Map<string, Lane>();

  constructor(
    private readonly core: Core,
    presence: Presence,
  ) {
    for (const account of core.config.accounts.values())
      this.lanes.set(account.code, new Lane(core, account, presence));
  }

  /** Over all accounts, since the process began. */
  get tally(): Tally {
    const sum = (name: keyof Tally): number =>
      [...this.lanes.values()].reduce((total, lane) => total + lane.tally[name], 0);
    return { sent: sum('sent'), failed: sum('failed') };
  }

  /** The lanes whose rounds keep throwing. */
  get failing(): { name: string; reason: string; since: number }[] {
    return [...this.lanes].flatMap(([code, { failing }]) =>
      failing ? { name: `sending on ${code}`, ...failing } : [],
    );
  }

  /** The work of a `send` job. Another worker may have an account that this one lacks. */
  async drain(account: string): Promise<Tally> {
    return (await this.lanes.get(account)?.drain(DRAIN_TIME)) ?? { sent: 0, failed: 0 };
  }

  /** False if no job is draining the account in this process. */
  nudge(account: string): boolean {
    return this.lanes.get(account)?.nudge() ?? false;
  }

  /** Asks the database what is due, and wakes those accounts, so that nothing depends on a wake-up having arrived. */
  async wakeDue(session: Session, now: number): Promise<void> {
    const { config, wake } = this.core;
    const stored = await readAccounts(session, [...this.lanes.keys()]);
    const accounts = { settings: config.accounts, states: statesOf(stored) };
    for (const [code, lane] of this.lanes) {
      lane.tidy();
      const state = accounts.states.get(code);
      const mayTry = state && !state.pausedBy && (nextTryAt(state, config.retry) ?? now) <= now;
      const hasWork =
        !state ||
        (mayTry && (state.fault || dueLines(sourcesOf(code, accounts), stored, now).length)) ||
        newsOf(state, config.retry, now) ||
        hasEvidenceToApply(state) ||
        hasNothingLeftToTry(code, stored, accounts, now) ||
        distrustFutureTimes(state, now);
      if (hasWork) wake(code);
    }
  }

  /** Resolves once all that is due has been tried. A slowed account gets a little time to find its good mail among the bad. */
  async drainAll(): Promise<void> {
    const lanes = [...this.lanes.values()];
    const stopAt = performance.now() + 2 * this.core.config.retry.base;
    // An account may wake its fallback, whose job is not waited for here, so the lanes themselves are watched.
    await Promise.all(lanes.map((lane) => lane.drain(DRAIN_TIME)));
    const isAtWork = (lane: Lane): boolean =>
      (lane.isBusy && !lane.failing) ||
      lane.isDraining ||
      (Boolean(lane.latest?.holdsBackUntried) && performance.now() < stopAt && !lane.isStopping);
    while (lanes.some(isAtWork)) await sleep(10);
  }

  async stop(): Promise<void> {
    const recorded = await Promise.all([...this.lanes.values()].map((lane) => lane.stop(PATIENCE_AT_STOP)));
    if (recorded.includes(false))
      this.core.log.error('Stopped with sends that the database did not record; they will be repeated');
  }
}
