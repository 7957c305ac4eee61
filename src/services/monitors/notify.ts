import { invalid, Problem } from '../../errors.js';
import { deleteAlert, insertAlert, type PendingAlert, readAlert } from '../../store/alerts.js';
import { readRecords, saveChanges } from '../../store/records.js';
import { insertResult, type Result, readLastNotice } from '../../store/results.js';
import { readSchedule } from '../../store/schedules.js';
import type { Transaction } from '../../store/store.js';
import { MINUTE } from '../../time.js';
import { type Alert, call, dated, POSTING_TIME, postAlert } from '../alerts.js';
import type { Core } from '../core.js';
import { type Draft, Drafter } from '../intake/draft.js';
import { insertDrafts, wakeFor } from '../intake/insert.js';
import { cancel, unchanged } from '../messages/transitions.js';
import { serviceCaller } from '../permissions.js';
import { readSendingLock } from '../presence.js';
import { takeDue } from '../schedules/schedules.js';
import { evaluate } from './evaluate.js';
import { totalOf } from './hits.js';
import { type NoticeFacts, sampleFacts, writeNotice } from './notice.js';
import { type Rule, type RuleCode, readRule, watchesMail } from './rules.js';
import { decide, type LastNotice, type Reason } from './suppression.js';

export interface Notified {
  total: number;
  notified: boolean;
  reason: Reason;
}

const originOf = (code: RuleCode): string => `rule ${code}`;

/** The webhook gets counts only: chat rooms are read more widely than mail. */
async function prepare(
  core: Core,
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
  tx: Transaction,
  code: RuleCode,
  result: Result,
  now: number,
): Promise<LastNotice & { withdraw(): Promise<void> }> {
  const found = result.sendId === null ? undefined : (await readRecords(tx, [result.sendId])).get(result.sendId);
  const mail = found?.origin === originOf(code) ? found : undefined;
  const pending = result.alertId === null ? undefined : await readAlert(tx, result.alertId);
  const byMail = mail !== undefined && mail.state !== 'D' && mail.state !== 'X';
  const byWebhook = result.alertId !== null && !pending?.failures;
  return {
    fingerprint: result.fingerprint,
    at: result.checkedAt,
    given: byMail || byWebhook,
    async withdraw() {
      if (pending) await deleteAlert(tx, pending.id);
      if (mail && 'NFDH'.includes(mail.state)) {
        await saveChanges(tx, [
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
  core: Core,
  code: RuleCode,
  now: number,
  { onlyIfDue = false } = {},
): Promise<Notified | undefined> {
  const { store, config } = core;
  const timing = onlyIfDue ? await readSchedule(store.own, 'rule', code) : undefined;
  if (onlyIfDue && (!timing?.enabled || timing.dueAt > now)) return undefined;
  // Dated by its due time, so that a daily rule's reminder is not a few milliseconds short of 24 hours.
  const checkedAt = timing && now - timing.dueAt < MINUTE ? timing.dueAt : now;
  const rule = await readRule(store.own, code);
  const findings = await evaluate(core, rule, now);
  const total = totalOf(findings);
  const fingerprint = await findings.fingerprint();
  const { drafts, alert } = total
    ? await prepare(core, rule, { counts: findings.counts, hits: await findings.hits() }, now)
    : { drafts: [] };

  const outcome = await store.locked(async (tx) => {
    if (onlyIfDue && !(await takeDue(tx, await readSchedule(tx, 'rule', code), config.timezone, now))) return undefined;
    const previous = await readLastNotice(tx, code);
    const last = previous && (await followUp(tx, code, previous, now));
    const isLocked = Boolean(await readSendingLock(tx));
    const { notify, reason } = decide({
      total,
      fingerprint,
      hasAudience: Boolean(drafts.length || alert),
      isLocked,
      suppressHours: rule.suppressHours,
      last,
      now,
    });
    let sendId: number | undefined;
    let pending: PendingAlert | undefined;
    if (notify) {
      await last?.withdraw();
      [sendId] = await insertDrafts(core, tx, drafts, now);
      pending = alert && (await insertAlert(tx, alert, now + POSTING_TIME));
    }
    await insertResult(tx, {
      code,
      checkedAt,
      total,
      fingerprint,
      notified: notify ? 1 : 0,
      reason,
      sendId: sendId ?? null,
      alertId: pending?.id ?? null,
    });
    return { notify, reason, pending };
  });
  if (!outcome) return undefined;
  if (outcome.notify) wakeFor(core, drafts, now);
  const posted = outcome.pending && (await postAlert(core, outcome.pending));
  if (outcome.notify && !drafts.length && !posted) return { total, notified: false, reason: 'not_handed_over' };
  return { total, notified: outcome.notify, reason: outcome.reason };
}

/** Sends a sample through each of the rule's channels. It leaves suppression as it was. */
export async function sendTestNotice(
  core: Core,
  code: RuleCode,
  now: number,
): Promise<{ messageId: number | null; webhook: string | null }> {
  const { store, config } = core;
  const lock = await readSendingLock(store.own);
  if (lock) throw new Problem(409, lock);
  const rule = await readRule(store.own, code);
  const { counts } = await evaluate(core, rule, now);
  const { drafts, alert } = await prepare(core, rule, sampleFacts(Object.keys(counts), now), now);
  if (!drafts.length && !alert)
    throw invalid('recipients', 'there is nobody to tell: give the rule recipients, or configure alerts.webhook');
  const [messageId = null] = await store.write((tx) => insertDrafts(core, tx, drafts, now));
  wakeFor(core, drafts, now);
  return {
    messageId,
    webhook: alert ? ((await call(config.alerts.webhook ?? '', JSON.stringify(alert))) ?? 'delivered') : null,
  };
}
