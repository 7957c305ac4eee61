// One transaction of the send loop: record the sends that ended, and claim as many as there are free connections.
import type { Account } from '../../config/accounts.js';
import type { Failure } from '../../mail/transport.js';
import { hasDue, releaseLeases } from '../../store/queue.js';
import { type Change, readRecords, saveChanges } from '../../store/records.js';
import { freshStanding, type Load, readStandings, type Standing, saveStanding } from '../../store/standings.js';
import type { Transaction } from '../../store/store.js';
import { readWorkers } from '../../store/workers.js';
import { MINUTE } from '../../time.js';
import { announcePauseOrRecovery } from '../alerts.js';
import type { Core } from '../core.js';
import type { Circumstances } from '../messages/reconcile.js';
import { PRESUMED_DEAD_AFTER } from '../presence.js';
import { type Claim, type ClaimOrder, claim } from './claim.js';
import type { Attempt } from './deliver.js';
import { carrierOf, nextProbe, observe, observeLogin } from './faults.js';
import { addLoad, connectionsFor, dropDeadHolders, NO_LOAD, nextRoomAt, noteUsage } from './limits.js';
import { settle } from './settle.js';
import { countOutcome } from './totals.js';

/** What a worker brings to a round. */
export interface RoundInput {
  account: Account;
  attempts: Attempt[];
  /** The result of a probe that was a login alone. */
  login?: { failure?: Failure };
  /** Sends and logins still under way, and connections open. */
  busy: number;
  open: number;
  onTheWire: Load;
  mayClaim: boolean;
  /** A worker that has just started may have new settings, and need not wait for the next probe. */
  probeAtOnce: boolean;
  lease: string;
  /** Leases of earlier rounds whose commit was in doubt. */
  abandoned: string[];
}

export interface RoundResult extends Claim {
  settled: Change[];
  tryLogin: boolean;
  /** Connections that this worker may keep. */
  allowed: number;
  /** When to look again, for a probe or for room in a rate window. */
  nextAt?: number;
  /** The account has just paused, so its fallback has mail to take. */
  paused?: string;
  /** Whether the standing lists this worker, which must then take itself off again. */
  isRegistered: boolean;
}

const NOTHING: Claim = { claimed: [], unreadable: [], passedOver: false, rateLimited: false };

export const loadOf = (sends: { recipients: number }[]): Load =>
  sends.reduce<Load>((load, { recipients }) => addLoad(load, { messages: 1, recipients }), NO_LOAD);

async function settleAll(
  core: Core,
  tx: Transaction,
  { account, attempts, login }: RoundInput,
  standing: Standing,
  now: number,
): Promise<Change[]> {
  const { retry } = core.config;
  if (login) observeLogin(standing, login.failure, retry, now);
  const records = await readRecords(
    tx,
    attempts.map(({ record }) => record.id),
  );
  const changes = new Map<number, Change>();
  for (const attempt of attempts) {
    const {
      outcome,
      reachedOut,
      isProbe,
      record: { id },
    } = attempt;
    const { spendsRetry } =
      outcome && reachedOut ? observe(standing, id, outcome, { isProbe, retry, now }) : { spendsRetry: true };
    const earlier = changes.get(id);
    const change = settle(earlier?.record ?? records.get(id), attempt, {
      account: account.code,
      retry,
      spendsRetry,
      now,
    });
    if (!change) continue;
    countOutcome(standing.totals, change);
    changes.set(id, earlier ? { ...change, events: [...earlier.events, ...change.events] } : change);
  }
  // What an account turned away before the data was not sent, and uses none of its quota.
  noteUsage(
    standing,
    account,
    loadOf(
      attempts.filter(
        ({ outcome, reachedOut }) => reachedOut && (outcome?.accepted.length || outcome?.failure?.scope !== 'account'),
      ),
    ),
    now,
  );
  return [...changes.values()];
}

