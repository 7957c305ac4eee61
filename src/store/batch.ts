// A change is data: a list of steps that an engine writes in one transaction, whole or not at all.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Compilable, CompiledQuery } from 'kysely';
import type { MessageRecord } from '../domain/message.js';
import { StoreUnavailable } from '../errors.js';
import type { BulkTable } from './columns.js';
import type { Db, Session } from './store.js';
import type { FeedEntry, NewSendRow } from './tables.js';

/** An id that the database gives out. Later steps of the batch can use it as a value, and callers after the commit. */
export class NewId {
  value = Number.NaN;
}

/** A row of `_send` as it was read. */
export interface SeenRow {
  id: number;
  kiedy: string;
  seen: string;
}

export interface WriteBack extends SeenRow {
  ach: string;
  attempts: number;
}

/** The fields in which new messages differ. All the others are as `newRecord` sets them. */
export const NEW_RECORD_FIELDS = [
  ...(['version', 'changedAt', 'createdAt', 'dueAt', 'sinceAt', 'sendAt', 'expiresAt', 'marks'] as const),
  ...(['account', 'domain', 'priority', 'messageId', 'origin', 'format', 'exempt', 'parts', 'enclosures'] as const),
  ...(['state', 'attempts', 'events', 'lastError', 'cause', 'refs', 'list', 'resendOf', 'clientMessageId'] as const),
];

export interface NewMessageRows {
  id: NewId;
  row: NewSendRow;
  /** Written with the id 0. The engine puts in the row's id, also at the start of `messageId`, and its KIEDY. Its attempts become REPEAT. */
  record: MessageRecord;
}

export type NewFeedEntry = Omit<FeedEntry, 'sendId'> & { sendId: number | NewId };

export interface Insert {
  kind: 'insert';
  table: BulkTable;
  rows: object[];
}

export interface Update {
  kind: 'update';
  table: BulkTable;
  keys: string[];
  fields: string[];
  rows: object[];
  /** Each row must be at the version before the one that it is given. */
  isVersioned?: boolean;
}

export type Step =
  | { kind: 'statement'; query: CompiledQuery; mustAffect?: number; newId?: NewId }
  /** The query must find a row. */
  | { kind: 'check'; query: CompiledQuery }
  | Insert
  | Update
  /** Rows of `_send` with their records. Whatever an earlier message with the same id has left is removed. */
  | { kind: 'new messages'; messages: NewMessageRows[] }
  /**
   * Writes records, and ACH and REPEAT to those rows that are unlocked and as they were seen.
   * The record of each such row gets the new `ach`, and its write-back is no longer pending.
   */
  | { kind: 'records'; writes: (Insert | Update)[]; writeBacks: WriteBack[] }
  /** The rows must be unlocked and as they were seen. The ERP moves no version of ours. */
  | { kind: 'check rows'; rows: SeenRow[] }
  /** Keeps attachments from being cleared away while a message that uses them is stored. */
  | { kind: 'lock attachments'; mode: 'Shared' | 'Exclusive' }
  /** Adds entries, with the next positions. */
  | { kind: 'feed'; entries: NewFeedEntry[] };

/** Something that the batch relies on has changed since it was read. Nothing was written. */
export class Conflict extends Error {}

/** Collects the writes of one change. Its reads take no lock, and do not see those writes. */
export class Batch implements Session {
  readonly db: Session['db'];
  readonly skipLocked: Session['skipLocked'];
  readonly uncommitted: Session['uncommitted'];
  readonly syntax: Session['syntax'];
  private readonly writes: Step[] = [];
  private readonly entries: NewFeedEntry[] = [];

  constructor(
    session: Session,
    /** An earlier try met a conflict, so nothing that was read before it can be relied on. */
    readonly isRetry: boolean,
  ) {
    ({ db: this.db, skipLocked: this.skipLocked, uncommitted: this.uncommitted, syntax: this.syntax } = session);
  }

  /** The feed's counter is shared by all writers, so the feed comes last, and it is held for the commit alone. */
  get steps(): Step[] {
    return this.entries.length ? [...this.writes, { kind: 'feed', entries: this.entries }] : this.writes;
  }

  add(step: Step): void {
    if (step.kind === 'feed') this.entries.push(...step.entries);
    else if (!('rows' in step) || step.rows.length) this.writes.push(step);
  }

  /** With `mustAffect`, any other number of rows is a conflict. */
  write(statement: (db: Db) => Compilable, mustAffect?: number): void {
    this.add({ kind: 'statement', query: statement(this.db as Db).compile(), mustAffect });
  }

  insertWithId(statement: (db: Db) => Compilable): NewId {
    const newId = new NewId();
    this.add({ kind: 'statement', query: statement(this.db as Db).compile(), newId });
    return newId;
  }
}

const TRIES = 30;

/** A conflict means that another change got through, so the next try has newer facts to decide on. */
export async function retryingConflicts<T>(attempt: (isRetry: boolean) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt(tries > 1);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      if (tries === TRIES) throw new StoreUnavailable(`Others keep changing the same rows. ${error.message}`);
      if (tries > 1) await sleep(Math.random() * 5 * tries);
    }
  }
}
