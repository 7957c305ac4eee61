import type { Account } from '../../config/accounts.js';
import { connectionsTo } from '../../mail/transports/connections.js';
import type { Connection } from '../../mail/transports/transport.js';
import { MINUTE, SECOND } from '../../time.js';

const IDLE_LIFETIME = MINUTE;
/** How long a connection beyond this worker's share may be idle. */
const SURPLUS_LIFETIME = SECOND / 4;

/** The connections of one account that one worker keeps open between sends. */
export class IdleConnections {
  /** A connection's place is given up only after its socket has closed. */
  closing = 0;
  private readonly connect: () => Connection;
  private readonly idle: { connection: Connection; since: number }[] = [];

  constructor(
    account: Account,
    private readonly onClosed: () => void,
  ) {
    this.connect = connectionsTo(account.transport);
  }

  get count(): number {
    return this.idle.length;
  }

  /** The one used last, or a new one. */
  take(): Connection {
    return this.idle.pop()?.connection ?? this.connect();
  }

  giveBack(connection: Connection): void {
    this.idle.push({ connection, since: performance.now() });
  }

  /** Closes the longest idle ones, until this many are left. */
  keep(count: number): void {
    for (const { connection } of this.idle.splice(0, Math.max(this.idle.length - count, 0))) {
      this.closing++;
      void connection.close().finally(() => {
        this.closing--;
        this.onClosed();
      });
    }
  }

  /** Closes those that have long been idle, and sooner those beyond a share. */
  tidy(share: number): void {
    const usedWithin = (time: number): number =>
      this.idle.filter(({ since }) => performance.now() - since <= time).length;
    this.keep(Math.min(usedWithin(IDLE_LIFETIME), Math.max(usedWithin(SURPLUS_LIFETIME), share)));
  }

  async closeAll(): Promise<void> {
    await Promise.all(this.idle.splice(0).map(({ connection }) => connection.close()));
  }
}
