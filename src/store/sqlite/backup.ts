import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Database from 'better-sqlite3';
import { reasonOf, SetupError } from '../../errors.js';
import { BACKUP_OWNER } from '../meta.js';

function using<T>(path: string, work: (database: Database.Database) => T): T {
  const database = new Database(path, { fileMustExist: true });
  try {
    return work(database);
  } finally {
    database.close();
  }
}

function isBackup(path: string): boolean {
  try {
    const readOwner = (database: Database.Database) =>
      database.prepare(`select value from outbox_meta where name = 'owner'`).pluck().get();
    return using(path, readOwner) === BACKUP_OWNER;
  } catch {
    return false;
  }
}

/** Copies one moment of the database while others write to it. Returns how many rows its `_send` has. */
export function backUp(dataDir: string, target: string): number {
  const source = join(dataDir, 'outbox.db');
  if (!existsSync(source)) throw new SetupError(`There is no ${source}. Check OUTBOX_DATA_DIR.`);
  // An earlier backup under the same name stays until the new one is whole.
  const draft = `${resolve(target)}.${process.pid}.part`;
  try {
    if (existsSync(target) && !isBackup(target)) throw new Error('it exists, and is no earlier backup');
    if (/-(wal|shm|journal)$/.test(target)) throw new Error('SQLite keeps that ending for its own files');
    writeFileSync(draft, '', { mode: 0o600 });
    using(source, (database) => database.prepare('vacuum into ?').run(draft));
    const rows = using(draft, (copy) => {
      copy.pragma('synchronous = FULL');
      copy.prepare(`insert or replace into outbox_meta (name, value) values ('owner', ?)`).run(BACKUP_OWNER);
      return copy.prepare('select count(*) from _send').pluck().get() as number;
    });
    renameSync(draft, target);
    return rows;
  } catch (error) {
    rmSync(draft, { force: true });
    throw new SetupError(`Cannot write ${target}: ${reasonOf(error)}`);
  }
}
