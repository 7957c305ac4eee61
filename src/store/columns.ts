// The tables that are written many rows at a time, with the types that their parameters are declared as.

import type { MessageEvent, MessageRecord } from '../domain/message.js';
import type { AuditRow, FeedEntry, KeyRow, NewSendRow, PartRow, SuppressionRow, Tables } from './tables.js';

export type ColumnType = 'int' | 'bigint' | 'ascii' | 'text' | 'long' | 'bytes';
export type Columns<Row> = Record<keyof Row & string, ColumnType>;

export const namesOf = <Row>(columns: Columns<Row>): (keyof Row & string)[] =>
  Object.keys(columns) as (keyof Row & string)[];

/** The manual has DBAs ask for `owed`, so that column keeps its name. */
export const columnOf = (field: string): string => (field === 'writeBackPending' ? 'owed' : field);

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

const RECORD_COLUMNS: Columns<MessageRecord> = {
  id: 'int',
  version: 'bigint',
  changedAt: 'bigint',
  kiedy: 'text',
  marks: 'text',
  unconfirmed: 'int',
  state: 'text',
  ach: 'text',
  writeBackPending: 'int',
  account: 'text',
  domain: 'text',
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
  doubt: 'text',
  doubtSince: 'bigint',
  failedOn: 'text',
  failureNumber: 'bigint',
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
  enclosures: 'int',
  archived: 'int',
  refs: 'text',
  cause: 'text',
  resendOf: 'int',
  list: 'text',
  proof: 'long',
  clientMessageId: 'text',
  erasedAt: 'bigint',
};

export const RECORD_FIELDS = namesOf(RECORD_COLUMNS);

const EVENT_COLUMNS: Columns<MessageEvent> = {
  sendId: 'int',
  seq: 'int',
  happenedAt: 'bigint',
  event: 'text',
  account: 'text',
  actor: 'text',
  detail: 'long',
  data: 'long',
};

const PART_COLUMNS: Columns<PartRow> = {
  sendId: 'int',
  seq: 'int',
  kind: 'text',
  content: 'long',
  columnHash: 'text',
  blobHash: 'text',
  bytes: 'int',
  filename: 'text',
  contentType: 'text',
  cid: 'text',
};

const KEY_COLUMNS: Columns<KeyRow> = {
  keyHash: 'ascii',
  company: 'ascii',
  place: 'int',
  bodyHash: 'ascii',
  sendId: 'int',
  answer: 'long',
};

const FEED_COLUMNS: Columns<FeedEntry> = {
  eventType: 'text',
  happenedAt: 'bigint',
  sendId: 'int',
  account: 'text',
  origin: 'text',
  company: 'ascii',
  facts: 'long',
  recipients: 'long',
};

const SUPPRESSION_COLUMNS: Columns<SuppressionRow> = {
  scope: 'ascii',
  addressHash: 'ascii',
  address: 'text',
  list: 'text',
  cause: 'text',
  detail: 'long',
  createdAt: 'bigint',
};

const AUDIT_COLUMNS: Columns<AuditRow> = {
  happenedAt: 'bigint',
  actor: 'text',
  action: 'text',
  target: 'text',
  oldValue: 'long',
  newValue: 'long',
};

export const BULK_TABLES = {
  outbox_audit: AUDIT_COLUMNS,
  outbox_feed: FEED_COLUMNS,
  outbox_suppression: SUPPRESSION_COLUMNS,
  outbox_message: RECORD_COLUMNS,
  outbox_event: EVENT_COLUMNS,
  outbox_part: PART_COLUMNS,
  outbox_key: KEY_COLUMNS,
  outbox_blob: { hash: 'ascii', content: 'bytes' } satisfies Columns<Tables['outbox_blob']>,
  outbox_recipient: { sendId: 'int', address: 'text' } satisfies Columns<Tables['outbox_recipient']>,
  outbox_account: { code: 'text', version: 'bigint', standing: 'long' } satisfies Columns<Tables['outbox_account']>,
};

export type BulkTable = keyof typeof BULK_TABLES;

/** What is kept about a message beside its record, by `sendId`. */
export const TABLES_OF_A_MESSAGE = ['outbox_event', 'outbox_part', 'outbox_key', 'outbox_recipient'] as const;
