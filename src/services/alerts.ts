// The webhook and the heartbeat: the signals that do not depend on mail.
import { reasonOf } from '../errors.js';
import { deleteAlert, insertAlert, type PendingAlert, postponeAlert, readOldestAlerts } from '../store/alerts.js';
import { countDeadByAccount } from '../store/figures.js';
import { readMeta, writeMeta } from '../store/meta.js';
import { setHandedOver } from '../store/results.js';
import type { Fault } from '../store/standings.js';
import type { Session, Transaction } from '../store/store.js';
import { plural, withoutAddresses } from '../text.js';
import { DAY, iso, MINUTE, SECOND } from '../time.js';
import type { Core } from './core.js';

const TIMEOUT = 10 * SECOND;
/** How long one process has to post an alert before another may. */
export const POSTING_TIME = TIMEOUT + 5 * SECOND;
/** A death is dated a little before its commit, so the newest are left for the next look. */
const COMMIT_LAG = 5 * SECOND;

export interface Alert {
  event: string;
  text: string;
  [detail: string]: unknown;
}

/** Returns why it failed, if it did. The reason never holds the URL, which is a secret. */
export async function call(url: string, body?: string): Promise<string | undefined> {
  try {
    // A redirect would turn a POST into a GET, and the alert into nothing.
    const post = { method: 'POST', body, headers: { 'content-type': 'application/json' }, redirect: 'error' } as const;
    const response = await fetch(url, { ...(body && post), signal: AbortSignal.timeout(TIMEOUT) });
    await response.body?.cancel();
    return response.ok ? undefined : `HTTP ${response.status}`;
  } catch (error) {
    return reasonOf(error).replaceAll(url, '[url]');
  }
}

export const dated = ({ text, ...alert }: Alert, now: number): Alert => ({
  text: `ERP Outbox: ${text}`,
  ...alert,
  at: iso(now),
});

/** Commits with whatever it tells of, and is posted until it arrives. */
async function queueAlert({ config }: Core, tx: Transaction, alert: Alert, now: number): Promise<void> {
  if (config.alerts.webhook) await insertAlert(tx, dated(alert, now), now);
}

export function announcePauseOrRecovery(
  core: Core,
  tx: Transaction,
  account: string,
  fault: Pick<Fault, 'reason'> | undefined,
  now: number,
): Promise<void> {
  if (!fault)
    return queueAlert(
      core,
      tx,
      { event: 'account_recovered', account, text: `account ${account} is sending again.` },
      now,
    );
  const reason = withoutAddresses(fault.reason);
  return queueAlert(
    core,
    tx,
    { event: 'account_paused', account, reason, text: `account ${account} is paused, and its mail waits. ${reason}` },
    now,
  );
}

export async function announceDeadLetters(core: Core, now: number, lag = COMMIT_LAG): Promise<void> {
  if (!core.config.alerts.webhook) return;
  await core.store.locked(async (tx) => {
    const from = Number((await readMeta(tx, 'deadLettersToldUntil')) ?? now - DAY);
    const until = now - lag;
    const groups = await countDeadByAccount(tx, from, until);
    if (!groups.length) return;
    const count = groups.reduce((sum, group) => sum + group.total, 0);
    const accounts = Object.fromEntries(groups.map(({ account, total }) => [account, total]));
    const text = `${plural(count, 'new dead letter')} (${groups.map(({ account, total }) => `${account}: ${total}`).join(', ')}).`;
    await queueAlert(core, tx, { event: 'dead_letters', count, accounts, text }, now);
    await writeMeta(tx, 'deadLettersToldUntil', String(until));
  });
}

/** Posts an alert that this process has reserved, and records the result. */
export async function postAlert({ config, store, log }: Core, alert: PendingAlert): Promise<boolean> {
  const failure = await call(config.alerts.webhook ?? '', alert.body);
  if (failure) log.warn({ reason: failure }, 'The alert webhook failed; it will be tried again');
  await store.locked(async (tx) => {
    const wait = Math.min(SECOND * 2 ** alert.failures, MINUTE);
    if (failure) await postponeAlert(tx, { ...alert, failures: alert.failures + 1, dueAt: Date.now() + wait });
    else await deleteAlert(tx, alert.id);
    await setHandedOver(tx, alert.id, !failure);
  });
  return !failure;
}

/** Alerts about one thing keep their order, so that a retried "paused" never arrives after "sending again". */
async function readNextAlert(session: Session, now: number): Promise<PendingAlert | undefined> {
  const waiting = new Set<string>();
  for (const alert of await readOldestAlerts(session)) {
    const { account, rule, event } = JSON.parse(alert.body);
    const topic = account ?? rule ?? event;
    if (alert.dueAt <= now && !waiting.has(topic)) return alert;
    waiting.add(topic);
  }
  return undefined;
}

/** Posts what is due, oldest first, until one fails. Returns how many arrived. */
export async function postDueAlerts(core: Core): Promise<number> {
  const { config, store } = core;
  let posted = 0;
  while (config.alerts.webhook && (await readNextAlert(store.own, Date.now()))) {
    const alert = await store.locked(async (tx) => {
      const next = await readNextAlert(tx, Date.now());
      if (next) await postponeAlert(tx, { ...next, dueAt: Date.now() + POSTING_TIME });
      return next;
    });
    if (!alert || !(await postAlert(core, alert))) break;
    posted++;
  }
  return posted;
}

/** A shorter silence is not worth anyone's attention. */
const AWAY_AFTER = 10 * SECOND;

/** Tells of the one failure that cannot be written down first. Each process speaks for itself. */
export class DatabaseWatch {
  private told = false;

  constructor(private readonly core: Core) {}

  /** `lastWriteAt` is when the database last took this process's report, so a full or locked one counts as away. */
  async note(lastWriteAt: number, now: number): Promise<void> {
    const { webhook } = this.core.config.alerts;
    const isAway = now - lastWriteAt >= AWAY_AFTER;
    if (!webhook || isAway === this.told) return;
    const alert = isAway
      ? { event: 'database_away', text: 'the database is away. No mail is taken or sent.' }
      : { event: 'database_back', text: 'the database is back.' };
    if (!(await call(webhook, JSON.stringify(dated(alert, now))))) this.told = isAway;
  }
}
