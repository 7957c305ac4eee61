import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Account } from '../../config/accounts.js';
import { reasonOf } from '../../errors.js';
import { connectionsTo } from '../../mail/connections.js';
import type { Connection } from '../../mail/transport.js';
import { withoutAddresses } from '../../text.js';
import { MINUTE, SECOND } from '../../time.js';
import type { Core } from '../core.js';
import { circumstancesOf, follow, sparingSend } from '../messages/follow.js';
import type { Presence } from '../presence.js';
import { type Attempt, type Claimed, deliver } from './deliver.js';
import { loadOf, type RoundInput, type RoundResult, runRound } from './round.js';

const IDLE_LIFETIME = MINUTE;
/** How long a finished send waits for others to share its commit. */
const GATHER = 1;
const RETRY_ROUND_AFTER = 500;

interface Finished {
  connection: Connection;
  attempt?: Attempt;
  login?: RoundInput['login'];
}

/**
 * The send loop of one account in one worker. Nothing is fetched ahead, and a connection is free only once its
 * result is committed, so a crash can repeat no more messages than there are connections.
 */
export class Lane {
  readonly tally = { sent: 0, failed: 0 };
  /** Whether the account's standing lists this worker. */
  isRegistered = false;
  private readonly connect: () => Connection;
  private idle: { connection: Connection; since: number }[] = [];
  private readonly underWay = new Map<Connection, Pick<Claimed, 'recipients'>>();
  private finished: Finished[] = [];
  private closing = 0;
  private abandoned: string[] = [];
  private rounds = 0;
  private wanted = false;
  private stopping = false;
  private gaveUp = false;
  private hasClaimed = false;
  private loop?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private onAllFinished?: () => void;
  private lastError?: string;

  constructor(
    private readonly core: Core,
    readonly account: Account,
    private readonly presence: Pick<Presence, 'mayAct' | 'senders'>,
  ) {
    this.connect = connectionsTo(account.transport);
  }

  get isBusy(): boolean {
    return Boolean(this.loop || this.underWay.size || this.closing);
  }

  /** Asks for a round. With every connection in use, the next send to end brings one anyway. */
  wake(): void {
    if (this.underWay.size < this.account.connections) this.requestRound();
  }

