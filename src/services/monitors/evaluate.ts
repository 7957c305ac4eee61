import { reasonOf } from '../../errors.js';
import type { Needs } from '../core.js';
import { type Findings, totalOf } from './hits.js';
import { findInMail } from './mail-findings.js';
import { findMissed } from './missed-findings.js';
import { type Rule, readRules, watchesMail } from './rules.js';
import { findInRuns } from './run-findings.js';

/** The one evaluation behind the API, health, metrics and the notices. */
export function evaluate(core: Needs<'config' | 'store'>, rule: Rule, now: number): Promise<Findings> {
  if (watchesMail(rule.code)) return findInMail(core, rule, now);
  return rule.code === 'SKD_HEALTH' ? findInRuns(core, rule, now) : findMissed(core, now);
}

export type CountedRule = Rule & Pick<Findings, 'counts' | 'error'> & { total: number };

/** A rule that cannot be evaluated, as when runLogView is broken, has an error and does not hide the others. */
export async function countRules(core: Needs<'config' | 'store'>, now: number): Promise<CountedRule[]> {
  const count = async (rule: Rule): Promise<CountedRule> => {
    try {
      const findings = await evaluate(core, rule, now);
      return { ...rule, counts: findings.counts, total: totalOf(findings), error: findings.error };
    } catch (error) {
      return { ...rule, counts: {}, total: 0, error: reasonOf(error) };
    }
  };
  return Promise.all((await readRules(core.store.internal)).map(count));
}
