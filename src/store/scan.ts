// Walks `_send` and `outbox_message` a bounded stretch at a time. What to look for is the caller's condition over the
// row `s` and its record `m`, either of which may be missing.
import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { Session } from './store.js';

export type Condition = RawBuilder<boolean>;

/** The ids that meet the condition, and the id that the next stretch begins after. */
export interface Stretch {
  ids: number[];
  next: number;
}

export const BEFORE_FIRST_ID = -(2 ** 31) - 1;

export async function highestId({ skipLocked }: Session): Promise<number> {
  const newest = skipLocked.selectFrom('_send as s').select('s.ID_SEND').orderBy('s.ID_SEND', 'desc').limit(1);
  return (await newest.executeTakeFirst())?.ID_SEND ?? 0;
}

/** The range is narrow, so that no plan can make this costly. */
export async function scanRange(
  { skipLocked }: Session,
  condition: Condition,
  after: number,
  last: number,
): Promise<number[]> {
  const rows = await skipLocked
    .selectFrom('_send as s')
    .leftJoin('outbox_message as m', 'm.id', 's.ID_SEND')
    .select('s.ID_SEND')
    .where('s.ID_SEND', '>', after)
    .where('s.ID_SEND', '<=', last)
    .where(condition)
    .orderBy('s.ID_SEND')
    .execute();
  return rows.map((row) => row.ID_SEND);
}

/**
 * Joins from the ordered, limited list of ids. Filtering a range of ids instead could get a plan that reads every row in
 * it, which may be years of history.
 */
async function scanList<DB, TB extends keyof DB>(
  { skipLocked }: Session,
  list: SelectQueryBuilder<DB, TB, { id: number }>,
  condition: Condition,
  size: number,
): Promise<Stretch> {
  const numbered = skipLocked
    .selectFrom(list.limit(size).as('listed'))
    .select(['listed.id', sql<number>`row_number() over (order by listed.id)`.as('place')]);
  const rows = await skipLocked
    .selectFrom(numbered.as('stretch'))
    .leftJoin('_send as s', 's.ID_SEND', 'stretch.id')
    .leftJoin('outbox_message as m', 'm.id', 'stretch.id')
    .select(['stretch.id', 'stretch.place', sql<number>`case when ${condition} then 1 else 0 end`.as('met')])
    .where(sql<boolean>`(stretch.place = ${size} or ${condition})`)
    .orderBy('stretch.id')
    .execute();
  const last = rows.find(({ place }) => place === size);
  return { ids: rows.flatMap(({ id, met }) => (met ? [id] : [])), next: last?.id ?? BEFORE_FIRST_ID };
}

const waitingRows = ({ skipLocked }: Session) =>
  skipLocked.selectFrom('_send as w').select('w.ID_SEND as id').where(sql<boolean>`w.ACH = '0'`);

/** Walks the rows with ACH = '0'. */
export const scanWaiting = (session: Session, condition: Condition, after: number, size: number): Promise<Stretch> =>
  scanList(session, waitingRows(session).where('w.ID_SEND', '>', after).orderBy('w.ID_SEND'), condition, size);

/** Looks at the newest rows with ACH = '0'. */
export const scanNewestWaiting = (session: Session, condition: Condition, size: number): Promise<Stretch> =>
  scanList(session, waitingRows(session).orderBy('w.ID_SEND', 'desc'), condition, size);

/** Spelled as in the filtered indexes, which are used only for literal conditions. */
const RECORDS = {
  open: `r.state <> 'Y' and r.state <> 'X' and r.archived = 0`,
  'write-back pending': 'r.owed = 1',
  all: '1 = 1',
};

export function scanRecords(
  session: Session,
  which: keyof typeof RECORDS,
  condition: Condition,
  after: number,
  size: number,
): Promise<Stretch> {
  const records = session.skipLocked
    .selectFrom('outbox_message as r')
    .select('r.id')
    .where(sql.raw<boolean>(RECORDS[which]));
  return scanList(session, records.where('r.id', '>', after).orderBy('r.id'), condition, size);
}

/** Every row after an id that meets a condition on `s`. Waits for locked rows, so that none is missed. */
export async function findEveryRow(
  { db, syntax }: Session,
  condition: Condition,
  after: number,
  size: number,
): Promise<number[]> {
  // Adding 0 keeps the planner from walking all ids in order in the hope of finding enough early.
  const rows = await db
    .selectFrom('_send as s')
    .select('s.ID_SEND')
    .where(condition)
    .where(sql`s.ID_SEND + 0`, '>', after)
    .orderBy(sql`s.ID_SEND + 0`)
    .limit(size)
    .modifyEnd(sql.raw(syntax.planAnew))
    .execute();
  return rows.map((row) => row.ID_SEND);
}
