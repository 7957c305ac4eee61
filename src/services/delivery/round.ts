// One batch of the send loop: record the sends that ended, and claim as many as there are free connections.
import type { Account } from '../../config/accounts.js';
import {
  type AccountState,
  distrustFutureTimes,
  type Load,
  newAccountState,
  pauseReason,
} from '../../domain/account-state.js';
import { endSlowdown, observeLogin } from '../../domain/blame.js';
import { type Accounts, carrierOf, reliefOf, sourcesOf } from '../../domain/fallback.js';
import { addLoad, connectionsFor, dropDeadHolders, nextRoomAt } from '../../domain/limits.js';
import { type Change, isWaiting, type MessageRecord } from '../../domain/message.js';
import type { Failure } from '../../domain/outcome.js';
import { nextTryAt } from '../../domain/pace.js';
import type { RetryPolicy } from '../../domain/retry.js';
import { returnLease } from '../../domain/transitions.js';
import { readAccounts, type StoredAccount, saveAccount, statesOf } from '../../store/accounts.js';
import type { Batch } from '../../store/batch.js';
import { readLeased } from '../../store/queue.js';
import { readWorkers } from '../../store/workers.js';
import { MINUTE } from '../../time.js';
import type { Needs } from '../core.js';
import type { Circumstances } from '../erp-table/reconcile.js';
import { saveChanges } from '../erp-table/write-back.js';
import { PRESUMED_DEAD_AFTER } from '../presence.js';
import { announceNews } from '../webhooks/announcements.js';
import { type Claims, claim, noClaims } from './claim.js';
import type { Report } from './deliver.js';
import { applyAllEvidence, hasEvidenceToApply, loadOf, settleAll } from './results.js';
import { type DueLine, dueLines, selectMany, selectOne } from './selection.js';

/** What a worker brings to a round. */
export interface RoundInput {
  account: Account;
  reports: Report[];
  /** The result of a probe that was a login alone. */
  login?: { failure?: Failure };
  /** Sends and logins still under way, and connections open. */
  busy: number;
  open: number;
  onTheWire: Load;
  mayClaim: boolean;
  /** A worker that has just started may have new settings, and need not wait for the next try. */
  triesAtOnce: boolean;
  lease: string;
  /** Leases of earlier rounds whose commit was in doubt. */
  abandoned: string[];
}

export interface RoundResult extends Pick<Claims, 'claimed' | 'unreadable'> {
  settled: Change[];
  tryLogin: boolean;
  /** Connections that this worker may keep. */
  allowed: number;
  /** Another round should follow at once. */
  hasMore: boolean;
  /** When to look again: for a retry, a scheduled message, a probe, or room in a rate window. */
  nextAt?: number;
  /** Mail is due, and other workers have all the connections. */
  wantsRoom: boolean;
  /** Untried mail is due, and waits only because the account is slowed. */
  holdsBackUntried: boolean;
  /** The fallback that has mail of this account to take. */
  helper?: string;
  /** Why the account has just paused or slowed. */
  paused?: string;
  /** Whether the account's state lists this worker, which must then take itself off again. */
  isRegistered: boolean;
}

interface Selection {
  due: MessageRecord[];
  tryLogin?: boolean;
  /** Nothing may be tried before this time. */
  notBefore?: number;
}

/** What a paused or slowed account tries now: one message, a login, or nothing. */
async function selectInTrouble(
  batch: Batch,
  lines: DueLine[],
  state: AccountState,
  input: RoundInput,
  retry: RetryPolicy,
  now: number,
): Promise<Selection> {
  const { fault, slowdown, holdings } = state;
  const notBefore = nextTryAt(state, retry) ?? now;
  if (now < notBefore && !input.triesAtOnce) return { due: [], notBefore };
  if (fault) {
    if (fault.prober || input.busy) return { due: [] };
    const due = await selectOne(batch, lines, state);
    return { due, tryLogin: !due.length };
  }
  if (!Object.values(holdings).some(({ onTheWire }) => onTheWire.messages))
    return { due: await selectOne(batch, lines, state) };
  // One at a time, except that a send which hangs does not keep untried mail waiting for long.
  const hangsFrom = (slowdown?.lastTryAt ?? now) + 2 * retry.base;
  if (now < hangsFrom) return { due: [], notBefore: hangsFrom };
  return {
    due: await selectOne(
      batch,
      lines.filter((line) => line.state === 'N'),
      state,
    ),
  };
}

function noteClaims(state: AccountState, { claimed }: Claims, tryLogin: boolean, worker: string, now: number): void {
  const last = claimed.at(-1);
  if (state.fault && (last || tryLogin)) state.fault.prober = worker;
  if (!last) return;
  state.retriedLast = last.record.doubt !== null || undefined;
  if (state.fault || state.slowdown) state.turn++;
  if (state.slowdown) Object.assign(state.slowdown, { tries: state.slowdown.tries + 1, lastTryAt: now });
}

/** A slowed account with nothing left to try is not in trouble any more, unless that is because its fallback took it all. */
export function hasNothingLeftToTry(
  code: string,
  stored: Map<string, StoredAccount>,
  accounts: Accounts,
  now: number,
): boolean {
  const state = accounts.states.get(code);
  if (!state?.slowdown || state.fault || reliefOf(code, accounts)) return false;
  if (Object.values(state.holdings).some(({ onTheWire }) => onTheWire.messages)) return false;
  return sourcesOf(code, accounts).every(({ account }) => {
    const { N = null, F = null } = stored.get(account)?.firstDueAt ?? {};
    return F === null && (N === null || N > now);
  });
}

