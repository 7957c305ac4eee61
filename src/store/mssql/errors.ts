// What SQL Server's errors mean for the service.
import mssql from 'mssql';
import { reasonOf, StoreUnavailable } from '../../errors.js';
import { Conflict } from '../batch.js';
import { CONFLICT_NUMBER } from './steps.js';

/** A deadlock's victim, and a NOLOCK scan that lost its place. The statement has been undone. */
const UNDONE = [1205, 601];
const DUPLICATE = [2627, 2601];
const LOCK_TIMEOUT = 1222;
/** This connection leads to a server that is no longer the primary, or has been left inside a transaction. */
const STALE_CONNECTION = [3906, 976, 978, 983, 40197, 40613, 266];
/** Shutdown, a database that is offline or restoring, and a full disk or log. */
const UNAVAILABLE = [596, 6005, 922, 927, 942, 1101, 1105, 9002];
/** Azure's transient errors. It asks for seconds of rest after them, so they are not retried at once. */
const AZURE_BUSY = [615, 926, 4060, 4221, 10928, 10929, 40501, 49918, 49919, 49920];

/** The first error is the cause. The last may only say that the transaction ended, as after a trigger's ROLLBACK. */
function causeOf(error: unknown): unknown {
  const [first = error] = (error as { precedingErrors?: Error[] } | null)?.precedingErrors ?? [];
  return first;
}

export const firstReasonOf = (error: unknown): string => reasonOf(causeOf(error));

export const numberOf = (error: unknown): number => Number((causeOf(error) as { number?: unknown } | null)?.number);

export const wasUndone = (error: unknown): boolean => UNDONE.includes(numberOf(error));

export const isLockTimeout = (error: unknown): boolean =>
  numberOf(error) === LOCK_TIMEOUT || /lock timeout/i.test(firstReasonOf(error));

export const needsNewConnections = (error: unknown): boolean =>
  STALE_CONNECTION.includes(numberOf(error)) || /in a read-only transaction/i.test(firstReasonOf(error));

export function translate(error: unknown): unknown {
  const { code, name } = (error ?? {}) as { code?: string; name?: string };
  const number = numberOf(error);
  const reason = firstReasonOf(error);
  // Two instances took the same key or adopted the same row; the second try finds it. A duplicate elsewhere is the ERP's.
  if (number === CONFLICT_NUMBER || (DUPLICATE.includes(number) && /outbox_/i.test(reason)))
    return new Conflict(reason);
  const isRefusal = code === 'EREQUEST' && number > 0;
  const isUnavailable = isRefusal
    ? [...UNDONE, ...UNAVAILABLE, ...AZURE_BUSY].includes(number) ||
      needsNewConnections(error) ||
      isLockTimeout(error) ||
      /terminating connection/i.test(reason)
    : error instanceof mssql.MSSQLError && code !== 'EPARAM';
  // The pool's own time-out comes as a plain error of its library.
  const isStarved = name === 'TimeoutError' || /^operation timed out|^aborted$/.test(reason);
  return isUnavailable || isStarved ? new StoreUnavailable(reason) : causeOf(error);
}
