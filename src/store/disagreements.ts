// Finds the rows on which `_send` and `outbox_message` disagree, a bounded stretch at a time.
import { type RawBuilder, sql } from 'kysely';
import type { Session } from './store.js';

export interface Expectations {
  accounts: string[];
  defaultAccount: string;
  now: number;
}

/** The ids that need a look, and the id that the next stretch begins after. One row to spare tells if there is one. */
export interface Stretch {
  ids: number[];
  next: number;
}

export const BEFORE_FIRST_ID = -(2 ** 31) - 1;

function disagrees({ syntax }: Session, { accounts, defaultAccount, now }: Expectations): RawBuilder<boolean> {
  return sql`(m.id is null or (m.state <> 'R' and (
    s.ID_SEND is null
    or upper(coalesce(s.ACH, '')) <> m.ach
    or coalesce(${syntax.timeText('s.KIEDY')}, '') <> m.kiedy
    or (m.owed = 0 and ((m.state = 'X' and m.ach = '0') or (m.state = 'D' and s.[REPEAT] = 0)))
    or (m.state in ('N', 'F') and (
      m.expiresAt <= ${now}
      or m.account not in (${sql.join(accounts)})
      or m.account <> coalesce(nullif(upper(ltrim(rtrim(s.KONTO_MAIL))), ''), ${defaultAccount}))))))`;
}

async function amongSendRows(
  session: Session,
  expected: Expectations,
  which: RawBuilder<boolean>,
  after: number,
  last: number,
): Promise<number[]> {
  const rows = await session.unlocked
    .selectFrom('_send as s')
    .leftJoin('outbox_message as m', 'm.id', 's.ID_SEND')
    .select('s.ID_SEND')
    .where(which)
    .where('s.ID_SEND', '>', after)
    .where('s.ID_SEND', '<=', last)
    .where(disagrees(session, expected))
    .orderBy('s.ID_SEND')
    .execute();
  return rows.map((row) => row.ID_SEND);
}

async function lastOfStretch(
  { unlocked }: Session,
  which: RawBuilder<boolean>,
  after: number,
  size: number,
): Promise<{ last: number | null; size: number }> {
  const stretch = unlocked
    .selectFrom('_send as s')
    .select('s.ID_SEND')
    .where(which)
    .where('s.ID_SEND', '>', after)
    .orderBy('s.ID_SEND')
    .limit(size);
  return unlocked
    .selectFrom(stretch.as('stretch'))
    .select(({ fn }) => [fn.max<number | null>('stretch.ID_SEND').as('last'), fn.countAll<number>().as('size')])
    .executeTakeFirstOrThrow();
}

const WAITING = sql<boolean>`s.ACH = '0'`;
// Of these two spellings only the second can use the index on ACH: right for the whole table, wrong for a range of ids.
const UNFINISHED = sql<boolean>`upper(coalesce(s.ACH, '')) not in ('1', 'X')`;
const UNFINISHED_BY_INDEX = sql<boolean>`(s.ACH is null or s.ACH not in ('1', 'X'))`;

export async function highestId({ unlocked }: Session): Promise<number> {
  const row = await unlocked
    .selectFrom('_send as s')
    .select('s.ID_SEND')
    .orderBy('s.ID_SEND', 'desc')
    .limit(1)
    .executeTakeFirst();
  return row?.ID_SEND ?? 0;
}

/** The unfinished rows within a range of ids. */
export const scanRange = (session: Session, expected: Expectations, after: number, last: number): Promise<number[]> =>
  amongSendRows(session, expected, UNFINISHED, after, last);

/** Walks the rows with ACH = '0', for late commits and for rows set back to waiting. */
export async function scanWaiting(
  session: Session,
  expected: Expectations,
  after: number,
  size: number,
): Promise<Stretch> {
  const { last, size: seen } = await lastOfStretch(session, WAITING, after, size + 1);
  const ids = last === null ? [] : await amongSendRows(session, expected, WAITING, after, last);
  return { ids, next: last !== null && seen > size ? last : BEFORE_FIRST_ID };
}

/** Walks the unfinished records, for rows that were edited, cancelled or deleted. */
export async function scanOpen(
  session: Session,
  expected: Expectations,
  after: number,
  size: number,
): Promise<Stretch> {
  const { unlocked } = session;
  // Spelled as in the filtered index, which is used only for literal conditions.
  const open = unlocked
    .selectFrom('outbox_message as m')
    .select('m.id')
    .where(sql<boolean>`m.state <> 'Y' and m.state <> 'X' and m.archived = 0`)
    .where('m.id', '>', after);
  const { last, seen } = await unlocked
    .selectFrom(
      open
        .orderBy('m.id')
        .limit(size + 1)
        .as('stretch'),
    )
    .select(({ fn }) => [fn.max<number | null>('stretch.id').as('last'), fn.countAll<number>().as('seen')])
    .executeTakeFirstOrThrow();
  if (last === null) return { ids: [], next: BEFORE_FIRST_ID };
  const rows = await open
    .leftJoin('_send as s', 's.ID_SEND', 'm.id')
    .where('m.id', '<=', last)
    .where(disagrees(session, expected))
    .execute();
  return { ids: rows.map((row) => row.id), next: seen > size ? last : BEFORE_FIRST_ID };
}

/** Walks the records whose ACH and REPEAT are still to be written. */
export async function scanOwed({ unlocked }: Session, after: number, size: number): Promise<Stretch> {
  const rows = await unlocked
    .selectFrom('outbox_message as m')
    .select('m.id')
    .where(sql<boolean>`m.owed = 1`)
    .where('m.id', '>', after)
    .orderBy('m.id')
    .limit(size)
    .execute();
  const ids = rows.map((row) => row.id);
  return { ids, next: ids[size - 1] ?? BEFORE_FIRST_ID };
}

/** Every unfinished row after an id, for a take-over. Waits for locked rows, since none may be missed. */
export async function unfinishedIds({ db }: Session, after: number, size: number): Promise<number[]> {
  const rows = await db
    .selectFrom('_send as s')
    .select('s.ID_SEND')
    .where(UNFINISHED_BY_INDEX)
    .where('s.ID_SEND', '>', after)
    .orderBy('s.ID_SEND')
    .limit(size)
    .execute();
  return rows.map((row) => row.ID_SEND);
}
