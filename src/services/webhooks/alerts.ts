// Posts alerts to the webhook: the signal that does not depend on mail.

import {
  deleteAlert,
  insertAlert,
  type PendingAlert,
  postponeAlert,
  readOldestAlerts,
  reserveAlert,
} from '../../store/alerts.js';
import type { Batch } from '../../store/batch.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import { setHandedOver } from '../../store/results.js';
import type { Session } from '../../store/store.js';
import { CLOCK_SKEW, iso, MINUTE, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { CALL_TIMEOUT, type CallFailure, postJson } from './call.js';
import { type Alert, formatAlert } from './formats.js';

/** How long one process has to post an alert before another may. */
export const POSTING_TIME = CALL_TIMEOUT + 5 * SECOND;

export const dated = ({ text, ...alert }: Alert, now: number): Alert => ({
  text: `ERP Outbox: ${text}`,
  ...alert,
  at: iso(now),
});

/** Commits with whatever it tells of, and is posted until it arrives. */
export function queueAlert({ config }: Needs<'config'>, batch: Batch, alert: Alert, now: number): void {
  if (config.alerts.webhook) insertAlert(batch, dated(alert, now), now);
}

/** Posts once, without the queue. */
export const postNow = ({ config: { alerts } }: Needs<'config'>, alert: Alert): Promise<CallFailure | undefined> =>
  postJson(alerts.webhook ?? '', formatAlert(alert, alerts.format));

/** Retry-After speaks for the receiver, and so holds back every alert. */
export async function isAskedToWait(session: Session, now: number): Promise<boolean> {
  const [from = 0, until = 0] = (await readMeta(session, 'webhookRests'))?.split(' ').map(Number) ?? [];
  return now >= from - CLOCK_SKEW && now < until;
}

/** Posts an alert that this process has reserved, and records the result. */
export async function postAlert(core: Needs<'config' | 'store' | 'log'>, alert: PendingAlert): Promise<boolean> {
  const failure = await postNow(core, JSON.parse(alert.body));
  if (failure) core.log.warn({ reason: failure.reason }, 'The alert webhook failed; it will be tried again');
  await core.store.change((batch) => {
    const now = Date.now();
    const wait = Math.min(SECOND * 2 ** alert.failures, MINUTE);
    if (failure) postponeAlert(batch, { ...alert, failures: alert.failures + 1, dueAt: now + wait });
    else deleteAlert(batch, alert.id);
    if (failure?.retryAfter) writeMeta(batch, 'webhookRests', `${now} ${now + failure.retryAfter}`);
    setHandedOver(batch, alert.id, !failure);
  });
  return !failure;
}

/** Alerts about one thing keep their order, so that a retried "paused" never arrives after "sending again". */
async function readNextAlert(session: Session, now: number): Promise<PendingAlert | undefined> {
  const waiting = new Set<string>();
  for (const alert of await readOldestAlerts(session)) {
    const { account, rule, event } = JSON.parse(alert.body);
    const topic = account ?? rule ?? event.split('_')[0];
    // No wait is longer than a minute, so a later time was set before the clock went back.
    const isDue = alert.dueAt <= now || alert.dueAt > now + MINUTE + CLOCK_SKEW;
    if (isDue && !waiting.has(topic)) return (await isAskedToWait(session, now)) ? undefined : alert;
    waiting.add(topic);
  }
  return undefined;
}

/** Posts what is due, oldest first, until one fails. Returns how many arrived. */
export async function postDueAlerts(
  core: Needs<'config' | 'store' | 'log'>,
  session: Session = core.store.internal,
): Promise<number> {
  let posted = 0;
  while (core.config.alerts.webhook && (await readNextAlert(session, Date.now()))) {
    const alert = await core.store.change(async (batch) => {
      const next = await readNextAlert(batch, Date.now());
      if (next) reserveAlert(batch, next, Date.now() + POSTING_TIME);
      return next;
    });
    if (!alert || !(await postAlert(core, alert))) break;
    posted++;
  }
  return posted;
}

/** A shorter silence is not worth anyone's attention. */
const UNAVAILABLE_AFTER = 10 * SECOND;

/** Tells of the one failure that cannot be written down first. Each process speaks for itself. */
export class DatabaseWatch {
  private told = false;
  private restsUntil = 0;

  constructor(private readonly core: Needs<'config'>) {}

  /** `silence` is the time since the database last took this process's report, so a full or locked one counts too. */
  async note(silence: number): Promise<void> {
    const isUnavailable = silence >= UNAVAILABLE_AFTER;
    if (!this.core.config.alerts.webhook || isUnavailable === this.told || performance.now() < this.restsUntil) return;
    const alert = isUnavailable
      ? { event: 'database_away', text: 'the database is unavailable. No mail is taken or sent.' }
      : { event: 'database_back', text: 'the database is back.' };
    const failure = await postNow(this.core, dated(alert, Date.now()));
    if (failure) this.restsUntil = performance.now() + failure.retryAfter;
    else this.told = isUnavailable;
  }
}
