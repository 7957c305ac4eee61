// Messages as the API shows them.

import type { Zone } from 'luxon';
import { stateOf } from '../../domain/ach.js';
import {
  type Delivery,
  isWaiting,
  type MessageEvent,
  type MessageRecord,
  PRIORITIES,
  type State,
} from '../../domain/message.js';
import { assumedSent, type Recipient, recipientsOf, withKnown } from '../../domain/recipients.js';
import { Problem } from '../../errors.js';
import { readHistory } from '../../store/history.js';
import { readParts } from '../../store/parts.js';
import { readResends } from '../../store/records.js';
import { type Filter, type Found, findMessages } from '../../store/search.js';
import type { Body } from '../../store/send-rows.js';
import { fromDatabaseTime, iso, isoOrNull } from '../../time.js';
import type { Needs } from '../core.js';
import { TEXT_COLUMNS, withExactText } from '../erp-table/exact-text.js';
import { identityOf } from '../erp-table/identity.js';
import { accountOf, addressedTo, isErased } from '../erp-table/rows.js';
import { confine, type Reach } from '../permissions.js';
import { diagnose, type Facts, type Situation, situationReader } from './diagnosis.js';
import { readShown, withRenderedSubjects } from './shown-content.js';

export const STATUSES = {
  N: 'queued',
  R: 'sending',
  Y: 'sent',
  F: 'retrying',
  D: 'dead',
  X: 'cancelled',
  H: 'held',
} as const satisfies Record<State, string>;

const HEADER_COLUMNS = TEXT_COLUMNS.filter((column) => column !== 'MAIL_CONTENT');

/** Until the service has looked, a row that reuses an id is still joined to the old row's record. */
function withOwnRecord(found: Found): Found {
  const identity = found.record && identityOf(found.record, found.row);
  if (!found.record || identity === 'same') return found;
  const record: MessageRecord | undefined =
    identity === 'unsure' ? { ...found.record, unconfirmed: 1, writeBackPending: 0 } : undefined;
  return { ...found, record, state: stateOf(found.row, record) };
}

function factsOf({ config }: Needs<'config'>, { row, record, state }: Found, now: number): Facts {
  const { partial = 0, bounced = 0, acknowledged = 0, diverted = null } = record?.state === state ? record : {};
  const scheduled = state === 'N' && record?.state === 'N' && record.dueAt > now ? 1 : 0;
  return { state, account: accountOf(row, config), partial, bounced, acknowledged, diverted, scheduled };
}

function summarise(core: Needs<'config'>, found: Found, zone: Zone, situation: Situation, now: number) {
  const { row, record, state, archived } = found;
  const facts = factsOf(core, found, now);
  const waits = isWaiting(state) && record?.state === state;
  return {
    id: row.ID_SEND,
    state,
    status: STATUSES[state],
    to: row.EMAIL,
    cc: row.DW,
    bcc: row.UDW,
    replyTo: row.REPLY_TO || null,
    subject: row.SUBJECT,
    refno: row.REFNO,
    refnoGroup: row.REFNO_GROUP,
    refnoTemplate: row.REFNO_TEMPLATE,
    account: accountOf(row, core.config),
    sendAsUser: Boolean(row.SEND_AS_USER),
    login: row.LOGIN,
    prx: row.PRX || null,
    firma: row.FIRMA,
    oddzial: row.ODDZIAL,
    mpk: row.MPK,
    rolasys: row.ROLASYS,
    ddowod: row.DDOWOD?.slice(0, 10) ?? null,
    priority: PRIORITIES[record?.priority ?? 1] ?? 'normal',
    sendAt: isoOrNull(record?.sendAt),
    expiresAt: isoOrNull(record?.expiresAt),
    ach: row.ACH,
    repeat: row.REPEAT ?? 0,
    retries: record?.failures ?? 0,
    createdAt: isoOrNull(record?.origin ? record.createdAt : fromDatabaseTime(row.KIEDY, zone)),
    nextAttemptAt: waits ? iso(record.dueAt) : null,
    sentAt: state === 'Y' ? isoOrNull(record?.sentAt) : null,
    messageId: record?.clientMessageId ?? record?.messageId ?? null,
    lastError: record?.lastError ?? null,
    partial: Boolean(facts.partial),
    possibleDuplicate: Boolean(record?.possibleDuplicate),
    acknowledged: Boolean(facts.acknowledged),
    list: record?.list ?? null,
    resendOf: record?.resendOf ?? null,
    purged: found.purged,
    erased: isErased(record, row),
    archived,
    diagnosis: diagnose([facts], situation),
  };
}

