import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Account } from '../../config/accounts.js';
import { reasonOf } from '../../errors.js';
import type { Connection } from '../../mail/transports/transport.js';
import type { Session } from '../../store/store.js';
import { withoutAddresses } from '../../text.js';
import { countdownTo, MINUTE, runAfter } from '../../time.js';
import type { Core } from '../core.js';
import { circumstancesOf, sync } from '../erp-table/sync.js';
import { changeDespiteBlockedRows } from '../erp-table/write-back.js';
import type { Presence } from '../presence.js';
import { deliver, type Report } from './deliver.js';
import { IdleConnections } from './idle-connections.js';
import { loadOf } from './results.js';
import { type RoundInput, type RoundResult, runRound } from './round.js';

/** How long a finished send waits for others to share its commit. While the process has other work, waiting costs nothing. */
const GATHER = { whileIdle: 0.5, atMost: 20 };
/** How long a drain that has run dry waits for more mail, so that steady mail does not need a job for each message. */
const LINGER = 10;
const RETRY_ROUND_AFTER = 500;
/** Failures this close together are one series, although a round that claims nothing may succeed between them. */
const SERIES_GAP = 5000;

export interface Tally {
  sent: number;
  failed: number;
}

interface Finished {
  connection: Connection;
  report?: Report;
  login?: RoundInput['login'];
}

/**
 * The send loop of one account in one worker. It claims mail only during a drain, and records results at any time.
 * Nothing is fetched ahead, and a connection is free only once its result is committed, so a crash can repeat no more
 * messages than there are connections.
 */
export class Lane {
  readonly tally: Tally = { sent: 0, failed: 0 };
  isStopping = false;

  /** The result of the last round. */
  latest?: RoundResult;
  private readonly idle: IdleConnections;
  /** The sends of one round read their files in shared requests. */
  private readonly fileReader: Session;
  /** The number of recipients of each send. */
  private readonly underWay = new Map<Connection, { recipients: number }>();
  private finished: Finished[] = [];
  private abandoned: string[] = [];
  /** The tally as the last drain left it. */
  private told: Tally = { sent: 0, failed: 0 };
  private rounds = 0;
  private wanted = false;
  private failures?: { reason: string; since: number; lastAt: number };
  private lastRoundFailed = false;
  private gaveUp = false;
  private hasClaimed = false;
  private loop?: Promise<void>;
  private draining?: { end(): void; fail(error: unknown): void };
  private timer?: NodeJS.Timeout;
  private onAllFinished?: () => void;

  constructor(
    private readonly core: Core,
    readonly account: Account,
    private readonly presence: Pick<Presence, 'mayAct' | 'senders'>,
  ) {
    this.fileReader = core.store.gathering();
    this.idle = new IdleConnections(account, () => this.requestRound());
  }

  get isBusy(): boolean {
    return Boolean(this.loop || this.underWay.size || this.idle.closing);
  }

  /** Why rounds are failing, and since when on the monotonic clock. */
  get failing(): { reason: string; since: number } | undefined {
    const { failures } = this;
    return failures && (this.lastRoundFailed || performance.now() - failures.lastAt < SERIES_GAP)
      ? failures
      : undefined;
  }

  get isDraining(): boolean {
    return this.draining !== undefined;
  }

  /** Tells a drain under way that more mail is due. False if there is none. */
  nudge(): boolean {
    // With every connection in use, the next send to end brings a round anyway.
    if (this.draining && this.underWay.size < this.account.connections) this.requestRound();
    return this.isDraining;
  }

