import { sql } from 'kysely';
import type { Batch } from './batch.js';
import { namesOf, SEND_COLUMNS } from './columns.js';
import { padded } from './lists.js';
import type { Condition } from './scan.js';
import type { Session, Syntax } from './store.js';

const COLUMNS = ['ID_SEND', 'ACH', 'REPEAT', 'KIEDY', 'STAMP', ...namesOf(SEND_COLUMNS)] as const;

/** The range of ids that holds every row of a table older than a time. */
export async function idsOlderThan(
  { skipLocked, syntax }: Session,
  table: '_send' | 'outbox_archive',
  before: string,
  { unpurged = false } = {},
): Promise<{ lowest: number | null; highest: number | null }> {
  return skipLocked
    .selectFrom(`${table} as s` as '_send as s')
    .select([sql<number | null>`min(s.ID_SEND + 0)`.as('lowest'), sql<number | null>`max(s.ID_SEND + 0)`.as('highest')])
    .where('s.KIEDY', '<', syntax.timeValue(before))
    .where(sql<boolean>`${sql.raw(unpurged ? 's.purged = 0' : '1 = 1')}`)
    .executeTakeFirstOrThrow();
}

/** The lowest id from `from` on, which steps over gaps. */
export async function nextId(
  { skipLocked }: Session,
  table: '_send' | 'outbox_archive',
  from: number,
): Promise<number | undefined> {
  const rows = skipLocked
    .selectFrom(`${table} as s` as '_send as s')
    .select('s.ID_SEND')
    .where('s.ID_SEND', '>=', from);
  return (await rows.orderBy('s.ID_SEND').limit(1).executeTakeFirst())?.ID_SEND;
}

/**
 * Moves rows from `_send` to the archive. It is a conflict if one no longer meets the condition, which must name the
 * columns of `_send` itself: with read-committed snapshot, a subquery over that table would read old values.
 */
export function moveToArchive(batch: Batch, ids: number[], condition: Condition): void {
  const list = padded(ids);
  const copied = COLUMNS.map((name) => sql.ref(`s.${name}`).as(name));
  // Locked as they are copied, or an edit could come between the copy and the delete, and be lost.
  const locked = sql.raw(batch.syntax.lockedRows);
  batch.write((db) =>
    db
      .insertInto('outbox_archive')
      .columns(COLUMNS)
      .expression(sql`select ${sql.join(copied)} from ${locked} where s.ID_SEND in (${sql.join(list)})`),
  );
  batch.write((db) => db.deleteFrom('_send').where('ID_SEND', 'in', list).where(condition), ids.length);
}

const oldWithin = ({ timeValue }: Syntax, before: string, from: number, to: number): Condition =>
  sql`ID_SEND >= ${from} and ID_SEND <= ${to} and KIEDY < ${timeValue(before)}`;

/** How many archived rows meet a condition, and the ids of those whose record is still their own. */
async function findArchived({ db, syntax }: Session, condition: Condition): Promise<{ count: number; ids: number[] }> {
  const archived = db
    .selectFrom('outbox_archive')
    .select(['ID_SEND', syntax.timeText('KIEDY').as('written')])
    .where(condition);
  const rows = await db
    .selectFrom(archived.as('a'))
    .leftJoin('outbox_message as m', (join) => join.onRef('m.id', '=', 'a.ID_SEND').onRef('m.kiedy', '=', 'a.written'))
    .select('m.id')
    .execute();
  return { count: rows.length, ids: rows.flatMap(({ id }) => id ?? []) };
}

/** Drops the bodies of old archived rows within a range of ids. */
export function purgeBodies(batch: Batch, before: string, from: number, to: number): ReturnType<typeof findArchived> {
  const old = sql<boolean>`${oldWithin(batch.syntax, before, from, to)} and purged = 0`;
  batch.write((db) => db.updateTable('outbox_archive').set({ MAIL_CONTENT: '', purged: 1 }).where(old));
  return findArchived(batch, old);
}

export function deleteArchived(
  batch: Batch,
  before: string,
  from: number,
  to: number,
): ReturnType<typeof findArchived> {
  const old = oldWithin(batch.syntax, before, from, to);
  batch.write((db) => db.deleteFrom('outbox_archive').where(old));
  return findArchived(batch, old);
}
