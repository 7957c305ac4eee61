import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import { inChunks } from './sets.js';
import type { Session, Syntax } from './store.js';
import type { SendTable } from './tables.js';

type Reference = 'REFNO' | 'REFNO_GROUP' | 'REFNO_TEMPLATE';

/** A row of `_send` as read: references and times are text. */
export type SendRow = Omit<SendTable, Reference | 'STAMP' | 'SEND_AS_USER'> &
  Record<Reference, string> & { SEND_AS_USER: boolean | number };

export const asText = (column: string): RawBuilder<string> => sql`cast(${sql.ref(column)} as varchar(20))`;

/** How much of MAIL_CONTENT to read. `start` is enough to recognise the row. */
export type Body = 'whole' | 'start' | 'none';

const PLAIN_COLUMNS =
  's.ID_SEND, s.[REPEAT], s.[LOGIN], s.PRX, s.FIRMA, s.ODDZIAL, s.MPK, s.ROLASYS, s.KONTO_MAIL, s.SEND_AS_USER, s.EMAIL, s.DW, s.UDW, s.REPLY_TO';
const REFERENCES = ['REFNO', 'REFNO_GROUP', 'REFNO_TEMPLATE']
  .map((name) => `cast(coalesce(s.${name}, 0) as varchar(20)) as ${name}`)
  .join(', ');
const CONTENT: Record<Body, string> = {
  whole: 's.MAIL_CONTENT',
  start: 'substring(s.MAIL_CONTENT, 1, 1000)',
  none: 'null',
};

/** The select list of a row of `_send` or the archive, aliased `s`. A table that was taken over may allow NULL anywhere. */
export function selectRow<DB, TB extends keyof DB, O>(
  query: SelectQueryBuilder<DB, TB, O>,
  syntax: Syntax,
  body: Body,
): SelectQueryBuilder<DB, TB, O & SendRow> {
  const columns = sql`${sql.raw(`${PLAIN_COLUMNS}, ${REFERENCES}, upper(coalesce(s.ACH, '')) as ACH, coalesce(s.SUBJECT, '') as SUBJECT`)}, ${syntax.timeText('s.DDOWOD')} as DDOWOD, coalesce(${syntax.timeText('s.KIEDY')}, '') as KIEDY, coalesce(${sql.raw(CONTENT[body])}, '')`;
  return query.select(columns.as('MAIL_CONTENT')) as unknown as SelectQueryBuilder<DB, TB, O & SendRow>;
}

/** The rows with these ids that exist and that no other transaction has locked. */
export async function readSendRows(session: Session, ids: number[], body: Body): Promise<Map<number, SendRow>> {
  const rows = await inChunks(ids, (chunk) =>
    selectRow(session.unlocked.selectFrom('_send as s'), session.syntax, body)
      .where('s.ID_SEND', 'in', chunk)
      .execute(),
  );
  return new Map(rows.map((row) => [row.ID_SEND, row]));
}

/** Which of these ids are certainly deleted. Waits for, and may time out on, a DELETE that is not yet committed. */
export async function confirmDeleted(session: Session, ids: number[]): Promise<number[]> {
  let absent = ids;
  for (const db of [session.uncommitted, session.db]) {
    const found = await inChunks(absent, (chunk) =>
      db.selectFrom('_send as s').select('s.ID_SEND').where('s.ID_SEND', 'in', chunk).execute(),
    );
    const present = new Set(found.map((row) => row.ID_SEND));
    absent = absent.filter((id) => !present.has(id));
  }
  return absent;
}

export async function correctSendRows(
  { db }: Session,
  ids: number[],
  values: { EMAIL?: string; KONTO_MAIL?: string },
): Promise<void> {
  await inChunks(ids, (chunk) => db.updateTable('_send').set(values).where('ID_SEND', 'in', chunk).execute());
}
