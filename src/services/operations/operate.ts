// What an operator can do with messages: cancel, requeue and acknowledge, one at a time or by a filter.

import { amend, CANCELLABLE, type Change, hasEffect, type MessageRecord, type State } from '../../domain/message.js';
import { acknowledge, cancel, requeue } from '../../domain/transitions.js';
import { invalid, Problem } from '../../errors.js';
import { beginAudit, updateAudit } from '../../store/audit.js';
import type { Batch, NewId } from '../../store/batch.js';
import { chunks } from '../../store/lists.js';
import { countMatching, type Filter, findMessages } from '../../store/search.js';
import { correctSendRows } from '../../store/send-rows.js';
import { auditRow } from '../audit.js';
import type { Needs } from '../core.js';
import { type AddressCorrection, correctAddresses } from '../erp-table/insert.js';
import { newMessageId, withAddressed } from '../erp-table/rows.js';
import { circumstancesOf, readCurrent } from '../erp-table/sync.js';
import { saveChanges } from '../erp-table/write-back.js';
import { findAccount } from '../intake/draft.js';
import { allowAccount, type Caller, type Reach } from '../permissions.js';
import { type FilterInput, readFilter } from '../queries/filter.js';
import { findMessage, STATUSES } from '../queries/views.js';
import { checkRecipients, describeCorrection, type Readdressing, readCorrection } from './correction.js';

const ROWS_A_SEARCH = 500;

/** The states that each action applies to. Y stands for a sent message that did not reach everyone. */
const APPLIES_TO = {
  cancel: [...CANCELLABLE],
  requeue: ['F', 'D', 'H', 'Y'],
  acknowledge: ['D', 'H', 'Y'],
} satisfies Record<string, State[]>;

export type Action = keyof typeof APPLIES_TO;

export interface Correction extends Readdressing {
  account?: string;
}

interface Order {
  action: Action;
  caller: Caller;
  addresses: AddressCorrection;
  KONTO_MAIL?: string;
}

function applies(action: Action, { state, refusedAt, ach, diverted }: MessageRecord): boolean {
  // The ERP has withdrawn the row, and X is never overwritten.
  if (action === 'requeue' && ach === 'X') return false;
  const missedSomeone = refusedAt !== null || (action === 'requeue' && diverted !== null);
  return (APPLIES_TO[action] as State[]).includes(state) && (state !== 'Y' || missedSomeone);
}

async function orderOf(
  core: Needs<'config' | 'store'>,
  action: Action,
  caller: Caller,
  { account, ...given }: Correction,
): Promise<Order> {
  const addresses = await readCorrection(core, given);
  const KONTO_MAIL = account?.trim() ? findAccount(core.config, account).code : undefined;
  if (KONTO_MAIL) allowAccount(caller, KONTO_MAIL);
  return { action, caller, addresses, KONTO_MAIL };
}

function carryOut(
  { config }: Needs<'config'>,
  change: Change,
  { action, caller, addresses, KONTO_MAIL }: Order,
  now: number,
): Change {
  const actor = caller.name;
  if (action === 'cancel') return cancel(change, now, { actor });
  if (action === 'acknowledge') return change.record.acknowledged ? change : acknowledge(change, now, actor);
  const detail =
    [describeCorrection(addresses), KONTO_MAIL && `from account ${KONTO_MAIL}`].filter(Boolean).join(', ') || null;
  const { id, diverted, account: oldAccount } = change.record;
  const account = KONTO_MAIL ?? oldAccount;
  // A captured message may have the Message-ID of a first run's account, and a redirected one has been seen under its own.
  const renewed = diverted
    ? { messageId: newMessageId(id, account, config), firstTriedAt: null, proof: null, clientMessageId: null }
    : {};
  // Only a person who could see why the row was held has confirmed it.
  const confirmed = change.before?.unconfirmed ? ({ unconfirmed: 0, lastError: null } as const) : {};
  return amend(requeue(change, now, { actor, detail }), { account, ...renewed, ...confirmed }, now);
}

/** Applies an order to those of the messages that pass `admit` as they stand now. Returns their new records. */
async function apply(
  core: Needs<'config' | 'store' | 'wake'>,
  ids: number[],
  order: Order,
  admit: (record: MessageRecord) => boolean,
  now: number,
  noteCount?: (batch: Batch, count: number) => void,
): Promise<MessageRecord[]> {
  const circumstances = await circumstancesOf(core, now);
  const { addresses, KONTO_MAIL } = order;
  const isCorrected = Object.keys(addresses).length > 0;
  const records = await core.store.change(async (batch) => {
    const admitted = (await readCurrent(batch, ids, circumstances)).filter(({ change }) => admit(change.record));
    const changes: Change[] = [];
    for (const { row, change } of admitted) {
      const done = { row, change: withAddressed(carryOut(core, change, order, now), row) };
      if (isCorrected) checkRecipients(core.config, { ...row, ...addresses }, change.record.list);
      changes.push(isCorrected ? await correctAddresses(core, batch, done, addresses, now) : done.change);
    }
    if (KONTO_MAIL)
      correctSendRows(
        batch,
        admitted.map(({ row }) => row.ID_SEND),
        { KONTO_MAIL },
      );
    await saveChanges(batch, changes.filter(hasEffect));
    noteCount?.(batch, changes.length);
    return changes.map(({ record }) => record);
  });
  if (order.action === 'requeue')
    for (const account of new Set(records.map((record) => record.account))) core.wake(account);
  return records;
}

