import type { EventRow, MessageRecord, NewSendRow } from './tables.js';

/** Writes ACH and REPEAT to a row, provided that it is still the same row and still has the ACH last seen. */
export interface Mark {
  id: number;
  kiedy: string;
  seen: string;
  ach: string;
  attempts: number;
}

/** The operations on many rows at once that every message goes through. Each engine has its own fastest way. */
export interface SetOperations {
  /** Answers in the order given. */
  insertSendRows(rows: NewSendRow[]): Promise<{ id: number; kiedy: string }[]>;
  insertRecords(records: MessageRecord[]): Promise<void>;
  updateRecords(records: MessageRecord[]): Promise<void>;
  insertEvents(events: EventRow[]): Promise<void>;
  /** Passes over locked rows. Returns the ids written. */
  markSendRows(marks: Mark[]): Promise<Set<number>>;
}

/** A set's columns, with the types that their parameters are declared as. */
export type Columns<Row> = Record<keyof Row & string, 'int' | 'bigint' | 'text' | 'long'>;

export const SEND_COLUMNS: Columns<NewSendRow> = {
  EMAIL: 'long',
  DW: 'text',
  UDW: 'text',
  REPLY_TO: 'text',
  SUBJECT: 'long',
  MAIL_CONTENT: 'long',
  KONTO_MAIL: 'text',
  SEND_AS_USER: 'int',
  REFNO: 'bigint',
  REFNO_GROUP: 'bigint',
  REFNO_TEMPLATE: 'bigint',
  PRX: 'text',
  FIRMA: 'text',
  ODDZIAL: 'text',
  MPK: 'text',
  ROLASYS: 'text',
  DDOWOD: 'text',
  LOGIN: 'text',
};

export const RECORD_COLUMNS: Columns<MessageRecord> = {
  id: 'int',
  kiedy: 'text',
  fingerprint: 'bigint',
  state: 'text',
  ach: 'text',
  owed: 'int',
  account: 'text',
  priority: 'int',
  dueAt: 'bigint',
  sinceAt: 'bigint',
  createdAt: 'bigint',
  sendAt: 'bigint',
  expiresAt: 'bigint',
  lease: 'text',
  leasedAt: 'bigint',
  attempts: 'int',
  failures: 'int',
  events: 'int',
  messageId: 'text',
  firstTriedAt: 'bigint',
  sentAt: 'bigint',
  refusedAt: 'bigint',
  lastError: 'long',
  recipients: 'long',
  partial: 'int',
  bounced: 'int',
  possibleDuplicate: 'int',
  acknowledged: 'int',
  exempt: 'int',
  diverted: 'text',
  origin: 'text',
  format: 'text',
  parts: 'int',
  archived: 'int',
};

export const EVENT_COLUMNS: Columns<EventRow> = {
  sendId: 'int',
  seq: 'int',
  happenedAt: 'bigint',
  event: 'text',
  account: 'text',
  actor: 'text',
  detail: 'long',
};

export const MARK_COLUMNS: Columns<Mark> = { id: 'int', kiedy: 'text', seen: 'text', ach: 'text', attempts: 'int' };

export const namesOf = <Row>(columns: Columns<Row>): (keyof Row & string)[] =>
  Object.keys(columns) as (keyof Row & string)[];

/** Splits a list so that each statement stays below SQL Server's 2,100 parameters. */
export function chunks<T>(items: T[], size = 1000): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export async function inChunks<T, R>(items: T[], query: (chunk: T[]) => Promise<R[]>, size?: number): Promise<R[]> {
  const found: R[] = [];
  for (const chunk of chunks(items, size)) found.push(...(await query(chunk)));
  return found;
}
