import { HOUR } from '../../time.js';

export const REASONS = [
  'no_hits',
  'nobody_to_tell',
  'locked',
  'suppressed',
  'first_notice',
  'changed',
  'reminder',
  'not_handed_over',
] as const;
export type Reason = (typeof REASONS)[number];

export interface LastNotice {
  fingerprint: string;
  at: number;
  /** False if its mail died or was cancelled, and its webhook post has not arrived. */
  given: boolean;
}

export interface Question {
  total: number;
  fingerprint: string;
  hasAudience: boolean;
  isLocked: boolean;
  suppressHours: number;
  last?: LastNotice;
  now: number;
}

/** Whether a set of hits is worth a notice, and why. */
export function decide({ total, fingerprint, hasAudience, isLocked, suppressHours, last, now }: Question): {
  notify: boolean;
  reason: Reason;
} {
  if (!total) return { notify: false, reason: 'no_hits' };
  if (!hasAudience) return { notify: false, reason: 'nobody_to_tell' };
  if (isLocked) return { notify: false, reason: 'locked' };
  if (!last?.given) return { notify: true, reason: 'first_notice' };
  if (last.fingerprint !== fingerprint) return { notify: true, reason: 'changed' };
  return now - last.at >= suppressHours * HOUR
    ? { notify: true, reason: 'reminder' }
    : { notify: false, reason: 'suppressed' };
}
