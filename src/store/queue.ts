import { sql } from 'kysely';
import { inChunks } from './sets.js';
import type { Session } from './store.js';
import type { MessageRecord } from './tables.js';

/** Naming every priority lets the queue's index be sought by due time, however much is scheduled for later. */
export const ANY_PRIORITY = sql<boolean>`m.priority in (0, 1, 2)`;

const WAITING = ['N', 'F'] as const;

function due({ unlocked }: Session, state: 'N' | 'F', account: string, now: number) {
  return unlocked
    .selectFrom('outbox_message as m')
    .where('m.state', '=', state)
    .where('m.account', '=', account)
    .where(ANY_PRIORITY)
    .where('m.dueAt', '<=', now);
}

export interface Wanted {
  accounts: string[];
  now: number;
  limit: number;
  /** For a probe whose failures may be the messages' own. */
  leastTriedFirst?: boolean;
}

/** The next messages to send: by priority, then by due time. */
export async function readDue(
  session: Session,
  { accounts, now, limit, leastTriedFirst }: Wanted,
): Promise<MessageRecord[]> {
  const found: MessageRecord[] = [];
  for (const account of accounts) {
    for (const state of WAITING) {
      const query = due(session, state, account, now)
        .selectAll('m')
        .$if(leastTriedFirst === true && state === 'F', (all) => all.orderBy('m.attempts'));
      found.push(...(await query.orderBy('m.priority').orderBy('m.dueAt').orderBy('m.id').limit(limit).execute()));
    }
  }
  const byTries = (a: MessageRecord, b: MessageRecord): number => (leastTriedFirst ? a.attempts - b.attempts : 0);
  return found
    .sort((a, b) => byTries(a, b) || a.priority - b.priority || a.dueAt - b.dueAt || a.id - b.id)
    .slice(0, limit);
}

export async function hasDue(session: Session, account: string, now: number): Promise<boolean> {
  for (const state of WAITING) {
    if (
      await due(session, state, account, now)
        .select('m.id')
        .orderBy('m.priority')
        .orderBy('m.dueAt')
        .limit(1)
        .executeTakeFirst()
    )
      return true;
  }
  return false;
}

export async function takeLease({ db }: Session, ids: number[], lease: string, now: number): Promise<void> {
  await inChunks(ids, (chunk) =>
    db
      .updateTable('outbox_message')
      .set({ state: 'R', lease, leasedAt: now, firstTriedAt: sql`coalesce(firstTriedAt, ${now})` })
      .where('id', 'in', chunk)
      .execute(),
  );
}

export function readExpiredLeases({ unlocked }: Session, leasedBefore: number): Promise<MessageRecord[]> {
  return unlocked
    .selectFrom('outbox_message as m')
    .selectAll('m')
    .where('m.state', '=', 'R')
    .where('m.leasedAt', '<', leasedBefore)
    .execute();
}

/** Undoes claims that were committed although the worker was told otherwise, and so never sent. */
export async function releaseLeases({ db }: Session, leases: string[]): Promise<void> {
  await db
    .updateTable('outbox_message')
    .set({ state: sql`case when attempts = 0 then 'N' else 'F' end`, lease: null, leasedAt: null })
    .where('state', '=', 'R')
    .where('lease', 'in', leases)
    .execute();
}
