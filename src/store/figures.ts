// Counts over `outbox_message` alone, so that no lock on `_send` can hold up health or the monitors.
import { sql } from 'kysely';
import { ANY_PRIORITY } from './queue.js';
import type { Session } from './store.js';
import type { State } from './tables.js';

export interface Depth {
  state: State;
  account: string;
  total: number;
  firstDueAt: number;
  firstSinceAt: number;
}

/** Unfinished messages by state and account. */
export function readDepths({ db }: Session): Promise<Depth[]> {
  return db
    .selectFrom('outbox_message')
    .select(['state', 'account'])
    .select(({ fn }) => [
      fn.countAll<number>().as('total'),
      fn.min<number>('dueAt').as('firstDueAt'),
      fn.min<number>('sinceAt').as('firstSinceAt'),
    ])
    .where(sql<boolean>`state in ('D', 'F', 'H', 'N', 'R') and archived = 0`)
    .groupBy(['state', 'account'])
    .execute();
}

function endedAs({ db }: Session, state: 'Y' | 'D', from: number, until: number) {
  return db
    .selectFrom('outbox_message as m')
    .where('m.state', '=', state)
    .where(ANY_PRIORITY)
    .where('m.dueAt', '>=', from)
    .where('m.dueAt', '<', until);
}

export async function countSent(session: Session, accounts: string[], from: number, until: number): Promise<number> {
  const query = endedAs(session, 'Y', from, until).where('m.account', 'in', accounts);
  return (await query.select(({ fn }) => fn.countAll<number>().as('total')).executeTakeFirstOrThrow()).total;
}

export function countDeadByAccount(
  session: Session,
  from: number,
  until: number,
): Promise<{ account: string; total: number }[]> {
  return endedAs(session, 'D', from, until)
    .select(({ fn }) => ['m.account', fn.countAll<number>().as('total')])
    .groupBy('m.account')
    .execute();
}

/** `hour` counts from 1970. */
export function countDeadByHour(
  session: Session,
  from: number,
  until: number,
): Promise<{ hour: number; total: number }[]> {
  const hour = sql<number>`m.dueAt / 3600000`;
  return endedAs(session, 'D', from, until)
    .select(({ fn }) => [hour.as('hour'), fn.countAll<number>().as('total')])
    .groupBy(hour)
    .execute();
}

export interface Cause {
  lastError: string | null;
  total: number;
  lastAt: number;
}

/** Dead letters that nobody has acknowledged, by their last error, commonest first. */
export function readCauses({ db }: Session, limit: number): Promise<Cause[]> {
  return db
    .selectFrom('outbox_message')
    .select(({ fn }) => ['lastError', fn.countAll<number>().as('total'), fn.max<number>('dueAt').as('lastAt')])
    .where('state', '=', 'D')
    .where('acknowledged', '=', 0)
    .groupBy('lastError')
    .orderBy('total', 'desc')
    .limit(limit)
    .execute();
}