async function dropDeadWorkers(
  batch: Batch,
  state: AccountState,
  account: Account,
  worker: string,
  now: number,
): Promise<void> {
  const others = [...Object.keys(state.holdings), state.fault?.prober ?? worker].filter((id) => id !== worker);
  if (!others.length) return;
  const alive = (await readWorkers(batch, now, PRESUMED_DEAD_AFTER)).map(({ id }) => id);
  dropDeadHolders(state, account, new Set([...alive, worker]), now);
}

/** With `mayWriteBack` off, results are recorded and nothing is claimed. */
export async function runRound(
  core: Needs<'config' | 'store' | 'id'>,
  batch: Batch,
  input: RoundInput,
  circumstances: Circumstances,
  mayWriteBack: boolean,
): Promise<RoundResult> {
  const { config, store, id: worker } = core;
  const { account, reports, busy, lease } = input;
  const { code } = account;
  const { retry } = config;
  const { now } = circumstances;
  const withLines = [...config.accounts.values()].flatMap((other) =>
    other === account || other.fallback ? other.code : [],
  );
  const stored = await readAccounts(batch, withLines);
  const accounts = { settings: config.accounts, states: statesOf(stored) };
  const state = accounts.states.get(code) ?? newAccountState();
  accounts.states.set(code, state);
  distrustFutureTimes(state, now);
  const wasPaused = pauseReason(state);

  const occasion = { account, state, retry, now };
  if (input.login) observeLogin(state, input.login.failure, now);
  const settled = [
    ...(await settleAll(batch, reports, occasion)).values(),
    ...(await applyAllEvidence(batch, store.messagesAtOnce - reports.length, occasion)),
    ...(input.abandoned.length ? await readLeased(batch, input.abandoned) : []).map((record) =>
      returnLease(record, now),
    ),
  ];
  if (state.fault?.prober === worker && !busy) state.fault.prober = undefined;
  await dropDeadWorkers(batch, state, account, worker, now);
  const holding = { connections: input.open, onTheWire: input.onTheWire, wantsRoom: false };
  state.holdings[worker] = holding;
  if (!settled.length && hasNothingLeftToTry(code, stored, accounts, now)) endSlowdown(state, now);

  const sources = sourcesOf(code, accounts);
  const lines = dueLines(sources, stored, now);
  const allowed = connectionsFor(worker, account, state);
  const isInTrouble = Boolean(state.fault || state.slowdown);
  const room = Math.min(allowed - busy, store.messagesAtOnce);
  let selection: Selection = { due: [] };
  if (input.mayClaim && mayWriteBack && !state.pausedBy) {
    if (room <= 0)
      holding.wantsRoom = allowed < account.connections && (isInTrouble ? !busy : true) && lines.length > 0;
    else if (isInTrouble) selection = await selectInTrouble(batch, lines, state, input, retry, now);
    else selection = { due: await selectMany(batch, lines, state, room, retry, now) };
  }
  // What this round has already changed is read afresh by the next.
  const changedIds = new Set(settled.map(({ record }) => record.id));
  const due = selection.due.filter(({ id }) => !changedIds.has(id));
  const claims = due.length ? await claim(batch, due, { account, state, lease }, circumstances) : noClaims();
  const { tryLogin = false } = selection;
  noteClaims(state, claims, tryLogin, worker, now);

  const begun = claims.claimed.length + Number(tryLogin);
  holding.connections = Math.max(input.open, busy + begun);
  holding.onTheWire = addLoad(input.onTheWire, loadOf(claims.claimed));
  if (!holding.connections && !holding.wantsRoom) delete state.holdings[worker];
  const roomAt = claims.rateLimited ? nextRoomAt(state, account, now) : undefined;
  if (roomAt) state.limitedUntil = roomAt + MINUTE;
  announceNews(core, batch, code, state, now);
  // Moving the version also keeps a round whose commit was in doubt from landing after this one.
  if (begun || input.abandoned.length || JSON.stringify(state) !== stored.get(code)?.text)
    saveAccount(batch, code, state, stored.get(code)?.version);
  await saveChanges(batch, [...settled, ...claims.changes], { mayWriteBack });

  const waitingTimes = [
    ...sources.flatMap((source) => Object.values(stored.get(source.account)?.firstDueAt ?? {})),
    ...settled.map(({ record }) => (isWaiting(record.state) ? record.dueAt : null)),
  ].filter((time) => time !== null);
  const laterTimes = [roomAt ?? 0, selection.notBefore ?? 0, ...waitingTimes].filter((time) => time > now);
  const isDueAgain = settled.some(({ record }) => isWaiting(record.state) && record.dueAt <= now);
  const helper = state.fault ? carrierOf(code, accounts) : reliefOf(code, accounts);
  return {
    claimed: claims.claimed,
    unreadable: claims.unreadable,
    settled,
    tryLogin,
    allowed:
      state.fault || state.pausedBy
        ? busy + begun
        : state.slowdown
          ? Math.min(Math.max(busy + begun, 1), allowed)
          : allowed,
    hasMore:
      claims.passedOver ||
      isDueAgain ||
      due.length < selection.due.length ||
      claims.claimed.length === store.messagesAtOnce ||
      (mayWriteBack && hasEvidenceToApply(state)),
    nextAt: laterTimes.length && !state.pausedBy ? Math.min(...laterTimes) : undefined,
    wantsRoom: holding.wantsRoom,
    holdsBackUntried: !state.fault && selection.notBefore !== undefined && lines.some((line) => line.state === 'N'),
    helper: lines.length || isDueAgain ? helper : undefined,
    paused: wasPaused ? undefined : pauseReason(state),
    isRegistered: worker in state.holdings,
  };
}
