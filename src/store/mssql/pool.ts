import mssql, { type ConnectionPool, type config as MssqlConfig } from 'mssql';
import { reasonOf, StoreUnavailable } from '../../errors.js';

/** A pool that connects when first used, and tries again if that fails. */
export class LazyPool {
  private pool?: Promise<ConnectionPool>;
  private connected?: ConnectionPool;

  constructor(
    private readonly config: MssqlConfig,
    /** A pool that only reads is never refused by a read-only server, so it is renewed with this one. */
    private readonly readers?: LazyPool,
  ) {}

  get(): Promise<ConnectionPool> {
    this.pool ??= this.connect().catch((error) => {
      this.pool = undefined;
      throw new StoreUnavailable(reasonOf(error));
    });
    return this.pool;
  }

  private connect(): Promise<ConnectionPool> {
    const { config } = this;
    const pool = new mssql.ConnectionPool({
      ...config,
      // The default check is a SELECT 1 before every statement, which doubles the round trips.
      validateConnection: 'socket',
      pool: { ...config.pool, acquireTimeoutMillis: (config.connectionTimeout ?? 0) + 1000 },
    } as MssqlConfig);
    // A broken idle connection is dropped by the pool; whoever needs the database next is told.
    pool.on('error', () => {});
    this.connected = pool;
    return pool.connect();
  }

  /** After a failover by DNS, open connections still lead to the old server. Those in use end their work first. */
  renew(stale: ConnectionPool): void {
    if (stale !== this.connected) return;
    this.pool = undefined;
    this.connected = undefined;
    stale.close().catch(() => {});
    if (this.readers?.connected) this.readers.renew(this.readers.connected);
  }

  async close(): Promise<void> {
    const pool = await this.pool?.catch(() => undefined);
    await pool?.close();
  }
}
