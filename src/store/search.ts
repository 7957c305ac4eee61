import { type Expression, type RawBuilder, type SqlBool, sql } from 'kysely';
import { isOnItsWay, type MessageRecord, type State } from '../domain/message.js';
import { isAscii } from '../text.js';
import { columnOf, RECORD_FIELDS } from './columns.js';
import { type Body, type SendRow, selectRow } from './send-rows.js';
import type { Session, Syntax } from './store.js';

export interface Filter {
  id?: number;
  refno?: bigint;
  refnos?: bigint[];
  refnoGroup?: bigint;
  refnoTemplate?: bigint;
  states?: State[];
  prx?: string;
  login?: string;
  firma?: string[];
  account?: { code: string; isDefault: boolean };
  recipient?: string;
  /** Exactly this address, in lower case, now or before a correction. */
  address?: string;
  /** The last error itself, or its cause. */
  lastError?: string;
  undelivered?: boolean;
  acknowledged?: boolean;
  /** Leaves out sent messages that reached everyone. */
  troubled?: boolean;
  /** With `troubled`, keeps those that were captured or redirected. */
  orDiverted?: boolean;
  /** Leaves out what only a person should requeue: a row that may be a new one under a reused id, and erased or resent mail. */
  safeToRequeue?: boolean;
  unexpiredAt?: number;
  /** In the database's own time. */
  since?: string;
  until?: string;
  origin?: string;
}

export interface Found {
  row: SendRow;
  record?: MessageRecord;
  state: State;
  archived: boolean;
  /** The archive has dropped its body and attachments. */
  purged: boolean;
}

export type Source = '_send' | 'outbox_archive';
type Condition = Expression<SqlBool>;

/** How many rows one call looks through when no index narrows the search. */
const STRETCH = 20_000;

/** `stateOf` of domain/ach.ts in SQL. */
export const stateInSql = ({ syntax }: Session): RawBuilder<State> =>
  sql.raw(`case when m.state = 'R' then 'R'
  when m.state = 'Y' and (m.owed = 1 or upper(s.ACH) = 'X') then 'Y'
  when m.owed = 1 and upper(coalesce(s.ACH, '')) = m.ach then m.state
  when upper(s.ACH) = '1' then 'Y'
  when upper(s.ACH) = 'X' then 'X'
  when upper(coalesce(s.ACH, '')) <> '0' then 'H'
  when m.ach = '0' and (m.state in ('F', 'H') or (m.state = 'D' and coalesce(${syntax.integer('s.[REPEAT]')}, 1) <> 0)) then m.state
  else 'N' end`);

export const WAS_RESENT = `exists (select 1 from outbox_message as r
  where r.resendOf is not null and r.resendOf = m.id and r.createdAt >= m.createdAt and r.state <> 'X')`;

export function joined({ db, syntax }: Session, source: Source) {
  return db.selectFrom(`${source} as s` as '_send as s').leftJoin('outbox_message as m', (join) => {
    const sameId = join.onRef('m.id', '=', 's.ID_SEND');
    // An archived row's id may since have gone to another row.
    return source === '_send' ? sameId : sameId.on('m.kiedy', '=', syntax.timeText('s.KIEDY'));
  });
}

const present = (conditions: (Condition | false | undefined | '')[]): Condition[] =>
  conditions.filter((condition) => typeof condition === 'object');
const all = (conditions: Condition[]): RawBuilder<SqlBool> =>
  conditions.length ? sql`${sql.join(conditions, sql` and `)}` : sql`1 = 1`;

function indexed({ id, refno, refnos, refnoGroup, refnoTemplate, prx, login, address }: Filter): Condition[] {
  const columns = {
    's.ID_SEND': id,
    's.REFNO': refno,
    's.REFNO_GROUP': refnoGroup,
    's.REFNO_TEMPLATE': refnoTemplate,
    's.PRX': prx,
    's.LOGIN': login,
  };
  return present([
    ...Object.entries(columns).map(
      ([column, value]) => value !== undefined && sql<SqlBool>`${sql.ref(column)} = ${value}`,
    ),
    refnos && sql`s.REFNO in (${sql.join(refnos)})`,
    address &&
      sql`s.ID_SEND in (select r.sendId from outbox_recipient as r where r.address = ${address}) and m.id is not null`,
  ]);
}

