import type { Kysely, RawBuilder } from 'kysely';
import type { Zone } from 'luxon';
import type { SetOperations } from './sets.js';
import type { Tables } from './tables.js';

export type Db = Kysely<Tables>;

/** The few expressions that the engines spell differently. */
export interface Syntax {
  /** A date or datetime column as `yyyy-mm-dd hh:mm:ss.fff`. */
  timeText(column: string): RawBuilder<string>;
  /** An ISO time without offset, in the form that compares with KIEDY. */
  timeValue(iso: string): RawBuilder<string>;
}

/** Where queries run: on the pool, or inside one transaction. */
export interface Session {
  db: Db;
  /** Passes over rows that another transaction has locked. Tables need an alias. */
  unlocked: Db;
  /** Sees uncommitted changes. Tables need an alias. */
  uncommitted: Db;
  syntax: Syntax;
}

export interface Transaction extends Session, SetOperations {
  /** Keeps attachments from being stored and cleared away at the same time. */
  lockAttachments(): Promise<void>;
}

export type Work<T> = (tx: Transaction) => Promise<T>;

export interface SqlTask {
  kind: 'procedure' | 'query';
  text: string;
  timeout: number;
}

export type TaskParams = Record<string, string | number | boolean | null>;

export interface TaskResult {
  columns: string[];
  rows: (string | number | null)[][];
}

export interface SendTableShape {
  columns: { name: string; type: string; length: number | null }[];
  /** The key columns of each index. */
  indexes: string[][];
}

/**
 * A database engine. Transactions resolve once the commit is on disk. Their work may be run again after a
 * deadlock or a neighbour's failure, so it must change nothing but the database.
 */
export interface Store {
  engine: 'sqlite' | 'mssql';
  /** For reads of `_send` on behalf of callers, which may wait for an ERP's transaction. */
  reader: Session;
  /** For the service's own reads, which callers cannot crowd out. */
  own: Session;
  /** A transaction that only adds. */
  write<T>(work: Work<T>): Promise<T>;
  /** A transaction under the application lock, which every change of state holds. */
  locked<T>(work: Work<T>): Promise<T>;

  /** Runs the scripts beyond the database's version, one migrator at a time. Returns the versions applied. */
  migrate(scripts: string[]): Promise<number[]>;
  /** 0 before the first migration. */
  schemaVersion(): Promise<number>;
  describeSendTable(): Promise<SendTableShape>;
  /** What would stop or slow the service, each with its remedy. */
  checkSetup(): Promise<{ failures: string[]; warnings: string[] }>;
  /** What a varchar column of `_send` would make of a text. */
  asStored(text: string): Promise<{ text: string; length: number }>;
  /** Whether a varchar column can lose characters. */
  hasCodePage: boolean;
  /** The zone of KIEDY. `likely` is used if it agrees with the database's clock, as it knows the clock changes. */
  zone(likely: string): Promise<Zone>;
  /** Runs on a connection of its own. Throws if the rows take more than `maxSize` characters. */
  runTask(
    task: SqlTask,
    params: TaskParams,
    limits: { maxSize: number; keepRows: boolean; signal: AbortSignal },
  ): Promise<TaskResult>;
  close(): Promise<void>;
}
