import { readdirSync, readFileSync } from 'node:fs';
import { SetupError } from '../errors.js';
import { packageFile } from '../package-files.js';
import type { Store } from './store.js';

/** Each driver is loaded only if it is used: together they take a good part of a second. */
export async function openStore({ database, dataDir }: { database?: string; dataDir: string }): Promise<Store> {
  if (database) return (await import('./mssql/store.js')).openMssql(database);
  return (await import('./sqlite/store.js')).openSqlite(dataDir);
}

/** The numbered scripts of an engine, in order; the first leads to version 1. */
export function migrationScripts(engine: Store['engine']): string[] {
  const names = readdirSync(packageFile(`sql/${engine}`)).filter((name) => /^\d+-.*\.sql$/.test(name));
  return names.sort().map((name) => readFileSync(packageFile(`sql/${engine}/${name}`), 'utf8'));
}

/** The scripts that this database still needs. One that is ahead of the program is refused. */
export async function pendingScripts(store: Store): Promise<string[]> {
  const scripts = migrationScripts(store.engine);
  const version = await store.schemaVersion();
  if (version > scripts.length) {
    throw new SetupError(
      `The database has schema version ${version}, which is newer than this program's ${scripts.length}. Upgrade ERP Outbox.`,
    );
  }
  return scripts.slice(version);
}

/** SQL Server hides the tables that a login has no right to. */
export const SCHEMA_IS_MISSING =
  "The outbox_* tables are missing or old, or this login may not see them. Run `outbox migrate`, or run sql/mssql/grants.sql and add the login's user to outbox_service.";

/** The embedded database migrates itself. SQL Server's schema is changed only when a DBA asks. */
export async function requireSchema(store: Store): Promise<void> {
  const pending = await pendingScripts(store);
  if (store.engine === 'sqlite') await store.migrate(migrationScripts(store.engine));
  else if (pending.length) throw new SetupError(SCHEMA_IS_MISSING);
}
