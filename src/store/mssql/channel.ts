// Requests and transactions on a pool, with the settings and the retries that all of them get.
import { setTimeout as sleep } from 'node:timers/promises';
import mssql, { type ConnectionPool, type Request } from 'mssql';
import { reasonOf, StoreUnavailable } from '../../errors.js';
import type { Channel } from './commit.js';
import { isLockTimeout, needsNewConnections, translate, wasUndone } from './errors.js';
import type { LazyPool } from './pool.js';
import type { Run } from './request.js';

const TRIES_AFTER_DEADLOCK = 5;
/** The server takes up to 5 s to find a deadlock, so one usually arrives as a lock time-out, and a second try ends it. */
const TRIES_AFTER_TIMEOUT = 2;

// SQL Server forgets these when a parameterised statement ends, so each request carries them.
export const settings = (lockTimeout: number): string =>
  `set xact_abort on; set deadlock_priority low; set lock_timeout ${lockTimeout};\n`;

export async function retrying<T>(pool: LazyPool, work: (connections: ConnectionPool) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    const connections = await pool.get();
    try {
      return await work(connections);
    } catch (error) {
      if (needsNewConnections(error)) pool.renew(connections);
      const allowed = wasUndone(error) ? TRIES_AFTER_DEADLOCK : isLockTimeout(error) ? TRIES_AFTER_TIMEOUT : 1;
      if (tries >= allowed) throw translate(error);
      await sleep(Math.random() * 20 * tries);
    }
  }
}

export async function inTransaction<T>(
  connections: ConnectionPool,
  work: (transaction: mssql.Transaction) => Promise<T>,
): Promise<T> {
  const transaction = new mssql.Transaction(connections);
  await transaction.begin(mssql.ISOLATION_LEVEL.READ_COMMITTED);
  try {
    const result = await work(transaction);
    // A commit that fails may still have happened, so it is never run again.
    await transaction.commit().catch((error) => {
      throw new StoreUnavailable(reasonOf(error));
    });
    return result;
  } catch (error) {
    // If the server has already ended the transaction, the rollback's own error would hide the cause.
    await transaction.rollback().catch(() => {});
    throw error;
  }
}

export const runnerOn =
  (source: { request(): Request }, lockTimeout: number): Run =>
  (text, bind) => {
    const request = source.request();
    bind?.(request);
    return request.query(settings(lockTimeout) + text);
  };

/** `patience` is how long a request waits for locked rows, over all its tries. */
export function channelOn(pool: LazyPool, patience: number): Channel {
  const lockTimeout = patience / TRIES_AFTER_TIMEOUT;
  return {
    run: (text, bind) => retrying(pool, (connections) => runnerOn(connections, lockTimeout)(text, bind)),
    inTransaction: (work) =>
      retrying(pool, (connections) =>
        inTransaction(connections, (transaction) => work(runnerOn(transaction, lockTimeout))),
      ),
  };
}