  /** Sends what is due, for at most this long, and asks to be woken for the rest. Returns the results since the last drain. */
  async drain(time: number): Promise<Tally> {
    if (this.isStopping || this.nudge()) return { sent: 0, failed: 0 };
    let limit: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve, reject) => {
      // At once, or a nudge could come between the end and its being noticed, and be lost.
      const close = (): void => {
        this.draining = undefined;
        clearTimeout(limit);
        clearTimeout(this.timer);
      };
      this.draining = {
        end: () => resolve(close()),
        fail: (error) => {
          close();
          reject(error);
        },
      };
      if (Number.isFinite(time)) limit = setTimeout(this.draining.end, time);
      this.requestRound();
    });
    const { nextAt, wantsRoom } = this.latest ?? {};
    const isUnfinished = this.isBusy || wantsRoom;
    if (!this.isStopping && (isUnfinished || nextAt))
      this.core.wake(this.account.code, isUnfinished ? undefined : nextAt);
    // The next drain may run on another worker, which must not keep room for this one.
    if (wantsRoom) this.requestRound();
    const { told, tally } = this;
    this.told = { ...tally };
    return { sent: tally.sent - told.sent, failed: tally.failed - told.failed };
  }

  private requestRound(): void {
    clearTimeout(this.timer);
    this.wanted = true;
    this.loop ??= this.run();
  }

  private async run(): Promise<void> {
    do {
      await this.gather();
      if (this.gaveUp) break;
      this.wanted = false;
      try {
        await this.round();
        this.lastRoundFailed = false;
      } catch (error) {
        const reason = reasonOf(error);
        if (reason !== this.failing?.reason)
          this.core.log.error({ account: this.account.code, reason }, 'Cannot record or claim; results are kept');
        const lastAt = performance.now();
        this.failures = { reason, since: this.failing?.since ?? lastAt, lastAt };
        this.lastRoundFailed = true;
        this.draining?.fail(error);
        this.wanted = true;
        await sleep(RETRY_ROUND_AFTER);
      }
    } while (this.wanted);
    this.loop = undefined;
    this.rest();
  }

  /** Ends the drain if nothing is under way. Otherwise looks again when something is next due. */
  private rest(): void {
    if (!this.draining) return;
    const { nextAt, wantsRoom } = this.latest ?? {};
    const wait = Math.min(wantsRoom ? RETRY_ROUND_AFTER / 2 : (nextAt ?? Infinity) - Date.now() + 1, MINUTE);
    if (this.isBusy || wantsRoom || wait < LINGER) this.timer = runAfter(wait, () => this.nudge());
    else this.timer = setTimeout(this.draining.end, LINGER);
  }

  private async gather(): Promise<void> {
    if (!this.underWay.size) return nextTurn();
    const start = performance.eventLoopUtilization();
    for (;;) {
      await new Promise<void>((resolve) => {
        this.onAllFinished = resolve;
        setTimeout(resolve, 1);
      });
      const { idle, active } = performance.eventLoopUtilization(start);
      if (!this.underWay.size || !this.finished.length || idle > GATHER.whileIdle || active > GATHER.atMost) return;
    }
  }

  private async round(): Promise<void> {
    const { core, account, idle } = this;
    const finished = this.finished.slice(0, core.store.messagesAtOnce);
    const unrecorded = this.finished.slice(finished.length);
    const mayClaim = Boolean(this.draining) && !this.isStopping && this.presence.mayAct;
    const busy = this.underWay.size + unrecorded.length + idle.closing;
    const input = {
      account,
      reports: finished.flatMap(({ report }) => report ?? []),
      login: finished.find(({ login }) => login)?.login,
      busy,
      open: busy + finished.length + idle.count,
      onTheWire: loadOf([...this.underWay.values(), ...unrecorded.flatMap(({ report }) => report ?? [])]),
      mayClaim,
      triesAtOnce: !this.hasClaimed,
    };
    const { zone } = await circumstancesOf(core, Date.now());
    let obstacle: unknown;
    const result = await changeDespiteBlockedRows(core, (batch, mayWriteBack, error) => {
      obstacle = error;
      // A conflict wrote nothing. After any other failure the commit is in doubt, and the next round gives its claims back.
      const abandoned = (batch.isRetry ? this.abandoned.slice(0, -1) : this.abandoned).slice(-100);
      const lease = `${core.id}.${account.code}.${++this.rounds}`;
      this.abandoned = [...abandoned, lease];
      return runRound(
        core,
        batch,
        { ...input, lease, abandoned },
        { config: core.config, zone, now: Date.now() },
        mayWriteBack,
      );
    });
    this.abandoned = [];
    this.hasClaimed ||= mayClaim;
    this.finished = this.finished.slice(finished.length);
    for (const { connection } of finished) idle.giveBack(connection);
    this.act(result);
    if (!mayClaim && finished.length && !this.isStopping) core.wake(account.code);
    // With no result to write back, it was the claim that failed, and no mail can leave.
    if (obstacle && !finished.length) throw obstacle;
    if (mayClaim && !obstacle) this.failures = undefined;
  }

  private act(result: RoundResult): void {
    const { core, account } = this;
    const { claimed, tryLogin, allowed, settled, unreadable, hasMore, helper, paused } = result;
    this.latest = { ...result, claimed: [], settled: [] };
    for (const message of claimed)
      this.begin(message.recipients, async (connection) => ({
        report: await deliver(core, this.fileReader, account, connection, message),
      }));
    if (tryLogin)
      this.begin(0, async (connection) => ({
        login: { failure: await connection.verify(countdownTo(Date.now() + core.config.lease / 2)) },
      }));
    this.idle.keep(this.isStopping ? 0 : allowed - this.underWay.size - this.finished.length);
    this.log(settled);
    if (paused) core.log.warn({ account: account.code, reason: withoutAddresses(paused) }, 'Account paused');
    if (helper) core.wake(helper);
    if (hasMore || this.finished.length) this.wanted = true;
    // If this fails, the sweep comes to the same rows.
    if (unreadable.length) sync(core, unreadable, Date.now()).catch(() => {});
  }

  private log(settled: RoundResult['settled']): void {
    const { core, account } = this;
    const sent: number[] = [];
    for (const { record, events } of settled) {
      const { id, state, lastError } = record;
      if (!events.length) continue;
      if (state === 'Y') sent.push(id);
      else {
        this.tally.failed++;
        core.log.warn(
          { id, account: account.code, state, reason: withoutAddresses(lastError ?? '') },
          state === 'D' ? 'Message is dead' : 'Attempt failed',
        );
      }
    }
    this.tally.sent += sent.length;
    if (sent.length) core.log.info({ account: account.code, ids: sent }, 'Sent');
  }

  private begin(recipients: number, work: (connection: Connection) => Promise<Omit<Finished, 'connection'>>): void {
    const connection = this.idle.take();
    this.underWay.set(connection, { recipients });
    void work(connection).then((result) => {
      this.underWay.delete(connection);
      this.finished.push({ connection, ...result });
      if (!this.underWay.size) this.onAllFinished?.();
      this.requestRound();
    });
  }

  tidy(): void {
    // A round in progress counts on the idle connections that it was told of.
    if (!this.loop)
      this.idle.tidy(Math.floor(this.account.connections / Math.max(this.presence.senders, 1)) - this.underWay.size);
  }

  /** Stops claiming, and waits until the sends under way are recorded. False if the database stayed unavailable. */
  async stop(patience: number): Promise<boolean> {
    this.isStopping = true;
    if (this.latest?.isRegistered || this.idle.count) this.requestRound();
    while (this.underWay.size) await sleep(10);
    const giveUpAt = performance.now() + patience;
    while (this.isBusy && (!this.lastRoundFailed || (this.finished.length && performance.now() < giveUpAt)))
      await sleep(10);
    this.gaveUp = true;
    this.draining?.end();
    await this.idle.closeAll();
    return !this.finished.length;
  }
}
