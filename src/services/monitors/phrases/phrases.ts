import type { RuleCode } from '../rules.js';

export type Column =
  | 'id'
  | 'condition'
  | 'to'
  | 'subject'
  | 'retries'
  | 'repeat'
  | 'createdAt'
  | 'lastError'
  | 'method'
  | 'param1'
  | 'startedAt'
  | 'endedAt'
  | 'status'
  | 'schedule'
  | 'cron'
  | 'dueAt'
  | 'lastRun';

/** Everything that a notice says, in one language. */
export interface Phrases {
  /** `totalLabel` is for a language whose summary names the count otherwise than its subject does. */
  rules: Record<RuleCode, { title: string; counted: string; totalLabel?: string }>;
  subject(rule: { title: string; counted: string }, date: string, total: number): string;
  test: string;
  checkedAt: string;
  thresholds: Record<string, string>;
  columns: Record<Column, string>;
  /** Each condition's name, and what to do about it. */
  conditions: Record<string, [name: string, advice: string]>;
  whatToDo: string;
  cut(shown: number, total: number): string;
}
