import type { Generated } from 'kysely';
import type { FeedType } from '../domain/feed.js';
import type { Flag, MessageEvent, MessageRecord } from '../domain/message.js';

/** The columns of `_send` that a new message fills. The rest get their values from the database. */
export interface NewSendRow {
  EMAIL: string | null;
  DW: string | null;
  UDW: string | null;
  REPLY_TO: string;
  SUBJECT: string;
  MAIL_CONTENT: string;
  KONTO_MAIL: string | null;
  SEND_AS_USER: Flag;
  REFNO: bigint;
  REFNO_GROUP: bigint;
  REFNO_TEMPLATE: bigint;
  PRX: string;
  FIRMA: string | null;
  ODDZIAL: string | null;
  MPK: string | null;
  ROLASYS: string | null;
  DDOWOD: string | null;
  LOGIN: string | null;
}

export interface SendTable extends NewSendRow {
  ID_SEND: number;
  ACH: string;
  REPEAT: number;
  KIEDY: string;
  STAMP: Buffer;
}

/** The length of each varchar column of `_send` that has one. */
export const COLUMN_LENGTHS = {
  EMAIL: 5000,
  DW: 150,
  UDW: 150,
  REPLY_TO: 150,
  KONTO_MAIL: 5,
  PRX: 5,
  FIRMA: 20,
  ODDZIAL: 5,
  MPK: 20,
  ROLASYS: 3,
  LOGIN: 50,
  ACH: 1,
} as const;

export interface PartRow {
  sendId: number;
  seq: number;
  kind: string;
  content: string | null;
  columnHash: string | null;
  blobHash: string | null;
  bytes: number | null;
  filename: string | null;
  contentType: string | null;
  cid: string | null;
}

export interface KeyRow {
  keyHash: string;
  company: string;
  place: number;
  bodyHash: string;
  sendId: number;
  answer: string | null;
}

export interface ScheduleRow {
  kind: 'schedule' | 'rule';
  name: string;
  cron: string;
  enabled: Flag;
  settings: string;
  sinceAt: number;
  dueAt: number;
}

export interface RunRow {
  source: string;
  method: string;
  param1: string | null;
  startedAt: number;
  endedAt: number | null;
  status: 'OK' | 'NG' | null;
  error: string | null;
  worker: string | null;
}

export interface ResultRow {
  code: string;
  checkedAt: number;
  total: number;
  fingerprint: string;
  notified: Flag;
  reason: string;
  sendId: number | null;
  alertId: number | null;
}

/** An entry of the feed, before it has its position. */
export interface FeedEntry {
  eventType: FeedType;
  happenedAt: number;
  sendId: number;
  account: string;
  origin: string | null;
  company: string;
  facts: string;
  recipients: string;
}

export interface SuppressionRow {
  scope: string;
  addressHash: string;
  address: string | null;
  list: string | null;
  cause: 'manual' | 'unsubscribed' | 'unknown_address';
  detail: string | null;
  createdAt: number;
}

export interface AuditRow {
  happenedAt: number;
  actor: string;
  action: string;
  target: string | null;
  oldValue: string | null;
  newValue: string | null;
}

export interface Tables {
  _send: SendTable;
  outbox_archive: SendTable & { purged: Generated<Flag> };
  outbox_message: Omit<MessageRecord, 'writeBackPending'> & { owed: Flag };
  outbox_event: MessageEvent;
  outbox_feed: FeedEntry & { feedPosition: number };
  outbox_cursor: { name: string; version: number; holder: string | null; progress: string };
  outbox_suppression: SuppressionRow & { id: Generated<number> };
  outbox_counter: { name: 'feed' | 'schedules'; value: number };
  outbox_recipient: { sendId: number; address: string };
  outbox_part: PartRow;
  outbox_attachment: {
    ID_SEND: number;
    filename: string;
    content: Buffer;
    contentType: string | null;
    cid: string | null;
  };
  outbox_staged_text: { ID_SEND: number; kind: string; content: string };
  outbox_blob: { hash: string; content: Buffer };
  outbox_key: KeyRow;
  outbox_account: { code: string; version: number; standing: string };
  outbox_worker: { id: string; host: string; sends: Flag; seenAt: number; report: string | null };
  outbox_template: {
    refnoTemplate: bigint;
    version: number;
    subject: string;
    html: string | null;
    plain: string | null;
    name: string | null;
    locale: string | null;
    attachments: string | null;
    deletedAt: number | null;
    createdAt: number;
    createdBy: string;
  };
  outbox_template_file: { blobHash: string; refnoTemplate: bigint; version: number };
  outbox_user: { login: string; name: string; email: string };
  outbox_schedule: ScheduleRow;
  outbox_run: RunRow & { id: Generated<number> };
  outbox_result: ResultRow & { id: Generated<number> };
  outbox_alert: { id: Generated<number>; body: string; dueAt: number; failures: number };
  outbox_audit: AuditRow & { id: Generated<number> };
  outbox_meta: { name: string; value: string };
  outbox_place: { place: string };
}
