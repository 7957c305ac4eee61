import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { Batch } from './batch.js';
import { inLists, readInLists } from './lists.js';
import type { Session, Syntax } from './store.js';
import type { SendTable } from './tables.js';

type Reference = 'REFNO' | 'REFNO_GROUP' | 'REFNO_TEMPLATE';

/** A row of `_send` as read: references and times are text. */
export type SendRow = Omit<SendTable, Reference | 'STAMP' | 'SEND_AS_USER'> &
  Record<Reference, string> & { SEND_AS_USER: boolean | number };

export const asText = (column: string): RawBuilder<string> => sql`cast(${sql.ref(column)} as varchar(20))`;

/** How much of MAIL_CONTENT to read. `start` is enough to recognise the row. */
export type Body = 'whole' | 'start' | 'none';

/** One more than a message may have, so that a row past the limit is recognised without being read whole. */
const LONGEST_BODY = 25 * 1024 * 1024 + 1;
const OPTIONAL_TEXTS = [
  'LOGIN',
  'PRX',
  'FIRMA',
  'ODDZIAL',
  'MPK',
  'ROLASYS',
  'KONTO_MAIL',
  'EMAIL',
  'DW',
  'UDW',
  'REPLY_TO',
];

function columnsOf({ text, integer }: Syntax, body: Body): string {
  const length = body === 'whole' ? LONGEST_BODY : 1000;
  return [
    's.ID_SEND',
    ...['REPEAT', 'SEND_AS_USER'].map((name) => `${integer(`s.[${name}]`)} as [${name}]`),
    ...OPTIONAL_TEXTS.map((name) => `${text(`s.[${name}]`)} as [${name}]`),
    ...['REFNO', 'REFNO_GROUP', 'REFNO_TEMPLATE'].map(
      (name) => `cast(coalesce(${integer(`s.${name}`)}, 0) as varchar(20)) as ${name}`,
    ),
    `upper(coalesce(s.ACH, '')) as ACH`,
    `coalesce(${text('s.SUBJECT')}, '') as SUBJECT`,
    `${body === 'none' ? `''` : `coalesce(substring(${text('s.MAIL_CONTENT')}, 1, ${length}), '')`} as MAIL_CONTENT`,
  ].join(', ');
}

/** KIEDY as a record notes it. */
export const kiedyOf = (syntax: Syntax, table = 's'): RawBuilder<string> =>
  sql`coalesce(${syntax.timeText(`${table}.KIEDY`)}, '')`;

/** The select list of a row of `_send` or the archive, aliased `s`. A table that was taken over may allow NULL anywhere. */
export function selectRow<DB, TB extends keyof DB, O>(
  query: SelectQueryBuilder<DB, TB, O>,
  syntax: Syntax,
  body: Body,
): SelectQueryBuilder<DB, TB, O & SendRow> {
  const columns = sql`${sql.raw(columnsOf(syntax, body))}, ${syntax.timeText('s.DDOWOD')} as DDOWOD, ${kiedyOf(syntax)}`;
  return query.select(columns.as('KIEDY')) as unknown as SelectQueryBuilder<DB, TB, O & SendRow>;
}

/** The rows with these ids that exist and that no other transaction has locked. */
export async function readSendRows(session: Session, ids: number[], body: Body): Promise<Map<number, SendRow>> {
  const rows = await readInLists(ids, (list) =>
    selectRow(session.skipLocked.selectFrom('_send as s'), session.syntax, body)
      .where('s.ID_SEND', 'in', list)
      .execute(),
  );
  return new Map(rows.map((row) => [row.ID_SEND, row]));
}

/** Which of these ids are certainly deleted. Waits for, and may time out on, a DELETE that is not yet committed. */
export async function confirmDeleted(session: Session, ids: number[]): Promise<number[]> {
  let absent = ids;
  for (const db of [session.uncommitted, session.db]) {
    const found = await readInLists(absent, (list) =>
      db.selectFrom('_send as s').select('s.ID_SEND').where('s.ID_SEND', 'in', list).execute(),
    );
    const present = new Set(found.map((row) => row.ID_SEND));
    absent = absent.filter((id) => !present.has(id));
  }
  return absent;
}

/** The rows with these ids in a table. Waits for locked rows, so that none is missed. */
export function readEveryRow(
  { db, syntax }: Session,
  table: '_send' | 'outbox_archive',
  ids: number[],
  body: Body = 'start',
): Promise<SendRow[]> {
  return readInLists(ids, (list) =>
    selectRow(db.selectFrom(`${table} as s` as '_send as s'), syntax, body)
      .where('s.ID_SEND', 'in', list)
      .execute(),
  );
}

export function correctSendRows(
  batch: Batch,
  ids: number[],
  values: Partial<Pick<SendRow, 'EMAIL' | 'DW' | 'UDW' | 'KONTO_MAIL'>>,
): void {
  for (const list of inLists(ids))
    batch.write((db) => db.updateTable('_send').set(values).where('ID_SEND', 'in', list));
}
