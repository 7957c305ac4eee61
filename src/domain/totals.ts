import { SECOND } from '../time.js';
import type { Totals } from './account-state.js';
import type { Change } from './message.js';

/** The upper bounds, in seconds, of the histogram of time to delivery. */
export const DELIVERY_BUCKETS = [0.1, 0.5, 1, 5, 30, 120, 600, 3600, 21_600];
export const OUTCOMES = ['sent', 'failed', 'dead'] as const;

/** Totals are kept in SQL, so that any instance's /metrics speaks for all, workers without a port included. */
export function countOutcome(totals: Totals, { record, events }: Change): void {
  const event = events.at(-1)?.event;
  if (!event) return;
  totals.outcomes[event] = (totals.outcomes[event] ?? 0) + 1;
  if (event !== 'sent' || record.sentAt === null) return;
  const seconds = Math.max(record.sentAt - record.sinceAt, 0) / SECOND;
  const bucket = DELIVERY_BUCKETS.filter((bound) => seconds > bound).length;
  totals.delivery[bucket] = (totals.delivery[bucket] ?? 0) + 1;
  totals.deliverySeconds += seconds;
}
