import { FixedOffsetZone, IANAZone } from 'luxon';
import type { config as MssqlConfig } from 'mssql';
import { reasonOf, SetupError, StoreUnavailable } from '../../errors.js';
import { MINUTE, SECOND } from '../../time.js';
import { Batch, retryingConflicts } from '../batch.js';
import type { Store } from '../store.js';
import * as catalog from './catalog.js';
import { channelOn, inTransaction, retrying, runnerOn } from './channel.js';
import { CodePages } from './code-pages.js';
import { commitSteps, MESSAGES_A_REQUEST } from './commit.js';
import { readConnectionString } from './connection-string.js';
import { LazyPool } from './pool.js';
import { type Run, rowsOf } from './request.js';
import { sessionOver } from './session.js';
import { checkTask, runTask } from './task.js';

/** How long a request waits for locked rows. */
const PATIENCE = { caller: 5 * SECOND, internal: SECOND, migration: 20 * SECOND };

export async function lockMigrations(run: Run): Promise<void> {
  const result = await run(`declare @granted int, @resource nvarchar(255) = N'outbox_migrate in ' + db_name();
    exec @granted = sp_getapplock @Resource = @resource, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = ${PATIENCE.migration};
    select @granted as granted`);
  const [{ granted = -1 } = {}] = rowsOf<{ granted: number }>(result);
  if (granted < 0) throw new StoreUnavailable('Another process is migrating this database');
}

/** Building an index over years of mail may take longer than any request otherwise does. */
async function migrate(config: MssqlConfig, scripts: string[]): Promise<number[]> {
  const pool = new LazyPool({ ...config, requestTimeout: 0 });
  try {
    return await retrying(pool, (connections) =>
      inTransaction(connections, async (transaction) => {
        const run = runnerOn(transaction, PATIENCE.migration);
        await lockMigrations(run);
        const from = await catalog.schemaVersion(run);
        for (const batch of scripts.slice(from).flatMap((script) => script.split(/^GO\r?$/m)))
          await transaction.request().batch(batch);
        return scripts.slice(from).map((_, index) => from + index + 1);
      }),
    );
  } catch (error) {
    if (error instanceof StoreUnavailable) throw error;
    throw new SetupError(`The database refused the migration, and nothing was changed: ${reasonOf(error)}`);
  } finally {
    await pool.close();
  }
}

export function openMssql(connectionString: string): Store {
  const config = readConnectionString(connectionString);
  // Apart, so that status calls waiting on an ERP's transaction leave connections for sending and enqueueing.
  const callers = new LazyPool(config);
  const service = new LazyPool(config, callers);
  const hurried = channelOn(service, PATIENCE.internal);
  const patient = channelOn(service, PATIENCE.caller);
  // The catalog is locked while another process migrates.
  const schema = channelOn(service, PATIENCE.migration).run;
  const internal = sessionOver(hurried.run);
  const codePages = new CodePages(hurried.run);
  let offset: { minutes: number; readAt: number } | undefined;

  return {
    engine: 'mssql',
    reader: sessionOver(channelOn(callers, PATIENCE.caller).run),
    internal,
    gathering: () => sessionOver(hurried.run, { gatherFor: 3 }),

    change: (decide) =>
      retryingConflicts(async (isRetry) => {
        const batch = new Batch(sessionOver(hurried.run, { gatherFor: 0 }), isRetry);
        const result = await decide(batch);
        const { steps } = batch;
        await commitSteps(steps.some(({ kind }) => kind === 'new messages') ? patient : hurried, steps);
        return result;
      }),
    messagesAtOnce: MESSAGES_A_REQUEST,
    place: async ({ db }) => (await db.selectFrom('outbox_place').select('place').executeTakeFirstOrThrow()).place,
    isSamePlace: (recorded, present) => recorded === present,

    migrate: (scripts) => migrate(config, scripts),
    schemaVersion: () => catalog.schemaVersion(schema),
    describeSendTable: () => catalog.describeSendTable(schema),
    checkSetup: () => catalog.checkSetup(hurried.run),

    hasCodePage: true,
    asStored: (text) => codePages.asStored(text),
    foreseeLosses: (texts) => codePages.foreseeLosses(texts),

    async zone(likely) {
      if (!offset || performance.now() - offset.readAt > MINUTE)
        offset = { minutes: await catalog.utcOffset(hurried.run), readAt: performance.now() };
      const zone = IANAZone.create(likely);
      const readAt = Date.now() - (performance.now() - offset.readAt);
      return zone.offset(readAt) === offset.minutes ? zone : FixedOffsetZone.instance(offset.minutes);
    },

    checkTask: (task) => checkTask(config, task),
    runTask: (...request) => runTask(config, ...request),

    // Its files, log and backups are the DBA's.
    wipe: async () => {},
    async close() {
      await Promise.all([callers.close(), service.close()]);
    },
  };
}
