// Messages as the API shows them.
import type { Zone } from 'luxon';
import { Problem } from '../../errors.js';
import { writeMime } from '../../mail/mime.js';
import { readParts } from '../../store/parts.js';
import { readHistory } from '../../store/records.js';
import { type Filter, type Found, findMessages } from '../../store/search.js';
import type { Body } from '../../store/send-rows.js';
import { PRIORITIES, type State } from '../../store/tables.js';
import { fromDatabaseTime, iso, isoOrNull } from '../../time.js';
import type { Core } from '../core.js';
import { confine, type Reach } from '../permissions.js';
import { composeMail, readContent } from '../sending/compose.js';
import { diagnose, type Facts, type Situation, situationReader } from './diagnosis.js';
import { TEXT_COLUMNS, withExactText } from './exact-text.js';
import { addressedTo, type Fate, fatesOf, withKnown } from './fates.js';
import { circumstancesOf } from './follow.js';
import { accountOf, adopt, isSameRow } from './reconcile.js';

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
const withOwnRecord = (found: Found): Found =>
  found.record && !isSameRow(found.record, found.row) ? { ...found, record: undefined } : found;

function factsOf({ config }: Core, { row, record, state }: Found, now: number): Facts {
  const { partial = 0, bounced = 0, acknowledged = 0, diverted = null } = record?.state === state ? record : {};
  const scheduled = state === 'N' && record?.state === 'N' && record.dueAt > now ? 1 : 0;
  return { state, account: accountOf(row, config), partial, bounced, acknowledged, diverted, scheduled };
}

function summarise(core: Core, found: Found, zone: Zone, situation: Situation, now: number) {
  const { row, record, state, archived } = found;
  const facts = factsOf(core, found, now);
  const waits = (state === 'N' || state === 'F') && record?.state === state;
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
    retries: Math.min(record?.failures ?? 0, core.config.retry.limit),
    createdAt: isoOrNull(record?.origin ? record.createdAt : fromDatabaseTime(row.KIEDY, zone)),
    nextAttemptAt: waits ? iso(record.dueAt) : null,
    sentAt: state === 'Y' ? isoOrNull(record?.sentAt) : null,
    messageId: record?.messageId ?? null,
    lastError: record?.lastError ?? null,
    partial: Boolean(facts.partial),
    possibleDuplicate: Boolean(record?.possibleDuplicate),
    acknowledged: Boolean(facts.acknowledged),
    archived,
    diagnosis: diagnose([facts], situation),
  };
}

export type MessageSummary = ReturnType<typeof summarise>;

export async function listMessages(
  core: Core,
  filter: Filter,
  page: { before?: number; limit: number },
  now: number,
): Promise<{ items: MessageSummary[]; next?: number }> {
  const { store, config } = core;
  const result = await findMessages(store.reader, filter, { ...page, body: 'start' });
  const found = result.found.map(withOwnRecord);
  const withParts = store.hasCodePage ? found.flatMap(({ record }) => (record?.parts ? [record.id] : [])) : [];
  const parts = await readParts(store.reader, withParts, { kinds: HEADER_COLUMNS });
  const zone = await store.zone(config.timezone);
  const situation = await situationReader(core, now)(found.map((one) => factsOf(core, one, now)));
  const exact = found.map((one) => ({ ...one, row: withExactText(one.row, parts.get(one.row.ID_SEND) ?? []).row }));
  return { items: exact.map((one) => summarise(core, one, zone, situation, now)), next: result.next };
}

/** A message that the caller may not see is not found, like one that does not exist. */
export async function findMessage({ store }: Core, id: number, reach: Reach, body: Body): Promise<Found> {
  const { found } = await findMessages(store.reader, confine({ id }, reach), { limit: 1, body });
  const message = found[0] && withOwnRecord(found[0]);
  if (!message || (reach.ownOnly && !message.record)) throw new Problem(404, `There is no message ${id}`);
  return message;
}

export async function showMessage(core: Core, id: number, reach: Reach, now: number) {
  const { store, config } = core;
  const found = await findMessage(core, id, reach, 'whole');
  const { record, state } = found;
  const { row, html, text, files } = await readContent(store.reader, record, found.row);
  const situation = await situationReader(core, now)([factsOf(core, found, now)]);
  const known = fatesOf(record);
  // A row that someone else sent has no fates on record.
  const assumed = (fate: Fate): Fate =>
    state === 'Y' && fate.status === 'pending' ? { ...fate, status: 'sent' } : fate;
  return {
    ...summarise(core, { ...found, row }, await store.zone(config.timezone), situation, now),
    html: html || null,
    text: text || null,
    attachments: files.map(({ filename, contentType, cid, bytes, blobHash }) => ({
      filename: filename ?? '',
      contentType,
      cid,
      size: bytes ?? 0,
      sha256: blobHash ?? '',
    })),
    recipients: state === 'Y' && known.length ? known : withKnown(addressedTo(row), known).map(assumed),
    history: (record ? await readHistory(store.reader, id) : []).map(
      ({ happenedAt, event, account, actor, detail }) => ({ at: iso(happenedAt), event, account, actor, detail }),
    ),
  };
}

export async function rawMessage(core: Core, id: number, reach: Reach, now: number): Promise<Buffer> {
  const { store, config } = core;
  const { row, record: stored } = await findMessage(core, id, reach, 'whole');
  const record = stored ?? adopt(row, await circumstancesOf(core, now));
  const account = config.accounts.get(accountOf(row, config)) ?? config.defaultAccount;
  try {
    return writeMime(
      (await composeMail(store.reader, account, record, await readContent(store.reader, record, row))).mail,
    );
  } catch (error) {
    throw error instanceof Problem ? new Problem(409, `The message cannot be put together. ${error.message}`) : error;
  }
}
