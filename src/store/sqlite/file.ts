// The database as a file: whether it is still there, still whole, and still the same one.
import { existsSync, statSync, writeFileSync } from 'node:fs';
import { sql } from 'kysely';
import { reasonOf, SetupError, StoreUnavailable } from '../../errors.js';
import { SqliteReader } from './reader.js';
import { isDamage } from './session.js';

/** A file up to this size is checked before a commit counts. A larger one is checked in the background. */
const QUICK_TO_CHECK = 4 * 1024 * 1024;
/** Checking in the background takes about this share of the time. */
const SHARE_OF_TIME = 0.01;

const markerOf = (path: string): string => `${path}.created`;

/** Without this, a deleted database would be replaced by an empty one, and nobody would know that mail was lost. */
export function refuseIfDeleted(path: string): void {
  if (existsSync(markerOf(path)) && !statSync(path, { throwIfNoEntry: false })?.size) {
    throw new SetupError(
      `${path} was deleted or emptied. Restore it from a backup. To start with an empty database, delete ${markerOf(path)} and any outbox.db-wal.`,
    );
  }
}

export function noteCreated(path: string): void {
  if (!existsSync(markerOf(path)))
    writeFileSync(
      markerOf(path),
      'While this file exists, ERP Outbox does not replace a missing database with an empty one.\n',
    );
}

/**
 * A copy of a file has another number and time of birth. Neither changes with a restart, a rename, or a new container
 * on the same volume. Where the file system keeps no time of birth, Node gives 0 or the time of the last change.
 */
export function placeOf(path: string): string {
  const { ino, birthtimeNs, ctimeNs } = statSync(path, { bigint: true });
  return `file ${ino};${birthtimeNs && birthtimeNs !== ctimeNs ? ` born ${birthtimeNs};` : ''}`;
}

export const isSamePlace = (recorded: string, present: string): boolean =>
  recorded.startsWith(present) || present.startsWith(recorded);

/** What is wrong with the file, if anything. Uses a new connection, since an old one answers from its cache. */
export async function findDamage(path: string): Promise<string | undefined> {
  const reader = new SqliteReader(path);
  try {
    const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(reader.session.db);
    const verdict = rows[0]?.quick_check;
    return verdict === 'ok' ? undefined : verdict;
  } catch (error) {
    if (isDamage((error as Error).cause)) return reasonOf(error);
    throw error;
  } finally {
    await reader.close();
  }
}

/** SQLite goes on writing to a file that was deleted or overwritten under it, and reports success. */
export class FileWatch {
  private readonly numbers: (number | undefined)[];
  private checked = { modifiedAt: 0, restUntil: 0 };
  private checking?: Promise<void>;
  private trouble?: string;

  constructor(private readonly path: string) {
    this.numbers = this.stat().map((file) => file?.ino);
  }

  private stat() {
    return [this.path, `${this.path}-wal`].map((path) => statSync(path, { throwIfNoEntry: false }));
  }

  /** Throws once the file is known to be gone or damaged, until the service is restarted. */
  async check(): Promise<void> {
    const files = this.stat();
    if (files.some((file, index) => file?.ino !== this.numbers[index])) this.trouble = 'was deleted or replaced';
    const { mtimeMs = 0, size = 0 } = files[0] ?? {};
    const isSmall = size <= QUICK_TO_CHECK;
    if (
      !this.trouble &&
      mtimeMs !== this.checked.modifiedAt &&
      (isSmall || performance.now() > this.checked.restUntil)
    ) {
      this.checking ??= this.examine(mtimeMs);
      if (isSmall) await this.checking;
    }
    if (this.trouble)
      throw new StoreUnavailable(`${this.path} ${this.trouble}. Stop the service and restore it from a backup`);
  }

  private async examine(modifiedAt: number): Promise<void> {
    const startedAt = performance.now();
    // A file that cannot be read just now makes the commit itself fail.
    const damage = await findDamage(this.path).catch(() => undefined);
    if (damage) this.trouble = `is damaged (${damage})`;
    this.checked = { modifiedAt, restUntil: startedAt + (performance.now() - startedAt) / SHARE_OF_TIME };
    this.checking = undefined;
  }
}
