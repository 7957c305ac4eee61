import { setTimeout as sleep } from 'node:timers/promises';
import { FixedOffsetZone, IANAZone } from 'luxon';
import mssql, { type Request } from 'mssql';
import { reasonOf, SetupError, StoreUnavailable } from '../../errors.js';
import { MINUTE, SECOND } from '../../time.js';
import type { Store, Work } from '../store.js';
import * as catalog from './catalog.js';
import { readConnectionString } from './connection-string.js';
import { isWorthRetrying, LazyPool, translate } from './pool.js';
import { type Run, rowsOf, sessionOver } from './session.js';
import { mssqlSets } from './sets.js';
import { runTask } from './task.js';

/** How long a statement waits for a locked row. Whoever holds the application lock keeps every worker waiting too. */
const PATIENCE = { caller: 5 * SECOND, own: SECOND, underLock: 300, migration: 20 * SECOND };
const TRIES = 5;

// SQL Server forgets these when a parameterised statement ends, so each statement carries them.
export const settings = (patience: number): string =>
  `set xact_abort on; set deadlock_priority low; set lock_timeout ${patience};\n`;

function runner(newRequest: () => Request | Promise<Request>, patience: number): Run {
  return async (text, bind) => {
    const request = await newRequest();
    bind?.(request);
    return request.query(settings(patience) + text);
  };
}

async function retrying<T>(work: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (tries === TRIES || !isWorthRetrying(error)) throw translate(error);
      await sleep(Math.random() * 20 * tries);
    }
  }
}

function onPool(pool: LazyPool, patience: number): Run {
  const run = runner(async () => (await pool.get()).request(), patience);
  return (text, bind) => retrying(() => run(text, bind));
}

export async function applicationLock(run: Run, resource: string, wait: number): Promise<void> {
  const result =
    await run(`set lock_timeout ${wait}; declare @granted int, @resource nvarchar(255) = N'${resource} in ' + db_name();
    exec @granted = sp_getapplock @Resource = @resource, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = ${wait};
    select @granted as granted`);
  const [{ granted = -1 } = {}] = rowsOf<{ granted: number }>(result);
  if (granted < 0) throw new StoreUnavailable(`Another process holds the lock ${resource}`);
}

function inTransaction<T>(pool: LazyPool, work: (transaction: mssql.Transaction) => Promise<T>): Promise<T> {
  return retrying(async () => {
    const transaction = new mssql.Transaction(await pool.get());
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
  });
}

export function openMssql(connectionString: string): Store {
  const config = readConnectionString(connectionString);
  // Apart, so that status calls waiting on an ERP's transaction leave connections for sending and enqueueing.
  const callers = new LazyPool(config);
  const service = new LazyPool(config);
  const own = onPool(service, PATIENCE.own);
  // The catalog is locked while another process migrates.
  const schema = onPool(service, PATIENCE.migration);

  const transact = <T>(work: Work<T>, underLock: boolean): Promise<T> =>
    inTransaction(service, async (transaction) => {
      const run = runner(() => transaction.request(), underLock ? PATIENCE.underLock : PATIENCE.caller);
      if (underLock) await applicationLock(run, 'outbox_state', 10 * SECOND);
      return work({
        ...sessionOver(run),
        ...mssqlSets(run),
        lockAttachments: () => applicationLock(run, 'outbox_attachments', 20 * SECOND),
      });
    });

  let collation: string | undefined;
  let offset = { minutes: 0, readAt: 0 };

  return {
    engine: 'mssql',
    reader: sessionOver(onPool(callers, PATIENCE.caller)),
    own: sessionOver(own),
    write: (work) => transact(work, false),
    locked: (work) => transact(work, true),

    migrate: (scripts) =>
      inTransaction(service, async (transaction) => {
        const run = runner(() => transaction.request(), PATIENCE.migration);
        await applicationLock(run, 'outbox_migrate', PATIENCE.migration);
        const from = await catalog.schemaVersion(run);
        for (const script of scripts.slice(from)) await transaction.request().batch(script);
        return scripts.slice(from).map((_, index) => from + index + 1);
      }).catch((error) => {
        if (!(error instanceof mssql.RequestError)) throw error;
        // The first error is the cause; the last may only say that the transaction ended.
        const [first = error] = (error as { precedingErrors?: Error[] }).precedingErrors ?? [];
        throw new SetupError(`The database refused the migration, and nothing was changed: ${reasonOf(first)}`);
      }),
    schemaVersion: () => catalog.schemaVersion(schema),
    describeSendTable: () => catalog.describeSendTable(schema),
    checkSetup: () => catalog.checkSetup(own),

    hasCodePage: true,
    async asStored(text) {
      collation ??= await catalog.sendTableCollation(own);
      return catalog.asStored(own, collation, text);
    },

    async zone(likely) {
      const now = Date.now();
      if (now - offset.readAt > MINUTE) offset = { minutes: await catalog.utcOffset(own), readAt: now };
      const zone = IANAZone.create(likely);
      return zone.offset(offset.readAt) === offset.minutes ? zone : FixedOffsetZone.instance(offset.minutes);
    },

    runTask: (...request) => runTask(config, ...request),

    async close() {
      await Promise.all([callers.close(), service.close()]);
    },
  };
}
