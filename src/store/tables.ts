import type { Generated } from 'kysely';

export const STATES = ['N', 'R', 'Y', 'F', 'D', 'X', 'H'] as const;
export type State = (typeof STATES)[number];
export type Flag = 0 | 1;

export const PRIORITIES = ['high', 'normal', 'low'] as const;
export const LOW_PRIORITY = PRIORITIES.indexOf('low');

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

/** A row of `outbox_message`; the migration explains each column. */
export interface MessageRecord {
  id: number;
  kiedy: string;
  fingerprint: number;
  state: State;
  ach: string;
  owed: Flag;
  account: string;
  priority: number;
  dueAt: number;
  sinceAt: number;
  createdAt: number;
  sendAt: number | null;
  expiresAt: number | null;
  lease: string | null;
  leasedAt: number | null;
  attempts: number;
  failures: number;
  events: number;
  messageId: string;
  firstTriedAt: number | null;
  sentAt: number | null;
  refusedAt: number | null;
  lastError: string | null;
  recipients: string | null;
  partial: Flag;
  bounced: Flag;
  possibleDuplicate: Flag;
  acknowledged: Flag;
  exempt: Flag;
  diverted: 'captured' | 'redirected' | null;
  origin: string | null;
  format: 'html' | 'text' | null;
  parts: number;
  archived: Flag;
}

export const EVENTS = [
  'sent',
  'failed',
  'dead',
  'lease_expired',
  'cancelled',
  'requeued',
  'acknowledged',
  'held',
  'marked_sent',
  'delivered',
  'bounced',
] as const;

export interface EventRow {
  sendId: number;
  seq: number;
  happenedAt: number;
  event: (typeof EVENTS)[number];
  account: string | null;
  actor: string | null;
  detail: string | null;
}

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

export interface Tables {
  _send: SendTable;
  outbox_archive: SendTable & { purged: Generated<Flag> };
  outbox_message: MessageRecord;
  outbox_event: EventRow;
  outbox_part: PartRow;
  outbox_blob: { hash: string; content: Buffer };
  outbox_key: KeyRow;
  outbox_account: { code: string; standing: string };
  outbox_worker: { id: string; host: string; sends: Flag; seenAt: number };
  outbox_template: {
    refnoTemplate: bigint;
    version: number;
    subject: string;
    html: string | null;
    plain: string | null;
    createdAt: number;
    createdBy: string;
  };
  outbox_user: { login: string; name: string; email: string };
  outbox_schedule: ScheduleRow;
  outbox_run: RunRow & { id: Generated<number> };
  outbox_result: ResultRow & { id: Generated<number> };
  outbox_alert: { id: Generated<number>; body: string; dueAt: number; failures: number };
  outbox_meta: { name: string; value: string };
  outbox_place: { place: string };
}
