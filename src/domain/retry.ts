/** Durations are in milliseconds. */
export interface RetryPolicy {
  limit: number;
  base: number;
  cap: number;
  /** How long a message goes on trying while nothing can be held against it. */
  giveUp: number;
}

/** The wait after the nth failure. */
export const backoff = ({ base, cap }: Pick<RetryPolicy, 'base' | 'cap'>, failures: number): number =>
  Math.min(base * 2 ** (failures - 1), cap);
