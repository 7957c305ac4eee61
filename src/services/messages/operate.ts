// What an operator can do with messages: cancel, requeue and acknowledge, one at a time or by a filter.
import { invalid, Problem } from '../../errors.js';
import { deleteParts, insertParts, readParts } from '../../store/parts.js';
import { type Change, saveChanges } from '../../store/records.js';
import { countMatching, type Filter, findMessages } from '../../store/search.js';
import { correctSendRows, readSendRows } from '../../store/send-rows.js';
import type { Transaction } from '../../store/store.js';
import type { MessageRecord, State } from '../../store/tables.js';
import type { Core } from '../core.js';
import { checkAsStored, findAccount } from '../intake/draft.js';
import { readAddressField } from '../intake/fields.js';
import { allowAccount, type Caller, type Reach } from '../permissions.js';
import { textPart } from './exact-text.js';
import { circumstancesOf, ROWS_A_TRANSACTION, readCurrent } from './follow.js';
import { fingerprintOf } from './reconcile.js';
import { acknowledge, amend, cancel, requeue } from './transitions.js';
import { findMessage, STATUSES } from './views.js';

/** The states that each action applies to. Y stands for a sent message that did not reach everyone. */
const APPLIES_TO = {
  cancel: ['N', 'F', 'D', 'H'],
  requeue: ['F', 'D', 'H', 'Y'],
  acknowledge: ['D', 'H', 'Y'],
} satisfies Record<string, State[]>;

export type Action = keyof typeof APPLIES_TO;

export interface Correction {
  to?: string | string[];
  account?: string;
}

interface Order {
  action: Action;
  caller: Caller;
  EMAIL?: string;
  KONTO_MAIL?: string;
}

function applies(action: Action, { state, refusedAt, ach }: MessageRecord): boolean {
  // The ERP has withdrawn the row, and X is never overwritten.
  if (action === 'requeue' && ach === 'X') return false;
  return (APPLIES_TO[action] as State[]).includes(state) && (state !== 'Y' || refusedAt !== null);
}

async function orderOf(
  { config, store }: Core,
  action: Action,
  caller: Caller,
  { to, account }: Correction,
): Promise<Order> {
  const EMAIL = readAddressField('to', 'EMAIL', to) ?? undefined;
  if (EMAIL) checkAsStored('to', 'EMAIL', EMAIL, await store.asStored(EMAIL));
  const KONTO_MAIL = account?.trim() ? findAccount(config, account).code : undefined;
  if (KONTO_MAIL) allowAccount(caller, KONTO_MAIL);
  return { action, caller, EMAIL, KONTO_MAIL };
}

function carryOut(change: Change, { action, caller, EMAIL, KONTO_MAIL }: Order, now: number): Change {
  const actor = caller.name;
  if (action === 'cancel') return cancel(change, now, { actor });
  if (action === 'acknowledge') return change.record.acknowledged ? change : acknowledge(change, now, actor);
  const detail =
    [EMAIL && `to ${EMAIL}`, KONTO_MAIL && `from account ${KONTO_MAIL}`].filter(Boolean).join(', ') || null;
  return amend(requeue(change, now, { actor, detail }), { account: KONTO_MAIL ?? change.record.account }, now);
}

/** Keeps the exact text of a corrected address, as for a new message. */
async function keepExactAddress(tx: Transaction, change: Change, given: string): Promise<Change> {
  const { id } = change.record;
  const row = (await readSendRows(tx, [id], 'start')).get(id);
  if (!row) return change;
  await deleteParts(tx, [id], ['EMAIL']);
  const others = (await readParts(tx, [id])).get(id) ?? [];
  const copies =
    row.EMAIL === given
      ? []
      : [{ ...textPart('EMAIL', given, row.EMAIL), sendId: id, seq: (others.at(-1)?.seq ?? -1) + 1 }];
  await insertParts(tx, copies);
  return {
    ...change,
    record: { ...change.record, fingerprint: fingerprintOf(row), parts: others.length + copies.length },
  };
}

/** Applies an order to those of the messages that pass `admit` as they stand now. Returns their new records. */
async function apply(
  core: Core,
  ids: number[],
  order: Order,
  admit: (record: MessageRecord) => boolean,
  now: number,
): Promise<MessageRecord[]> {
  const circumstances = await circumstancesOf(core, now);
  const { EMAIL, KONTO_MAIL } = order;
  const records = await core.store.locked(async (tx) => {
    const admitted = (await readCurrent(tx, ids, circumstances)).filter(({ change }) => admit(change.record));
    let changes = admitted.map(({ change }) => carryOut(change, order, now));
    if (EMAIL || KONTO_MAIL)
      await correctSendRows(
        tx,
        changes.map(({ record }) => record.id),
        { EMAIL, KONTO_MAIL },
      );
    if (EMAIL && changes[0]) changes = [await keepExactAddress(tx, changes[0], EMAIL)];
    await saveChanges(tx, changes);
    return changes.map(({ record }) => record);
  });
  if (order.action === 'requeue')
    for (const account of new Set(records.map((record) => record.account))) core.wake(account);
  return records;
}

export async function operateOnOne(
  core: Core,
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
      const states = APPLIES_TO[action].map((state) => (state === 'Y' ? 'partly refused' : STATUSES[state]));
      throw new Problem(
        409,
        `Message ${id} is ${STATUSES[record.state]}; ${action} applies to one that is ${states.join(', ')}`,
      );
    }
    if (action === 'requeue') allowAccount(reach.caller, order.KONTO_MAIL ?? record.account);
    return true;
  };
  const [record] = await apply(core, [id], order, admit, now);
  if (!record) throw new Problem(503, `Message ${id} is locked by another transaction`);
  return { id, state: record.state };
}

/** Works in small transactions, so that sending goes on meanwhile. Returns how many messages it applies to. */
export async function operateOnMany(
  core: Core,
  action: Action,
  asked: Filter,
  caller: Caller,
  { dryRun, ...correction }: Correction & { dryRun?: boolean },
  now: number,
): Promise<number> {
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
    ...(action === 'requeue' && { unexpiredAt: now }),
  };
  if (dryRun) return countMatching(reader, filter);

  // A waiting message may fail, or a failed one die, between the search and the change.
  const admit = (record: MessageRecord): boolean =>
    applies(action, record) && (states as State[]).includes(record.state);
  let count = 0;
  let before: number | undefined;
  do {
    const { found, next } = await findMessages(reader, filter, {
      before,
      limit: ROWS_A_TRANSACTION,
      withArchive: false,
    });
    if (found.length)
      count += (
        await apply(
          core,
          found.map(({ row }) => row.ID_SEND),
          order,
          admit,
          Date.now(),
        )
      ).length;
    before = next;
  } while (before !== undefined);
  return count;
}