export async function operateOnOne(
  core: Needs<'config' | 'store' | 'wake'>,
  action: Action,
  id: number,
  reach: Reach,
  correction: Correction,
  now: number,
): Promise<{ id: number; state: State }> {
  const { archived } = await findMessage(core, id, reach, 'start');
  const order = await orderOf(core, action, reach.caller, correction);
  if (archived) throw new Problem(409, `Message ${id} is archived`);
  const admit = (record: MessageRecord): boolean => {
    if (!applies(action, record)) {
      const states = APPLIES_TO[action].map((state) =>
        state !== 'Y'
          ? STATUSES[state]
          : action === 'requeue'
            ? 'partly refused, captured or redirected'
            : 'partly refused',
      );
      throw new Problem(
        409,
        `Message ${id} is ${STATUSES[record.state]}; ${action} applies to one that is ${states.join(', ')}`,
      );
    }
    if (action === 'requeue' && record.erasedAt)
      throw new Problem(410, `Message ${id} was erased, so its content is gone`);
    if (action === 'requeue') allowAccount(reach.caller, order.KONTO_MAIL ?? record.account);
    return true;
  };
  const [record] = await apply(core, [id], order, admit, now);
  if (!record) throw new Problem(503, `Message ${id} is locked by another transaction`);
  return { id, state: record.state };
}

/** Works in small transactions, so that sending goes on meanwhile. Returns how many messages it applies to. */
export async function operateOnMany(
  core: Needs<'config' | 'store' | 'wake'>,
  action: Action,
  given: FilterInput,
  reach: Reach,
  { dryRun, ...correction }: Correction & { dryRun?: boolean },
  now: number,
): Promise<number> {
  const { caller } = reach;
  const asked = await readFilter(core, given, reach);
  const { reader } = core.store;
  if (action === 'requeue' && !asked.states) throw invalid('filter.state', 'is required for a requeue');
  const states = APPLIES_TO[action].filter((state) => asked.states?.includes(state) ?? true);
  if (!states.length) throw invalid('filter.state', `${action} applies to ${APPLIES_TO[action].join(', ')}`);
  const order = await orderOf(core, action, caller, correction);
  if (action === 'requeue' && caller.accounts && !order.KONTO_MAIL) {
    if (!asked.account)
      throw new Problem(
        403,
        'account: this key sends only from some accounts, so name one in account or filter.account',
      );
    allowAccount(caller, asked.account.code);
  }
  if (action !== 'cancel' && asked.acknowledged) return 0;
  const filter: Filter = {
    ...asked,
    states,
    troubled: true,
    ...(action !== 'cancel' && { acknowledged: false }),
    ...(action === 'requeue' && { unexpiredAt: now, orDiverted: true, safeToRequeue: true }),
  };
  if (dryRun) return countMatching(reader, filter);

  // A waiting message may fail, or a failed one die, between the search and the change.
  const admit = (record: MessageRecord): boolean =>
    applies(action, record) &&
    (states as State[]).includes(record.state) &&
    !(action === 'requeue' && (record.unconfirmed || record.erasedAt));
  let count = 0;
  let before: number | undefined;
  // The entry commits with the first change, and its count with each later one.
  let entryId: NewId | undefined;
  let isAudited = false;
  const noteCount = (batch: Batch, more: number): void => {
    const after = { filter: given, ...correction, count: count + more };
    const row = auditRow({ actor: caller.name, now }, { action: `messages.${action}`, after });
    if (entryId && isAudited) updateAudit(batch, entryId.value, row.newValue);
    else entryId = beginAudit(batch, row);
  };
  do {
    const { found, next } = await findMessages(reader, filter, {
      before,
      limit: ROWS_A_SEARCH,
      withArchive: false,
    });
    for (const ids of chunks(
      found.map(({ row }) => row.ID_SEND),
      core.store.messagesAtOnce,
    )) {
      count += (await apply(core, ids, order, admit, Date.now(), noteCount)).length;
      isAudited = true;
    }
    before = next;
  } while (before !== undefined);
  if (!isAudited) await core.store.change((batch) => noteCount(batch, 0));
  return count;
}
