import { CANCELLABLE, unchanged } from '../../domain/message.js';
import { cancel } from '../../domain/transitions.js';
import { invalid, Problem } from '../../errors.js';
import { AUTO_SUBMITTED } from '../../mail/headers.js';
import { deleteAlert, insertAlert, readAlert } from '../../store/alerts.js';
import { readRecords } from '../../store/records.js';
import { insertResult, type Result, readLastNotice } from '../../store/results.js';
import { guardSchedules, readSchedule, type SchedulesBatch } from '../../store/schedules.js';
import { MINUTE } from '../../time.js';
import { audit, type Deed } from '../audit.js';
import type { Needs } from '../core.js';
import { type Draft, insertDrafts, wakeFor } from '../erp-table/insert.js';
import { saveChanges } from '../erp-table/write-back.js';
import { Drafter } from '../intake/draft.js';
import { serviceCaller } from '../permissions.js';
import { readSendingLock } from '../presence.js';
import { takeDue } from '../schedules/schedules.js';
import { dated, isAskedToWait, POSTING_TIME, postAlert, postNow } from '../webhooks/alerts.js';
import type { Alert } from '../webhooks/formats.js';
import { decide, type LastNotice, type Reason } from './dedup.js';
import { evaluate } from './evaluate.js';
import { totalOf } from './hits.js';
import { type NoticeFacts, sampleFacts, writeNotice } from './notice.js';
import { type Rule, type RuleCode, readRule, watchesMail } from './rules.js';

export interface Notified {
  total: number;
  notified: boolean;
  reason: Reason;
  /** The mail was queued, but the webhook did not take its post. */
  webhookFailed?: boolean;
}

const originOf = (code: RuleCode): string => `rule ${code}`;

/** The webhook gets counts only: chat rooms are read more widely than mail. */
async function prepare(
  core: Needs<'config' | 'store'>,
  rule: Rule,
  facts: NoticeFacts,
  now: number,
): Promise<{ drafts: Draft[]; alert?: Alert }> {
  const { code, recipients } = rule;
  const { counts, isTest = false } = facts;
  const notice = writeNotice(rule, facts, core.config.timezone, now);
  const draft =
    recipients &&
    (await new Drafter(core, serviceCaller(originOf(code)), now).draft({
      ...notice,
      to: recipients,
      priority: 'high',
      headers: AUTO_SUBMITTED,
    }));
  // A notice about stuck mail that was itself a hit would breed the next.
  const drafts: Draft[] = draft ? [{ ...draft, values: { ...draft.values, exempt: watchesMail(code) ? 1 : 0 } }] : [];
  const alert = {
    event: 'notice',
    rule: code,
    total: totalOf(facts),
    counts,
    test: isTest,
    text: `${code} ${notice.subject}`,
  };
  return { drafts, alert: core.config.alerts.webhook ? dated(alert, now) : undefined };
}

/** How the last notice fared, and a way to withdraw whatever of it has not left. */
async function followUp(
  batch: SchedulesBatch,
  code: RuleCode,
  result: Result,
  now: number,
): Promise<LastNotice & { withdraw(): Promise<void> }> {
  const found = result.sendId === null ? undefined : (await readRecords(batch, [result.sendId])).get(result.sendId);
  const mail = found?.origin === originOf(code) ? found : undefined;
  const pending = result.alertId === null ? undefined : await readAlert(batch, result.alertId);
  const byMail = mail !== undefined && mail.state !== 'D' && mail.state !== 'X';
  const byWebhook = result.alertId !== null && !pending?.failures;
  return {
    fingerprint: result.fingerprint,
    at: result.checkedAt,
    given: byMail || byWebhook,
    async withdraw() {
      if (pending) deleteAlert(batch, pending.id);
      if (mail && CANCELLABLE.includes(mail.state)) {
        await saveChanges(batch, [
          cancel(unchanged(mail), now, { actor: originOf(code), detail: 'A newer notice took its place' }),
        ]);
      }
    },
  };
}

