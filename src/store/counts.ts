// Counts over `outbox_message` alone, so that no lock on `_send` can hold up health or the monitors.
import { sql } from 'kysely';
import type { State } from '../domain/message.js';
import { ANY_PRIORITY } from './queue.js';
import type { Session } from './store.js';

export interface Depth {
  state: State;
  account: string;
  total: number;
  acknowledged: number;
  firstDueAt: number;
  firstSinceAt: number;
}

/** Unfinished messages by state and account. Those that a large batch is still writing are passed over. */
export function readDepths({ skipLocked }: Session): Promise<Depth[]> {
  return skipLocked
    .selectFrom('outbox_message as m')
    .select(['state', 'account'])
    .select(({ fn }) => [
      fn.countAll<number>().as('total'),
      sql<number>`sum(cast(acknowledged as int))`.as('acknowledged'),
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

/** An account's messages that died since a time, and that nobody has acknowledged. */
export async function countOpenDeaths(session: Session, account: string, since: number): Promise<number> {
  const dead = endedAs(session, 'D', since, Number.MAX_SAFE_INTEGER)
    .where('m.account', '=', account)
    .where('m.acknowledged', '=', 0);
  return (await dead.select(({ fn }) => fn.countAll<number>().as('total')).executeTakeFirstOrThrow()).total;
}

export interface Doubted {
  total: number;
  domains: number;
  /** Those whose first failure was before the given time. */
  longWaiting: number;
}

/** An account's messages that first failed in a doubtful way after a time, and that still wait. */
export async function countDoubted({ db }: Session, account: string, after: number, longAgo: number): Promise<Doubted> {
  const counts = await db
    .selectFrom('outbox_message as m')
    .select(({ fn }) => [
      fn.countAll<number>().as('total'),
      fn.count<number>('m.domain').distinct().as('domains'),
      sql<number | null>`sum(case when m.doubtSince <= ${longAgo} then 1 else 0 end)`.as('longWaiting'),
    ])
    .where(sql<boolean>`m.state in ('F', 'R')`)
    .where('m.account', '=', account)
    .where('m.doubtSince', '>=', after)
    .executeTakeFirstOrThrow();
  return { ...counts, longWaiting: counts.longWaiting ?? 0 };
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

/** Dead letters that nobody has acknowledged, by their cause, commonest first. */
export function readCauses({ db }: Session, limit: number): Promise<Cause[]> {
  return db
    .selectFrom('outbox_message')
    .select(({ fn }) => ['cause as lastError', fn.countAll<number>().as('total'), fn.max<number>('dueAt').as('lastAt')])
    .where('state', '=', 'D')
    .where('acknowledged', '=', 0)
    .groupBy('cause')
    .orderBy('total', 'desc')
    .limit(limit)
    .execute();
}