/** Lets the index on ACH pass over sent mail. */
function achFor(filter: Filter): Condition[] {
  return !indexed(filter).length && filter.states?.every((state) => isOnItsWay(state) || state === 'D')
    ? [sql`s.ACH = '0'`]
    : [];
}

function period({ syntax }: Session, { since, until }: Filter): Condition[] {
  return present([
    since && sql`s.KIEDY >= ${syntax.timeValue(since)}`,
    until && sql`s.KIEDY <= ${syntax.timeValue(until)}`,
  ]);
}

function recipientIs({ contains }: Syntax, text: string): Condition {
  // The recipients are JSON, whose own words would match a search for part of a name.
  const columns = ['s.EMAIL', 's.DW', 's.UDW', ...(text.includes('@') ? ['m.recipients'] : [])];
  const beforeCorrection = sql`m.events > 1 and exists (select 1 from outbox_recipient as r where r.sendId = m.id and ${contains('r.address', text)})`;
  const outsideCodePage = sql`m.parts > 0 and exists (select 1 from outbox_part as p
    where p.sendId = m.id and p.kind in ('EMAIL', 'DW', 'UDW') and ${contains('p.content', text)})`;
  const places = [
    ...columns.map((column) => contains(column, text)),
    beforeCorrection,
    ...(isAscii(text) ? [] : [outsideCodePage]),
  ];
  return sql`(${sql.join(
    places.map((place) => sql`(${place})`),
    sql` or `,
  )})`;
}

export function conditions(session: Session, filter: Filter): RawBuilder<SqlBool> {
  const { states, firma, account, recipient, lastError, acknowledged, troubled, unexpiredAt, origin } = filter;
  const state = stateInSql(session);
  const orDiverted = sql.raw(filter.orDiverted ? ' or m.diverted is not null' : '');
  return all([
    ...indexed(filter),
    ...achFor(filter),
    ...period(session, filter),
    ...present([
      states && sql`${state} in (${sql.join(states)})`,
      troubled && sql`(${state} <> 'Y' or m.refusedAt is not null${orDiverted})`,
      filter.safeToRequeue && sql`coalesce(m.unconfirmed, 0) = 0 and m.erasedAt is null and not ${sql.raw(WAS_RESENT)}`,
      unexpiredAt !== undefined && sql`(m.expiresAt is null or m.expiresAt > ${unexpiredAt})`,
      firma && sql`s.FIRMA in (${sql.join(firma)})`,
      account &&
        sql`upper(ltrim(rtrim(coalesce(s.KONTO_MAIL, '')))) in (${sql.join(account.isDefault ? [account.code, ''] : [account.code])})`,
      recipient && recipientIs(session.syntax, recipient),
      lastError && sql`(m.lastError = ${lastError} or m.cause = ${lastError})`,
      filter.undelivered !== undefined &&
        sql`${sql.raw(filter.undelivered ? '' : 'not ')}(${state} in ('D', 'H', 'F') or m.refusedAt is not null)`,
      acknowledged !== undefined && sql`coalesce(m.acknowledged, 0) = ${Number(acknowledged)}`,
      origin && sql`m.origin = ${origin}`,
    ]),
  ]);
}

