export const MAX_HITS = 500;

/** One thing that a rule found. Which fields it has depends on the rule. */
export interface Hit {
  /** A message's id, a run's id, or a schedule's name. */
  id: number | string;
  condition: string;
  state?: string;
  to?: string | null;
  subject?: string | null;
  retries?: number;
  retryLimit?: number;
  repeat?: number;
  createdAt?: string | null;
  lastError?: string | null;
  source?: string | null;
  method?: string | null;
  param1?: string | null;
  startedAt?: string | null;
  endedAt?: string | null;
  status?: string | null;
  error?: string | null;
  cron?: string;
  dueAt?: string;
}

/** A rule's findings. The counts are cheap, and are all that health needs. */
export interface Findings {
  /** By condition, in the order in which to deal with them. */
  counts: Record<string, number>;
  /** Why the findings are incomplete. */
  error?: string;
  /** The first `MAX_HITS`, in the notice's order. */
  hits(): Promise<Hit[]>;
  /** Of the whole set. */
  fingerprint(): Promise<string>;
}

export const totalOf = ({ counts }: Pick<Findings, 'counts'>): number =>
  Object.values(counts).reduce((sum, count) => sum + count, 0);
