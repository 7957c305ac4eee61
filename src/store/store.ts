import type { Kysely, RawBuilder } from 'kysely';
import type { Zone } from 'luxon';
import type { Batch } from './batch.js';
import type { Tables } from './tables.js';

export type Db = Kysely<Tables>;
/** Writes go through a `Batch`. */
export type Reader = Pick<Db, 'selectFrom' | 'getExecutor'>;

/** The few expressions that the engines spell differently. */
export interface Syntax {
  /** A date or datetime column as `yyyy-mm-dd hh:mm:ss.fff`. */
  timeText(column: string): RawBuilder<string>;
  /** An ISO time without offset, in the form that compares with KIEDY. */
  timeValue(iso: string): RawBuilder<string>;
  /** A column of `_send` as the type that it should have. SQLite lets any column hold any value. */
  text(column: string): string;
  integer(column: string): string;
  /** A binary column as bytes, and how many they are. */
  bytes(column: string): string;
  byteLength(column: string): string;
  /** Whether a column holds a text, in any letter case. */
  contains(column: string, text: string): RawBuilder<boolean>;
  /** Makes text that has the collation of `_send` comparable with the service's other tables. */
  ownCollation: string;
  /** The hint, after a table's alias, that passes over locked rows. */
  skipLocked: string;
  /** `_send` as `s`, with the rows that are read kept from other writers until the commit. */
  lockedRows: string;
  /** Ends a statement whose best plan depends on its values, so that none is kept. */
  planAnew: string;
}

/** Where reads run. */
export interface Session {
  db: Reader;
  /** Passes over rows that another transaction has locked. Tables need an alias. */
  skipLocked: Reader;
  /** Sees uncommitted changes. Tables need an alias. */
  uncommitted: Reader;
  syntax: Syntax;
}

export interface SqlTask {
  kind: 'procedure' | 'query';
  text: string;
  timeout: number;
}

export type TaskParams = Record<string, string | number | boolean | null>;

/** A value of a query's result. `decimal` has every digit of a number, which a double may not be able to hold. */
export type Cell = string | number | null | { decimal: string };

export interface TaskResult {
  columns: string[];
  rows: Cell[][];
}

export interface SendTableShape {
  columns: { name: string; type: string; length: number | null }[];
  /** The key columns of each index. */
  indexes: string[][];
}

/** A database engine. */
export interface Store {
  engine: 'sqlite' | 'mssql';
  /** For reads of `_send` on behalf of callers, which may wait for an ERP's transaction. */
  reader: Session;
  /** For the service's own reads, which callers cannot crowd out. */
  internal: Session;
  /** As `internal`, but reads that are asked for together share one request. For work that is in no hurry. */
  gathering(): Session;
  /**
   * Lets `decide` read and fill a batch, then writes the batch, and resolves once that is on disk. After a conflict
   * `decide` runs again, so it must change nothing but the batch.
   */
  change<T>(decide: (batch: Batch) => T | Promise<T>): Promise<T>;
  /** How many messages a change should cover, where it can be split. */
  messagesAtOnce: number;
  /** Which database this is. A restored copy has another place. */
  place(session: Session): Promise<string>;
  isSamePlace(recorded: string, present: string): boolean;

  /** Runs the scripts beyond the database's version, one migrator at a time. Returns the versions applied. */
  migrate(scripts: string[]): Promise<number[]>;
  /** 0 before the first migration. */
  schemaVersion(): Promise<number>;
  describeSendTable(): Promise<SendTableShape>;
  /** What would stop or slow the service, each with its remedy. */
  checkSetup(): Promise<{ failures: string[]; warnings: string[] }>;
  /** What a varchar column of `_send` would make of a text. */
  asStored(text: string): Promise<{ text: string; length: number }>;
  /** A function that says what each text column of `_send` will make of any of these texts. */
  foreseeLosses(texts: string[]): Promise<(column: string, text: string) => string>;
  /** Whether a varchar column can lose characters. */
  hasCodePage: boolean;
  /** The zone of KIEDY. `likely` is used if it agrees with the database's clock, as it knows the clock changes. */
  zone(likely: string): Promise<Zone>;
  /** Why the server would refuse the task, found without running it. */
  checkTask(task: SqlTask): Promise<string | undefined>;
  /** Runs on a connection of its own. Throws if the rows take more than `maxSize` characters. */
  runTask(
    task: SqlTask,
    params: TaskParams,
    limits: { maxSize: number; keepRows: boolean; signal: AbortSignal },
  ): Promise<TaskResult>;
  /** Makes sure that what was deleted is no longer in the database's files, where that is the service's to do. */
  wipe(): Promise<void>;
  close(): Promise<void>;
}