export type MessageSummary = ReturnType<typeof summarise>;

function recipientsShown({ row, record, state }: Found): Recipient[] {
  const known = recipientsOf(record);
  if (state !== 'Y') return withKnown(addressedTo(row), known);
  return (known.length ? known : addressedTo(row)).map(assumedSent);
}

/** One page of a search. A message's recipients are worked out only if they are asked for. */
export async function listMessages(
  core: Needs<'config' | 'store'>,
  filter: Filter,
  page: { before?: number; limit: number },
  now: number,
): Promise<{ items: { summary: MessageSummary; recipients(): Recipient[] }[]; next?: number }> {
  const { store, config } = core;
  const result = await findMessages(store.reader, filter, { ...page, body: 'start' });
  const found = result.found.map(withOwnRecord);
  const withParts = store.hasCodePage
    ? found.flatMap(({ record }) => (record?.parts && !record.unconfirmed ? [record.id] : []))
    : [];
  const parts = await readParts(store.reader, withParts, { kinds: HEADER_COLUMNS });
  const zone = await store.zone(config.timezone);
  const situation = await situationReader(core, now)(found.map((one) => factsOf(core, one, now)));
  const exact = found.map((one) => ({ ...one, row: withExactText(one.row, parts.get(one.row.ID_SEND) ?? []).row }));
  const items = (await withRenderedSubjects(core, exact)).map((one) => ({
    summary: summarise(core, one, zone, situation, now),
    recipients: () => recipientsShown(one),
  }));
  return { items, next: result.next };
}

/** A message that the caller may not see is not found, like one that does not exist. */
export async function findMessage({ store }: Needs<'store'>, id: number, reach: Reach, body: Body): Promise<Found> {
  const { found } = await findMessages(store.reader, confine({ id }, reach), { limit: 1, body });
  const message = found[0] && withOwnRecord(found[0]);
  if (!message || (reach.ownOnly && !message.record)) throw new Problem(404, `There is no message ${id}`);
  return message;
}

function showEvent({ happenedAt, event, account, actor, detail, data }: MessageEvent) {
  const delivery: Delivery | undefined = data ? JSON.parse(data) : undefined;
  return {
    at: iso(happenedAt),
    event,
    account,
    actor,
    detail,
    messageId: delivery?.messageId ?? null,
    recipients: delivery?.recipients ?? [],
  };
}

export async function showMessage(core: Needs<'config' | 'store'>, id: number, reach: Reach, now: number) {
  const { store, config } = core;
  const found = await findMessage(core, id, reach, 'whole');
  const { record } = found;
  const { row, html, text, headers = {}, attachments } = await readShown(core, found);
  const situation = await situationReader(core, now)([factsOf(core, found, now)]);

  return {
    ...summarise(core, { ...found, row }, await store.zone(config.timezone), situation, now),
    html: html || null,
    text: text || null,
    headers,
    attachments: attachments.map(({ part: { filename, contentType, cid, bytes, blobHash } }) => ({
      filename: filename ?? '',
      contentType,
      cid: cid ?? null,
      size: bytes ?? 0,
      sha256: blobHash ?? '',
    })),
    recipients: recipientsShown({ ...found, row }),
    resentAs: record ? await readResends(store.reader, record) : [],
    history: (record ? await readHistory(store.reader, [id]) : []).map(showEvent),
  };
}
