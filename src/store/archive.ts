import { sql } from 'kysely';
import { namesOf, SEND_COLUMNS } from './sets.js';
import type { Db, Session } from './store.js';

const COLUMNS = ['ID_SEND', 'ACH', 'REPEAT', 'KIEDY', 'STAMP', ...namesOf(SEND_COLUMNS)] as const;

/** Sent, cancelled or acknowledged, with nothing under way and nothing owed. */
function finished(db: Db, { syntax }: Session, before: string) {
  return db
    .selectFrom('_send as s')
    .leftJoin('outbox_message as m', 'm.id', 's.ID_SEND')
    .select('s.ID_SEND')
    .where('s.KIEDY', '<', syntax.timeValue(before))
    .where(sql<boolean>`coalesce(m.owed, 0) = 0 and (
      (s.ACH in ('1', 'X') and coalesce(m.state, 'Y') in ('Y', 'X'))
      or (m.acknowledged = 1 and s.ACH = m.ach and (m.state = 'H' or (m.state = 'D' and s.[REPEAT] > 0))))`);
}

/** The range of ids that holds every row of a table older than a time, and not yet purged. */
export async function idsOlderThan(
  { unlocked, syntax }: Session,
  table: '_send' | 'outbox_archive',
  before: string,
): Promise<{ lowest: number | null; highest: number | null }> {
  return unlocked
    .selectFrom(`${table} as s` as '_send as s')
    .select([sql<number | null>`min(s.ID_SEND + 0)`.as('lowest'), sql<number | null>`max(s.ID_SEND + 0)`.as('highest')])
    .where('s.KIEDY', '<', syntax.timeValue(before))
    .where(sql<boolean>`${sql.raw(table === '_send' ? '1 = 1' : 's.purged = 0')}`)
    .executeTakeFirstOrThrow();
}

/** The lowest id from `from` on, which steps over gaps. */
export async function nextId(
  { unlocked }: Session,
  table: '_send' | 'outbox_archive',
  from: number,
): Promise<number | undefined> {
  const rows = unlocked
    .selectFrom(`${table} as s` as '_send as s')
    .select('s.ID_SEND')
    .where('s.ID_SEND', '>=', from);
  return (await rows.orderBy('s.ID_SEND').limit(1).executeTakeFirst())?.ID_SEND;
}

/** Moves the finished rows within a range of ids, and returns how many. Call under the application lock. */
export async function moveToArchive(session: Session, before: string, from: number, to: number): Promise<number> {
  const { db, syntax } = session;
  const inRange = finished(session.unlocked, session, before)
    .where('s.ID_SEND', '>=', from)
    .where('s.ID_SEND', '<=', to);
  const ids = (await inRange.execute()).map((row) => row.ID_SEND);
  if (!ids.length) return 0;
  const rows = db.selectFrom('_send as s').where('s.ID_SEND', 'in', ids);
  const copied = COLUMNS.map((name) => sql.ref(`s.${name}`).as(name));
  await db.insertInto('outbox_archive').columns(COLUMNS).expression(rows.select(copied)).execute();
  // The archive finds its record by KIEDY, which may have been edited since it was last noted.
  await db
    .updateTable('outbox_message')
    .set({
      kiedy: sql`(select ${syntax.timeText('s.KIEDY')} from _send as s where s.ID_SEND = outbox_message.id)`,
      // The sweeps and monitors must not take an archived dead letter for a row that was deleted.
      archived: 1,
    })
    .where('id', 'in', ids)
    .execute();
  // A row that the ERP set back to waiting a moment ago must stay; the whole step is then undone.
  const { numDeletedRows } = await db
    .deleteFrom('_send')
    .where('ID_SEND', 'in', finished(db, session, before).where('s.ID_SEND', 'in', ids))
    .executeTakeFirstOrThrow();
  if (Number(numDeletedRows) !== ids.length)
    throw new Error('A row was edited while it was being archived; run the task again');
  return ids.length;
}

/** Drops the bodies of archived rows within a range of ids. Returns the ids whose parts can go too. */
export async function purgeBodies(
  { db, syntax }: Session,
  before: string,
  from: number,
  to: number,
): Promise<{ purged: number; ids: number[] }> {
  const old = sql<boolean>`ID_SEND >= ${from} and ID_SEND <= ${to} and purged = 0 and KIEDY < ${syntax.timeValue(before)}`;
  const withParts = await db
    .selectFrom(
      db
        .selectFrom('outbox_archive')
        .select(['ID_SEND', syntax.timeText('KIEDY').as('written')])
        .where(old)
        .as('a'),
    )
    .innerJoin('outbox_message as m', (join) => join.onRef('m.id', '=', 'a.ID_SEND').onRef('m.kiedy', '=', 'a.written'))
    .select('m.id')
    .where('m.parts', '>', 0)
    .execute();
  const { numUpdatedRows } = await db
    .updateTable('outbox_archive')
    .set({ MAIL_CONTENT: '', purged: 1 })
    .where(old)
    .executeTakeFirstOrThrow();
  return { purged: Number(numUpdatedRows), ids: withParts.map((record) => record.id) };
}