  private requestRound(): void {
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
        this.lastError = undefined;
      } catch (error) {
        const reason = reasonOf(error);
        if (reason !== this.lastError)
          this.core.log.error({ account: this.account.code, reason }, 'Cannot record or claim; results are kept');
        this.lastError = reason;
        this.wanted = true;
        await sleep(RETRY_ROUND_AFTER);
      }
    } while (this.wanted);
    this.loop = undefined;
  }

  private async gather(): Promise<void> {
    if (!this.underWay.size) return nextTurn();
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, GATHER);
      this.onAllFinished = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private async round(): Promise<void> {
    const { core, account } = this;
    const finished = [...this.finished];
    const mayClaim = !this.stopping && this.presence.mayAct;
    const input: RoundInput = {
      account,
      attempts: finished.flatMap(({ attempt }) => attempt ?? []),
      login: finished.find(({ login }) => login)?.login,
      busy: this.underWay.size + this.closing,
      open: this.underWay.size + this.closing + finished.length + this.idle.length,
      onTheWire: loadOf([...this.underWay.values()]),
      mayClaim,
      probeAtOnce: !this.hasClaimed,
      lease: '',
      abandoned: [],
    };
    const { zone } = await circumstancesOf(core, Date.now());
    const result = await sparingSend(core, (tx, touchSend) => {
      // If this transaction's commit is left in doubt, the next one gives its claims back.
      const abandoned = this.abandoned.slice(-100);
      const lease = `${core.id}.${account.code}.${++this.rounds}`;
      this.abandoned = [...abandoned, lease];
      return runRound(
        core,
        tx,
        { ...input, lease, abandoned },
        { config: core.config, zone, now: Date.now() },
        touchSend,
      );
    });
    this.abandoned = [];
    this.hasClaimed ||= mayClaim;
    this.finished = this.finished.slice(finished.length);
    const since = Date.now();
    for (const { connection } of finished) this.idle.push({ connection, since });
    this.act(result);
  }

  private act({
    claimed,
    tryLogin,
    allowed,
    settled,
    unreadable,
    passedOver,
    nextAt,
    paused,
    isRegistered,
  }: RoundResult): void {
    const { core, account } = this;
    this.isRegistered = isRegistered;
    for (const message of claimed)
      this.begin(message, async (connection) => ({ attempt: await deliver(core, account, connection, message) }));
    if (tryLogin)
      this.begin({ recipients: 0 }, async (connection) => ({
        login: { failure: await connection.verify(Date.now() + core.config.lease / 2) },
      }));
    this.closeIdle(this.idle.length + this.underWay.size - (this.stopping ? 0 : allowed));
    this.report(settled);
    if (paused) core.log.warn({ account: account.code, reason: withoutAddresses(paused) }, 'Account paused');
    if (paused && account.fallback) core.wake(account.fallback);
    if (passedOver) this.wanted = true;
    // If this fails, the sweep comes to the same rows.
    if (unreadable.length) follow(core, unreadable, Date.now()).catch(() => {});
    clearTimeout(this.timer);
    if (nextAt && !this.stopping)
      this.timer = setTimeout(() => this.wake(), Math.min(nextAt - Date.now() + 1, MINUTE)).unref();
  }

  private report(settled: RoundResult['settled']): void {
    const { core, account } = this;
    const sent: number[] = [];
    for (const { record, events } of settled) {
      const { id, state, lastError, dueAt } = record;
      if (state === 'Y') sent.push(id);
      else if (events.length) {
        this.tally.failed++;
        core.log.warn(
          { id, account: account.code, state, reason: withoutAddresses(lastError ?? '') },
          state === 'D' ? 'Message is dead' : 'Attempt failed',
        );
        if (state === 'F' && dueAt > Date.now()) core.wake(record.account, dueAt);
      }
    }
    this.tally.sent += sent.length;
    if (sent.length) core.log.info({ account: account.code, ids: sent }, 'Sent');
  }

  private begin(
    { recipients }: Pick<Claimed, 'recipients'>,
    work: (connection: Connection) => Promise<Omit<Finished, 'connection'>>,
  ): void {
    const connection = this.idle.pop()?.connection ?? this.connect();
    this.underWay.set(connection, { recipients });
    void work(connection).then((result) => {
      this.underWay.delete(connection);
      this.finished.push({ connection, ...result });
      if (!this.underWay.size) this.onAllFinished?.();
      this.requestRound();
    });
  }

  /** A connection's place is given up only after its socket has closed. */
  private closeIdle(count: number): void {
    for (const { connection } of this.idle.splice(0, Math.max(count, 0))) {
      this.closing++;
      void connection.close().finally(() => {
        this.closing--;
        this.requestRound();
      });
    }
  }

  /** Closes connections that have long been idle, or that take up more than this worker's share. */
  tidy(now: number): void {
    // A round in progress counts on the idle connections that it was told of.
    if (this.loop) return;
    const share = Math.floor(this.account.connections / Math.max(this.presence.senders, 1));
    const idleFor = (time: number): number => this.idle.filter(({ since }) => now - since > time).length;
    this.closeIdle(
      Math.max(idleFor(IDLE_LIFETIME), Math.min(idleFor(SECOND / 4), this.idle.length + this.underWay.size - share)),
    );
  }

  async untilIdle(): Promise<void> {
    while (this.isBusy) await sleep(10);
  }

  /** Stops claiming, and waits until the sends under way are recorded. False if the database stayed away. */
  async stop(patience: number): Promise<boolean> {
    this.stopping = true;
    clearTimeout(this.timer);
    if (this.isRegistered || this.idle.length) this.requestRound();
    while (this.underWay.size) await sleep(10);
    const giveUpAt = Date.now() + patience;
    while (this.isBusy && (!this.lastError || (this.finished.length && Date.now() < giveUpAt))) await sleep(10);
    this.gaveUp = true;
    await Promise.all(this.idle.splice(0).map(({ connection }) => connection.close()));
    return !this.finished.length;
  }
}
