// What the service knows about a message, and the form that every change of it takes.
import type { Recipient } from './recipients.js';

export const STATES = ['N', 'R', 'Y', 'F', 'D', 'X', 'H'] as const;
export type State = (typeof STATES)[number];
export type Flag = 0 | 1;

export const isWaiting = (state: State): boolean => state === 'N' || state === 'F';
/** It will be sent unless someone stops it. */
export const isOnItsWay = (state: State): boolean => isWaiting(state) || state === 'R';
export const CANCELLABLE: readonly State[] = ['N', 'F', 'D', 'H'];

export const PRIORITIES = ['high', 'normal', 'low'] as const;
export const LOW_PRIORITY = PRIORITIES.indexOf('low');

/** A row of `outbox_message`. The scripts in `sql/mssql` explain each column. */
export interface MessageRecord {
  id: number;
  version: number;
  changedAt: number;
  kiedy: string;
  marks: string;
  unconfirmed: Flag;
  state: State;
  ach: string;
  writeBackPending: Flag;
  account: string;
  domain: string;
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
  doubt: string | null;
  doubtSince: number | null;
  failedOn: string | null;
  failureNumber: number | null;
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
  format: 'html' | 'text' | 'raw' | null;
  parts: number;
  enclosures: number;
  archived: Flag;
  refs: string | null;
  cause: string | null;
  resendOf: number | null;
  list: string | null;
  proof: string | null;
  clientMessageId: string | null;
  erasedAt: number | null;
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
  'unsubscribed',
  'resent',
  'erased',
] as const;

/** One line of a message's history. */
export interface MessageEvent {
  sendId: number;
  seq: number;
  happenedAt: number;
  event: (typeof EVENTS)[number];
  account: string | null;
  actor: string | null;
  detail: string | null;
  /** A `Delivery` as JSON, if the server took the message for anyone. */
  data: string | null;
}

export interface Delivery {
  messageId: string;
  recipients: string[];
}

/** A change of one message, as data. Only the ledger writes it. */
export interface Change {
  /** The record as it was read. The change is written only if that is still the stored one. Absent if the message is new. */
  before?: MessageRecord;
  record: MessageRecord;
  events: MessageEvent[];
  /** The record of an earlier message with the same id, which is to be forgotten. */
  replaces?: MessageRecord;
  /** Addresses by which the message is to be found from now on, besides its earlier ones. */
  addresses?: string[];
  /** The row's recipients, for the feed. The record lists them only from the first attempt on. */
  addressed?: Recipient[];
}

export interface Note extends Pick<MessageEvent, 'event'>, Partial<Pick<MessageEvent, 'account' | 'actor' | 'detail'>> {
  /** The addresses that the server has just taken. */
  served?: string[];
}

export const unchanged = (record: MessageRecord): Change => ({ before: record, record, events: [] });

export const hasEffect = ({ before, record }: Change): boolean => record !== before;

/** Adds new values, and a line of history, to a change. */
export function amend(change: Change, values: Partial<MessageRecord>, now: number, note?: Note): Change {
  // V8 clones one spread at once, but copies a second field by field.
  const record = Object.assign({ ...change.record }, values);
  record.changedAt = now;
  if (change.before) record.version = change.before.version + 1;
  if (!note) return { ...change, record };
  const { event, account = null, actor = null, detail = null, served } = note;
  const data = served?.length
    ? JSON.stringify({ messageId: record.clientMessageId ?? record.messageId, recipients: served } satisfies Delivery)
    : null;
  const line = { sendId: record.id, seq: ++record.events, happenedAt: now, event, account, actor, detail, data };
  return { ...change, record, events: [...change.events, line] };
}

/** Puts a later change of the same message on top of an earlier one. */
export function followedBy(earlier: Change | undefined, later: Change): Change {
  if (!earlier) return later;
  const record = { ...later.record, version: earlier.record.version };
  return { ...earlier, record, events: [...earlier.events, ...later.events] };
}

type Origins = Pick<MessageRecord, 'id' | 'kiedy' | 'marks' | 'account' | 'domain' | 'messageId' | 'refs'>;

export function newRecord({ id, kiedy, marks, account, domain, messageId, refs }: Origins, now: number): MessageRecord {
  return {
    id,
    // Not 0, so that a change meant for an earlier message with this id finds another version.
    version: now,
    changedAt: now,
    kiedy,
    marks,
    unconfirmed: 0,
    state: 'N',
    ach: '0',
    writeBackPending: 0,
    account,
    domain,
    priority: 1,
    dueAt: now,
    sinceAt: now,
    createdAt: now,
    sendAt: null,
    expiresAt: null,
    lease: null,
    leasedAt: null,
    attempts: 0,
    failures: 0,
    doubt: null,
    doubtSince: null,
    failedOn: null,
    failureNumber: null,
    events: 0,
    messageId,
    firstTriedAt: null,
    sentAt: null,
    refusedAt: null,
    lastError: null,
    recipients: null,
    partial: 0,
    bounced: 0,
    possibleDuplicate: 0,
    acknowledged: 0,
    exempt: 0,
    diverted: null,
    origin: null,
    format: null,
    parts: 0,
    enclosures: 0,
    archived: 0,
    refs,
    cause: null,
    resendOf: null,
    list: null,
    proof: null,
    clientMessageId: null,
    erasedAt: null,
  };
}