/**
 * Evaluates a rule, and gives a notice if one is called for. The decision, the notice and its record commit together,
 * so two instances give one notice. With `onlyIfDue`, so does the taking of the due time.
 */
export async function runRule(
  core: Needs<'config' | 'store' | 'log' | 'wake'>,
  code: RuleCode,
  now: number,
  { onlyIfDue = false, actor }: { onlyIfDue?: boolean; actor?: string } = {},
): Promise<Notified | undefined> {
  const { store, config } = core;
  const timing = onlyIfDue ? await readSchedule(store.internal, 'rule', code) : undefined;
  if (onlyIfDue && (!timing?.enabled || timing.dueAt > now)) return undefined;
  // Dated by its due time, so that a daily rule's reminder is not a few milliseconds short of 24 hours.
  const checkedAt = timing && now - timing.dueAt < MINUTE ? timing.dueAt : now;
  const rule = await readRule(store.internal, code);
  const findings = await evaluate(core, rule, now);
  const total = totalOf(findings);
  const fingerprint = await findings.fingerprint();
  const { drafts, alert } = total
    ? await prepare(core, rule, { counts: findings.counts, hits: await findings.hits() }, now)
    : { drafts: [] };

  const outcome = await store.change(async (unguarded) => {
    const batch = await guardSchedules(unguarded);
    if (onlyIfDue && !takeDue(batch, await readSchedule(batch, 'rule', code), config.timezone, now)) return undefined;
    const previous = await readLastNotice(batch, code);
    const last = previous && (await followUp(batch, code, previous, now));
    const isLocked = Boolean(await readSendingLock(store, batch));
    const { notify, reason } = decide({
      total,
      fingerprint,
      hasAudience: Boolean(drafts.length || alert),
      isLocked,
      suppressHours: rule.suppressHours,
      last,
      now,
    });
    if (notify) await last?.withdraw();
    const [sendId] = await insertDrafts(core, batch, notify ? drafts : [], now);
    const alertId = notify && alert ? insertAlert(batch, alert, now + POSTING_TIME) : undefined;
    insertResult(batch, { code, checkedAt, total, fingerprint, notified: notify ? 1 : 0, reason }, sendId, alertId);
    if (actor) audit(batch, { actor, now }, { action: 'monitor.run', target: code, after: { total, reason } });
    return { notify, reason, alertId };
  });
  if (!outcome) return undefined;
  if (outcome.notify) wakeFor(core, drafts, now);
  const posted =
    outcome.alertId &&
    !(await isAskedToWait(store.internal, now)) &&
    (await postAlert(core, { id: outcome.alertId.value, body: JSON.stringify(alert), dueAt: now, failures: 0 }));
  if (outcome.notify && !drafts.length && !posted) return { total, notified: false, reason: 'not_handed_over' };
  return {
    total,
    notified: outcome.notify,
    reason: outcome.reason,
    ...(outcome.alertId && !posted && { webhookFailed: true }),
  };
}

/** Sends a sample through each of the rule's channels. It leaves suppression as it was. */
export async function sendTestNotice(
  core: Needs<'config' | 'store' | 'wake'>,
  code: RuleCode,
  { actor, now }: Deed,
): Promise<{ messageId: number | null; webhook: string | null }> {
  const { store } = core;
  const lock = await readSendingLock(store);
  if (lock) throw new Problem(409, lock);
  const rule = await readRule(store.internal, code);
  const { counts } = await evaluate(core, rule, now);
  const { drafts, alert } = await prepare(core, rule, sampleFacts(Object.keys(counts), now), now);
  if (!drafts.length && !alert)
    throw invalid('recipients', 'there is nobody to tell: give the rule recipients, or configure alerts.webhook');
  const [id] = await store.change((batch) => {
    audit(batch, { actor, now }, { action: 'monitor.test', target: code });
    return insertDrafts(core, batch, drafts, now);
  });
  wakeFor(core, drafts, now);
  return {
    messageId: id?.value ?? null,
    webhook: alert ? ((await postNow(core, alert))?.reason ?? 'delivered') : null,
  };
}
