import type { Session } from './store.js';

export interface Load {
  messages: number;
  recipients: number;
}

export interface Fault {
  /** `account`: the server or the login is at fault. `messages`: several in a row failed, and the fault may be theirs. */
  kind: 'account' | 'messages';
  reason: string;
  since: number;
  probes: number;
  lastProbeAt: number;
  nextProbeAt: number;
  /** The worker whose probe is under way. */
  prober?: string;
}

/** What one worker has of an account. */
export interface Holding {
  connections: number;
  onTheWire: Load;
  /** It found mail due and no connection free. */
  wantsRoom: boolean;
}

/** Sends that ended close together, dated by the last of them. */
export interface Usage extends Load {
  from: number;
  until: number;
}

export interface Totals {
  outcomes: Record<string, number>;
  /** Sent messages by the first bucket that their time to delivery fits in. */
  delivery: number[];
  deliverySeconds: number;
}

/** What all instances share about an account. It changes only under the application lock. */
export interface Standing {
  pausedBy?: string;
  fault?: Fault;
  /** The messages that failed since the last success, in a way that may mean an outage. */
  suspects: number[];
  holdings: Record<string, Holding>;
  /** By the span of the rate window. */
  usage: Record<string, Usage[]>;
  /** Until when a rate window is known to keep mail waiting. */
  limitedUntil?: number;
  lastSentAt?: number;
  totals: Totals;
}

export const freshStanding = (): Standing => ({
  suspects: [],
  holdings: {},
  usage: {},
  totals: { outcomes: {}, delivery: [], deliverySeconds: 0 },
});

export async function readStandings({ db }: Session): Promise<Map<string, Standing>> {
  const rows = await db.selectFrom('outbox_account').selectAll().execute();
  return new Map(rows.map((row) => [row.code, JSON.parse(row.standing)]));
}

export async function saveStanding({ db }: Session, code: string, value: Standing): Promise<void> {
  const standing = JSON.stringify(value);
  const { numUpdatedRows } = await db
    .updateTable('outbox_account')
    .set({ standing })
    .where('code', '=', code)
    .executeTakeFirstOrThrow();
  if (!numUpdatedRows) await db.insertInto('outbox_account').values({ code, standing }).execute();
}