/** The ids that one call covers, `from` to `to`. `more` says that the search goes on below them. */
async function stretchOf(
  session: Session,
  source: Source,
  filter: Filter,
  before: number,
): Promise<{ from: number; to: number; more: boolean } | undefined> {
  if (indexed(filter).length) return { from: -Number.MAX_SAFE_INTEGER, to: before - 1, more: false };
  const table = session.db.selectFrom(`${source} as s` as '_send as s');
  const edge = async (direction: 'asc' | 'desc', within: Condition[]): Promise<number | undefined> =>
    (
      await table
        .select('s.ID_SEND')
        .where(all(within))
        .where('s.ID_SEND', '<', before)
        .orderBy('s.ID_SEND', direction)
        .limit(1)
        .executeTakeFirst()
    )?.ID_SEND;
  const narrowed = achFor(filter);
  const dates = period(session, filter);
  // Adding 0 makes the planner use the index on KIEDY, not walk the ids until a date fits.
  const dated = dates.length
    ? await table
        .select([sql<number | null>`min(s.ID_SEND + 0)`.as('lowest'), sql<number>`max(s.ID_SEND + 0)`.as('highest')])
        .where(all(dates))
        .executeTakeFirstOrThrow()
    : undefined;
  const lowest = dated ? dated.lowest : await edge('asc', narrowed);
  const highest = await edge('desc', dated ? [...narrowed, sql`s.ID_SEND <= ${dated.highest}`] : narrowed);
  if (lowest == null || highest === undefined || highest < lowest) return undefined;
  let from = highest - STRETCH + 1;
  if (narrowed.length && from > lowest) {
    const rows = table
      .select('s.ID_SEND')
      .where(all(narrowed))
      .where('s.ID_SEND', '<=', highest)
      .orderBy('s.ID_SEND', 'desc')
      .limit(STRETCH);
    ({ from } = await session.db
      .selectFrom(rows.as('stretch'))
      .select(({ fn }) => fn.min<number>('stretch.ID_SEND').as('from'))
      .executeTakeFirstOrThrow());
  }
  return { from, to: highest, more: from > lowest };
}

const RECORD_SELECTION = sql.raw(`${RECORD_FIELDS.map((name) => `m.${columnOf(name)} as m_${name}`).join(', ')}, `);

function toFound(joinedRow: SendRow & { state: State }, source: Source): Found {
  const flat = joinedRow as unknown as Record<string, unknown>;
  const record =
    flat.m_id === null ? undefined : Object.fromEntries(RECORD_FIELDS.map((name) => [name, flat[`m_${name}`]]));
  return {
    row: joinedRow,
    record: record as MessageRecord | undefined,
    state: joinedRow.state,
    archived: source === 'outbox_archive',
    purged: Boolean(flat.purged),
  };
}

export interface Page {
  before?: number;
  limit: number;
  body?: Body;
  withArchive?: boolean;
}

/** Newest first. `next` is where to go on, and may be there even if nothing was found. */
export async function findMessages(
  session: Session,
  filter: Filter,
  page: Page,
): Promise<{ found: Found[]; next?: number }> {
  const { before = Number.MAX_SAFE_INTEGER, limit, body = 'none', withArchive = true } = page;
  let found: Found[] = [];
  let floor = Number.NEGATIVE_INFINITY;
  for (const source of withArchive ? (['_send', 'outbox_archive'] as const) : (['_send'] as const)) {
    const stretch = await stretchOf(session, source, filter, before);
    if (!stretch) continue;
    if (stretch.more) floor = Math.max(floor, stretch.from);
    const rows = await selectRow(joined(session, source), session.syntax, body)
      .select(sql<State>`${RECORD_SELECTION}${stateInSql(session)}`.as('state'))
      .$if(source === 'outbox_archive', (query) => query.select(sql`s.purged`.as('purged')))
      .where(conditions(session, filter))
      .where('s.ID_SEND', '>=', stretch.from)
      .where('s.ID_SEND', '<=', stretch.to)
      .orderBy('s.ID_SEND', 'desc')
      .limit(limit + 1)
      // A plan made while the waiting rows lay close together would read all the history between distant ones.
      .$if(achFor(filter).length > 0, (query) => query.modifyEnd(sql.raw(session.syntax.planAnew)))
      .execute();
    found.push(...rows.map((row) => toFound(row, source)));
  }
  found = found.filter(({ row }) => row.ID_SEND >= floor).sort((a, b) => b.row.ID_SEND - a.row.ID_SEND);
  if (found.length > limit) return { found: found.slice(0, limit), next: found[limit - 1]?.row.ID_SEND };
  return { found, next: Number.isFinite(floor) ? floor : undefined };
}

/** How many rows of `_send` match. */
export async function countMatching(session: Session, filter: Filter): Promise<number> {
  const matching = joined(session, '_send').where(conditions(session, filter));
  return (await matching.select(({ fn }) => fn.countAll<number>().as('total')).executeTakeFirstOrThrow()).total;
}
