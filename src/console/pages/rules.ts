// The monitors in words. Titles and labels are those of the English notice, so the two always agree.
import { en } from '../../services/monitors/phrases/en.js';
import type { Reason, RuleCode } from '../client/types.js';
import { words } from '../format.js';
import type { Tone } from '../parts/values.js';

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
  suppressed: 'No notice: the same hits were reported recently.',
  first_notice: 'A notice was created.',
  changed: 'A notice was created, because the hits have changed.',
  reminder: 'A reminder was created.',
  not_handed_over: 'A notice was due, but the webhook has not taken it.',
};

const TONES: Record<string, Tone> = {
  no_hits: 'good',
  nobody_to_tell: 'bad',
  locked: 'bad',
  not_handed_over: 'bad',
} satisfies Partial<Record<Reason, Tone>>;

const lookUp = (table: Record<string, string>, code: string): string => table[code] ?? words(code);

export const describeRule = (code: RuleCode) => ({ title: en.rules[code].title, watches: WATCHES[code] });
export const findRule = (code: string) => (Object.hasOwn(WATCHES, code) ? describeRule(code as RuleCode) : undefined);
export const reasonText = (reason: string): string => lookUp(REASONS, reason);
export const reasonTone = (reason: string): Tone => TONES[reason] ?? 'info';
export const adviceOn = (condition: string): string | undefined => en.conditions[condition]?.[1];
export const thresholdLabel = (name: string): string => lookUp(en.thresholds, name);
