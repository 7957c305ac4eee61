// The history of each message, which read in the order of its positions is the feed of all of them.
import { sql } from 'kysely';
import type { MessageEvent } from '../domain/message.js';
import { readInLists } from './lists.js';
import type { Session } from './store.js';

export function readHistory({ db }: Session, ids: number[]): Promise<MessageEvent[]> {
  return readInLists(ids, (list) =>
    db.selectFrom('outbox_event').selectAll().where('sendId', 'in', list).orderBy('sendId').orderBy('seq').execute(),
  );
}

/** Every event up to this position has been committed, so a reader that stops there skips none. */
export async function readFeedEnd({ db }: Session): Promise<number> {
  return (await db.selectFrom('outbox_counter').select('value').where('name', '=', 'feed').executeTakeFirstOrThrow())
    .value;
}

/** Spelled as in the filtered index. */
const IN_THE_FEED = sql<boolean>`e.feedPosition is not null`;

export function countDeaths(
  { db }: Session,
  after: number,
  last: number,
  notBefore: number,
): Promise<{ account: string; total: number }[]> {
  return db
    .selectFrom('outbox_event as e')
    .innerJoin('outbox_message as m', 'm.id', 'e.sendId')
    .select(({ fn }) => ['m.account', fn.countAll<number>().as('total')])
    .where(IN_THE_FEED)
    .where('e.feedPosition', '>', after)
    .where('e.feedPosition', '<=', last)
    .where('e.event', '=', 'dead')
    .where('e.happenedAt', '>=', notBefore)
    .groupBy('m.account')
    .execute();
}

/** Which of these messages have an event beyond a position. */
export async function withEventsAfter({ db }: Session, ids: number[], position: number): Promise<Set<number>> {
  const events = await readInLists(ids, (list) =>
    db
      .selectFrom('outbox_event')
      .select('sendId')
      .where('sendId', 'in', list)
      .where('feedPosition', '>', position)
      .execute(),
  );
  return new Set(events.map(({ sendId }) => sendId));
}
