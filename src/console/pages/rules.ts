// The monitors in words. Titles and labels are those of the English notice, so the two always agree.
import { en } from '../../services/monitors/phrases/en.js';
import type { Reason, RuleCode } from '../client/types.js';
import { words } from '../format.js';

const WATCHES: Record<RuleCode, string> = {
  MAILQ_STUCK: 'Messages that are dead, overdue or left locked.',
  SKD_HEALTH: 'Runs that failed, or never ended.',
  SEND_REPEAT: 'Unsent messages with many attempts, or a long wait.',
  SKD_MISSED: 'Schedules that were due and did not run.',
  MAIL_REFUSED: 'Sent messages that were refused or bounced for someone.',
};

const REASONS: Record<Reason, string> = {
  no_hits: 'Nothing was found, so nobody was told.',
  nobody_to_tell: 'No notice: the rule has no recipients, and there is no webhook.',
  locked: 'No notice: sending is locked.',
  suppressed: 'No notice: the same hits were reported lately.',
  first_notice: 'A notice was given.',
  changed: 'A notice was given, because the hits have changed.',
  reminder: 'A reminder was given.',
  not_handed_over: 'A notice was due, but has not been handed over.',
};

const lookUp = (table: Record<string, string>, code: string): string => table[code] ?? words(code);

export const describeRule = (code: RuleCode) => ({ title: en.rules[code].title, watches: WATCHES[code] });
export const findRule = (code: string) => (Object.hasOwn(WATCHES, code) ? describeRule(code as RuleCode) : undefined);
export const reasonText = (reason: string): string => lookUp(REASONS, reason);
export const adviceOn = (condition: string): string | undefined => en.conditions[condition]?.[1];
export const thresholdLabel = (name: string): string => lookUp(en.thresholds, name);