async function probe(
  core: Core,
  tx: Transaction,
  order: ClaimOrder,
  atOnce: boolean,
  circumstances: Circumstances,
): Promise<Claim & { tryLogin?: boolean; nextAt?: number }> {
  const { fault } = order.standing;
  if (!fault || fault.prober) return NOTHING;
  const { now } = order;
  const times = nextProbe(fault, core.config.retry);
  if (now < times.untried && !atOnce) return { ...NOTHING, nextAt: times.untried };
  const untriedOnly = now < times.any && !atOnce;
  const result = await claim(
    tx,
    { ...order, limit: 1, isProbe: true, leastTriedFirst: fault.kind === 'messages', untriedOnly },
    circumstances,
  );
  const tryLogin = !untriedOnly && !result.claimed.length && !result.passedOver && !result.rateLimited;
  if (tryLogin || result.claimed.length) fault.prober = core.id;
  return { ...result, tryLogin, nextAt: fault.prober ? undefined : times.any };
}

/** With `touchSend` off, results are recorded and nothing is claimed. */
export async function runRound(
  core: Core,
  tx: Transaction,
  input: RoundInput,
  circumstances: Circumstances,
  touchSend: boolean,
): Promise<RoundResult> {
  const { account, busy, lease } = input;
  const { now } = circumstances;
  const standings = await readStandings(tx);
  const standing = standings.get(account.code) ?? freshStanding();
  standings.set(account.code, standing);
  const before = { text: JSON.stringify(standing), fault: standing.fault };

  if (input.abandoned.length) await releaseLeases(tx, input.abandoned);
  const settled = await settleAll(core, tx, input, standing, now);
  await saveChanges(tx, settled, { touchSend });
  if (Boolean(before.fault) !== Boolean(standing.fault))
    await announcePauseOrRecovery(core, tx, account.code, standing.fault, now);
  if (standing.fault?.prober === core.id && !busy) standing.fault.prober = undefined;
  if (Object.keys(standing.holdings).some((id) => id !== core.id)) {
    const alive = (await readWorkers(tx, now - PRESUMED_DEAD_AFTER)).map((worker) => worker.id);
    dropDeadHolders(standing, account, new Set([...alive, core.id]), now);
  }

  const holding = { connections: input.open, onTheWire: input.onTheWire, wantsRoom: false };
  standing.holdings[core.id] = holding;
  const allowed = connectionsFor(core.id, account, standing);
  let result: Claim & { tryLogin?: boolean; nextAt?: number } = NOTHING;
  if (input.mayClaim && touchSend && !standing.pausedBy) {
    const { accounts } = core.config;
    const carried = [...accounts.keys()].filter(
      (code) => code === account.code || carrierOf(code, accounts, standings) === account.code,
    );
    const order = { account, accounts: carried, standing, lease, now, limit: allowed - busy, isProbe: false };
    if (order.limit <= 0)
      holding.wantsRoom = !standing.fault && allowed < account.connections && (await hasDue(tx, account.code, now));
    else if (!standing.fault) result = await claim(tx, order, circumstances);
    else if (!busy) result = await probe(core, tx, order, input.probeAtOnce, circumstances);
  }

  const begun = result.claimed.length + (result.tryLogin ? 1 : 0);
  holding.connections = Math.max(input.open, busy + begun);
  holding.onTheWire = addLoad(input.onTheWire, loadOf(result.claimed));
  if (!holding.connections && !holding.wantsRoom) delete standing.holdings[core.id];
  const roomAt = result.rateLimited ? nextRoomAt(standing, account, now) : undefined;
  if (roomAt) standing.limitedUntil = roomAt + MINUTE;
  if (JSON.stringify(standing) !== before.text) await saveStanding(tx, account.code, standing);
  return {
    ...result,
    settled,
    tryLogin: result.tryLogin ?? false,
    allowed: standing.fault || standing.pausedBy ? busy + begun : allowed,
    nextAt: roomAt ?? result.nextAt,
    paused: before.fault ? undefined : standing.fault?.reason,
    isRegistered: core.id in standing.holdings,
  };
}
