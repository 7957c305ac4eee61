import { hostname } from 'node:os';
import { openCore } from '../app.js';
import { loadConfig } from '../config/config.js';
import { reasonOf, SetupError, StoreUnavailable } from '../errors.js';
import { createLog } from '../log.js';
import type { Core } from '../services/core.js';
import { compareShape, survey } from '../services/erp-table/survey.js';
import { confirmMoved, takeOver } from '../services/erp-table/take-over.js';
import { upgradeData } from '../services/erp-table/upgrade.js';
import { readSendingLock } from '../services/presence.js';
import { migrationScripts, pendingScripts } from '../store/open.js';
import { plural } from '../text.js';
import { print, table } from './output.js';

export interface MigrateOptions {
  takeOver?: boolean;
  moved?: boolean;
  print?: boolean;
}

const ACTOR = `command line (${process.env.USER ?? process.env.USERNAME ?? 'unknown user'} on ${hostname()})`;

function section(title: string, lines: string[]): void {
  if (lines.length) print(`\n${title}\n${lines.map((line) => `  ${line}`).join('\n')}`);
}

async function report(core: Core): Promise<void> {
  const { differences, missingIndexes } = compareShape(await core.store.describeSendTable());
  const { byAch, oldest, unknownAccounts, unknownTemplates, unknownLogins } = await survey(core);
  const meaning = (ach: string | null): string =>
    ach === '0' ? 'waiting' : ach === '1' ? 'sent' : ach?.toUpperCase() === 'X' ? 'cancelled' : 'shown as held';
  section(
    'Rows in _send',
    table([['ACH', 'Rows', 'Meaning'], ...byAch.map(({ ACH, total }) => [ACH ?? 'NULL', total, meaning(ACH)])]).split(
      '\n',
    ),
  );
  if (oldest) print(`  The oldest waiting row was written at ${oldest}.`);
  section('Columns that differ', differences);
  section('Warning: no index on', missingIndexes);
  section('Accounts in recent rows that the configuration lacks', unknownAccounts);
  section('Templates that recent rows need and that are not stored', unknownTemplates);
  section('Send-as logins in recent rows that are not in outbox_user', unknownLogins);
  print('');
}

async function printScripts({ store }: Core): Promise<number> {
  const scripts = await pendingScripts(store).catch((error) => {
    if (!(error instanceof StoreUnavailable)) throw error;
    print('-- The database could not be reached, so these are all the scripts. Skip those that it has had.');
    return migrationScripts(store.engine);
  });
  print(
    scripts.map((script) => (store.engine === 'mssql' ? `${script}GO\n` : script)).join('\n') ||
      '-- The schema is up to date.',
  );
  return 0;
}

async function run(core: Core, options: MigrateOptions): Promise<number> {
  const { store } = core;
  await pendingScripts(store);
  const shape = await store.describeSendTable();
  const { missingColumns } = compareShape(shape);
  if (shape.columns.length && missingColumns.length) {
    throw new SetupError(
      `The existing _send lacks the columns ${missingColumns.join(', ')}. The service never alters it; nothing was changed.`,
    );
  }
  const applied = await store.migrate(migrationScripts(store.engine));
  print(applied.length ? `Migrated to schema version ${applied.at(-1)}.` : 'The schema is up to date.');

  await upgradeData(core, (done, total) => print(`Upgraded ${done} of ${total} messages.`));

  if (options.moved) {
    await confirmMoved(core, ACTOR);
    print('Recorded the new place of this database. Sending goes on.');
    return 0;
  }
  const lock = await readSendingLock(store);
  if (!lock && !options.takeOver) return 0;
  // On a table of many years the report may run out of time, which must not prevent the take-over.
  await report(core).catch((error) => print(`The report on _send could not be made: ${reasonOf(error)}`));
  if (!options.takeOver) {
    print(
      `Nothing is sent from this database yet. ${lock}\nThe old sender must be stopped first, or mail will go out twice. Rows that are waiting then are held until someone requeues them.`,
    );
    return 1;
  }
  const { held, disabled } = await takeOver(core, ACTOR);
  print(
    `Taken over: ${plural(held, 'row')} held, ${plural(disabled, 'schedule')} disabled. The old sender must stay stopped.`,
  );
  if (held) print('To release held mail: outbox requeue --state H --since DATE --dry-run');
  return 0;
}

export async function migrate(options: MigrateOptions): Promise<number> {
  const config = loadConfig(process.env, { sends: false });
  if (options.print && !config.database) {
    print(migrationScripts('sqlite').join('\n'));
    return 0;
  }
  const core = await openCore(config, createLog('stderr'));
  try {
    return await (options.print ? printScripts(core) : run(core, options));
  } finally {
    await core.store.close();
  }
}
