import { type RawBuilder, sql } from 'kysely';
import { LOW_PRIORITY, type MessageRecord } from '../domain/message.js';
import type { Session } from './store.js';

/** One condition of a rule. The conditions of a rule never overlap, so their counts add up. */
export interface MailCondition {
  name: string;
  where: RawBuilder<boolean>;
}

/** Low-priority mail on an account that is sending is only waiting its turn. */
function overdue(before: number, sending: string[]): RawBuilder<boolean> {
  const inTurn = sending.length
    ? sql` and not (state = 'N' and priority = ${LOW_PRIORITY} and account in (${sql.join(sending)}))`
    : sql``;
  return sql`sinceAt < ${before}${inTurn}`;
}

export const dead = (): MailCondition => ({ name: 'dead', where: sql`state = 'D'` });

export const stale = (before: number, sending: string[]): MailCondition => ({
  name: 'stale',
  where: sql`state in ('N', 'F') and ${overdue(before, sending)}`,
});

export const orphanLock = (before: number): MailCondition => ({
  name: 'orphan_lock',
  where: sql`state = 'R' and leasedAt < ${before}`,
});

export const repeating = (maxRepeat: number): MailCondition => ({
  name: 'repeating',
  where: sql`state in ('N', 'R', 'F', 'D', 'H') and attempts > ${maxRepeat}`,
});

export const waiting = (before: number, sending: string[], maxRepeat: number): MailCondition => ({
  name: 'waiting',
  where: sql`state in ('N', 'F', 'H') and ${overdue(before, sending)} and attempts <= ${maxRepeat}`,
});

export const refused = (since: number, name: 'refused' | 'bounced'): MailCondition => ({
  name,
  where: sql`refusedAt is not null and refusedAt >= ${since} and bounced = ${Number(name === 'bounced')}`,
});

/** Passes over the messages that a large batch is still writing. */
function hitsOf({ skipLocked }: Session, { where }: MailCondition) {
  return skipLocked
    .selectFrom('outbox_message as m')
    .where(where)
    .where('acknowledged', '=', 0)
    .where('exempt', '=', 0);
}

export async function countHits(session: Session, condition: MailCondition): Promise<number> {
  return (
    await hitsOf(session, condition)
      .select(({ fn }) => fn.countAll<number>().as('total'))
      .executeTakeFirstOrThrow()
  ).total;
}

/** The ids of the oldest hits. Adding 0 keeps the planner on the queue's index, not walking every id in order. */
export async function firstHits(session: Session, condition: MailCondition, limit: number): Promise<number[]> {
  return (await hitsOf(session, condition).select('id').orderBy(sql`id + 0`).limit(limit).execute()).map(
    (hit) => hit.id,
  );
}

export type HitDigest = Pick<MessageRecord, 'state'> & Record<'total' | 'ids' | 'mixed' | 'remixed', number>;

/** Sums that change with any id in the set, so that a million hits need not leave the database to be fingerprinted. */
export function digestHits(session: Session, condition: MailCondition): Promise<HitDigest[]> {
  const id = sql`cast(id as bigint)`;
  const square = sql`(${id} * ${id} % 2147483647)`;
  return hitsOf(session, condition)
    .select(({ fn }) => [
      'state',
      fn.countAll<number>().as('total'),
      sql<number>`sum(${id})`.as('ids'),
      sql<number>`sum(${square})`.as('mixed'),
      sql<number>`sum((${square} + 12345) * (${id} * 48271 % 2147483629) % 2147483587)`.as('remixed'),
    ])
    .groupBy('state')
    .execute();
}
