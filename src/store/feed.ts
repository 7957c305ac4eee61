import type { FeedType } from '../domain/feed.js';
import type { Batch } from './batch.js';
import { readInLists } from './lists.js';
import type { Session } from './store.js';
import type { Tables } from './tables.js';

export type FeedRow = Tables['outbox_feed'];

export interface FeedFilter {
  types?: FeedType[];
  companies?: string[];
  origin?: string;
}

/** Every entry up to this position has been committed, so a reader that stops there skips none. */
export async function readFeedEnd({ db }: Session): Promise<number> {
  return (await db.selectFrom('outbox_counter').select('value').where('name', '=', 'feed').executeTakeFirstOrThrow())
    .value;
}

/** The position of the oldest entry that is kept. */
export async function readFeedStart({ db }: Session): Promise<number | undefined> {
  const oldest = db.selectFrom('outbox_feed').select('feedPosition').orderBy('feedPosition').limit(1);
  return (await oldest.executeTakeFirst())?.feedPosition;
}

const between = ({ db }: Session, after: number, last: number) =>
  db.selectFrom('outbox_feed').where('feedPosition', '>', after).where('feedPosition', '<=', last);

/** How many positions one read looks through, so that a narrow filter cannot make it slow. */
const STRETCH = 20_000;

/** The next entries that pass a filter, and the position up to which none has been left out. */
export async function readFeed(
  session: Session,
  { types, companies, origin }: FeedFilter,
  { after, end, limit }: { after: number; end: number; limit: number },
): Promise<{ rows: FeedRow[]; upTo: number }> {
  const last = Math.min(end, after + STRETCH);
  let entries = between(session, after, last).selectAll();
  if (types) entries = entries.where('eventType', 'in', types);
  if (companies) entries = entries.where('company', 'in', companies);
  if (origin) entries = entries.where('origin', '=', origin);
  const rows = await entries.orderBy('feedPosition').limit(limit).execute();
  return { rows, upTo: rows[limit - 1]?.feedPosition ?? last };
}

export function readFeedAt({ db }: Session, positions: number[]): Promise<FeedRow[]> {
  return readInLists(positions, (list) =>
    db.selectFrom('outbox_feed').selectAll().where('feedPosition', 'in', list).execute(),
  );
}

export function countDeaths(
  session: Session,
  after: number,
  last: number,
  notBefore: number,
): Promise<{ account: string; total: number }[]> {
  return between(session, after, last)
    .select(({ fn }) => ['account', fn.countAll<number>().as('total')])
    .where('eventType', '=', 'message.dead')
    .where('happenedAt', '>=', notBefore)
    .groupBy('account')
    .execute();
}

/** Deletes the oldest entries, and leaves no gap among the rest. Returns how many. */
export async function trimFeed(batch: Batch, happenedBefore: number, limit: number): Promise<number> {
  const oldest = await batch.db
    .selectFrom('outbox_feed')
    .select(['feedPosition', 'happenedAt'])
    .orderBy('feedPosition')
    .limit(limit)
    .execute();
  const firstKept = oldest.findIndex(({ happenedAt }) => happenedAt >= happenedBefore);
  const old = firstKept < 0 ? oldest : oldest.slice(0, firstKept);
  const last = old.at(-1)?.feedPosition;
  if (last) batch.write((db) => db.deleteFrom('outbox_feed').where('feedPosition', '<=', last));
  return old.length;
}

/** Takes the recipients out of those entries in a range whose message is no longer kept. */
export function dropForgottenRecipients(batch: Batch, after: number, last: number): void {
  batch.write((db) =>
    db
      .updateTable('outbox_feed')
      .set({ recipients: '[]' })
      .where('feedPosition', '>', after)
      .where('feedPosition', '<=', last)
      .where('recipients', '<>', '[]')
      .where(({ not, exists, selectFrom }) =>
        not(exists(selectFrom('outbox_message as m').select('m.id').whereRef('m.id', '=', 'outbox_feed.sendId'))),
      ),
  );
}
