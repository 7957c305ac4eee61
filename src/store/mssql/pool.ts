import mssql, { type ConnectionPool, type config as MssqlConfig } from 'mssql';
import { reasonOf, StoreUnavailable } from '../../errors.js';

// Deadlock victim, a NOLOCK scan that lost its place, and Azure's "try again" errors. The statement has been undone.
const TRY_AGAIN = [1205, 601, 40197, 40501, 40613];
// Two instances took the same idempotency key; the second run finds it.
const DUPLICATE = [2627, 2601];
const LOCK_TIMEOUT = 1222;
// Shutdown, a database that is offline, restoring, read-only or a secondary, and a full disk or log.
const AWAY = [596, 6005, 922, 927, 942, 976, 978, 983, 3906, 1101, 1105, 9002];

const numberOf = (error: unknown): number => Number((error as { number?: unknown } | null)?.number);

export const isWorthRetrying = (error: unknown): boolean => [...TRY_AGAIN, ...DUPLICATE].includes(numberOf(error));

export function translate(error: unknown): unknown {
  const { code, name } = (error ?? {}) as { code?: string; name?: string };
  const number = numberOf(error);
  const refusedStatement = code === 'EREQUEST' && number > 0;
  const away = refusedStatement
    ? [...TRY_AGAIN, ...AWAY, LOCK_TIMEOUT].includes(number) ||
      /lock timeout|terminating connection/i.test(reasonOf(error))
    : error instanceof mssql.MSSQLError && code !== 'EPARAM';
  // The pool's own time-out comes as a plain error of its library.
  const starved = name === 'TimeoutError' || /^operation timed out|^aborted$/.test(reasonOf(error));
  return away || starved ? new StoreUnavailable(reasonOf(error)) : error;
}

/** A pool that connects when first used, and tries again if that fails. */
export class LazyPool {
  private pool?: Promise<ConnectionPool>;

  constructor(private readonly config: MssqlConfig) {}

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
    return pool.connect();
  }

  async close(): Promise<void> {
    const pool = await this.pool?.catch(() => undefined);
    await pool?.close();
  }
}
