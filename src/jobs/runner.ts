import type { RedisState } from '../services/health/health.js';

/** A job carries a name, never a message. SQL says what there is to do, so any job may run twice, late or not at all. */
export interface Job {
  kind: 'send' | 'schedule' | 'rule';
  /** An account's code, a schedule's name or a rule's code. */
  name: string;
}

export interface Recurring extends Job {
  cron: string;
}

/** What it returns becomes the job's result, and what it throws fails the job. */
export type Handler = (job: Job) => Promise<unknown>;

export interface Runner {
  /** Runs a job now, or at a time. Never waits and never throws. Equal jobs may be merged, but one runs after the last call. */
  add(job: Job, at?: number): void;
  /** Makes these the recurring jobs, in place of any others. */
  setRecurring(jobs: Recurring[]): Promise<void>;
  readonly redis: RedisState;
  close(): Promise<void>;
}

export const jobKey = ({ kind, name }: Job): string => `${kind}-${Buffer.from(name).toString('hex')}`;
