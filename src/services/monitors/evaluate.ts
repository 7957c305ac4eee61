import { reasonOf } from '../../errors.js';
import type { Core } from '../core.js';
import { type Findings, totalOf } from './hits.js';
import { findInMail } from './mail-findings.js';
import { findMissed } from './missed-findings.js';
import { type Rule, readRules, watchesMail } from './rules.js';
import { findInRuns } from './run-findings.js';

/** The one evaluation behind the API, health, metrics and the notices. */
export function evaluate(core: Core, rule: Rule, now: number): Promise<Findings> {
  if (watchesMail(rule.code)) return findInMail(core, rule, now);
  return rule.code === 'SKD_HEALTH' ? findInRuns(core, rule, now) : findMissed(core, now);
}

export type CountedRule = Rule & Pick<Findings, 'counts' | 'error'> & { total: number };

/** A rule that cannot be evaluated, as when runLogView is broken, has an error and does not hide the others. */
export async function countRules(core: Core, now: number): Promise<CountedRule[]> {
  const counted: CountedRule[] = [];
  for (const rule of await readRules(core.store.own)) {
    try {
      const findings = await evaluate(core, rule, now);
      counted.push({ ...rule, counts: findings.counts, total: totalOf(findings), error: findings.error });
    } catch (error) {
      counted.push({ ...rule, counts: {}, total: 0, error: reasonOf(error) });
    }
  }
  return counted;
}
