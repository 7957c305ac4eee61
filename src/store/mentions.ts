// Where a text may stand in the database. Each table is walked a stretch at a time, so that no read takes long.

import { sql } from 'kysely';
import type { Batch } from './batch.js';
import { padded } from './lists.js';
import type { Condition } from './scan.js';
import { kiedyOf, type SendRow } from './send-rows.js';
import type { Session, Syntax } from './store.js';
import type { Tables } from './tables.js';

/** The column to walk each table by, and the columns that can hold an address. */
export const SEARCHED = {
  _send: ['ID_SEND', 'LOGIN', 'EMAIL', 'DW', 'UDW', 'REPLY_TO', 'SUBJECT', 'MAIL_CONTENT'],
  outbox_archive: ['ID_SEND', 'LOGIN', 'EMAIL', 'DW', 'UDW', 'REPLY_TO', 'SUBJECT', 'MAIL_CONTENT'],
  outbox_message: ['id', 'recipients', 'lastError', 'proof'],
  outbox_part: ['sendId', 'content', 'filename'],
  outbox_event: ['sendId', 'detail', 'data'],
  outbox_key: ['sendId', 'answer'],
  outbox_feed: ['feedPosition', 'recipients'],
  outbox_audit: ['id', 'target', 'oldValue', 'newValue'],
  outbox_run: ['id', 'param1', 'error'],
  outbox_suppression: ['id', 'address', 'detail'],
} as const satisfies { [Table in keyof Tables]?: (keyof Tables[Table])[] };
export type Searched = keyof typeof SEARCHED;

const STRETCH = 2000;

const mentions = ({ contains }: Syntax, columns: readonly string[], texts: string[]): Condition =>
  sql`(${sql.join(
    columns.flatMap((column) => texts.map((text) => contains(`t.${column}`, text))),
    sql` or `,
  )})`;

const rowsOf = ({ db }: Session, table: Searched) => db.selectFrom(`${table} as t` as 'outbox_run as t');

/** The values of the table's first column in the rows that hold one of the texts. Waits for locked rows. */
export async function findMentioning(session: Session, table: Searched, texts: string[]): Promise<number[]> {
  const [key, ...columns] = SEARCHED[table];
  const place = sql.ref<number>(`t.${key}`);
  const firstFrom = async (from: number): Promise<number | undefined> =>
    (
      await rowsOf(session, table)
        .select(place.as('place'))
        .where(place, '>=', from)
        .orderBy(place)
        .limit(1)
        .executeTakeFirst()
    )?.place;
  const found = new Set<number>();
  for (
    let from = await firstFrom(-Number.MAX_SAFE_INTEGER);
    from !== undefined;
    from = await firstFrom(from + STRETCH)
  ) {
    const stretch = rowsOf(session, table)
      .select(place.as('place'))
      .where(place, '>=', from)
      .where(place, '<', from + STRETCH);
    for (const row of await stretch.where(mentions(session.syntax, columns, texts)).execute()) found.add(row.place);
  }
  return [...found];
}

/** Rewrites the texts of those rows that `findMentioning` gave. `keys` tell one row from the others. */
export async function rewriteMentions(
  batch: Batch,
  table: Searched,
  { places, texts, keys }: { places: number[]; texts: string[]; keys: string[] },
  rewrite: (text: string, column: string, row: Record<string, unknown>) => string | null,
): Promise<void> {
  const [key, ...columns] = SEARCHED[table];
  const some = rowsOf(batch, table)
    .selectAll()
    .where(sql.ref(`t.${key}`), 'in', padded(places));
  for (const row of (await some.where(mentions(batch.syntax, columns, texts)).execute()) as Record<string, unknown>[]) {
    const values = columns.flatMap((column) =>
      typeof row[column] === 'string' ? [[column, rewrite(row[column], column, row)]] : [],
    );
    const same = sql.join(
      keys.map((name) => sql`${sql.ref(name)} = ${row[name]}`),
      sql` and `,
    );
    batch.write((db) => db.updateTable(table).set(Object.fromEntries(values)).where(sql<boolean>`${same}`));
  }
}

/** The messages that have, or once had, this address. */
export async function findAddressed({ db }: Session, address: string): Promise<number[]> {
  return (await db.selectFrom('outbox_recipient').select('sendId').where('address', '=', address).execute()).map(
    ({ sendId }) => sendId,
  );
}

export function deleteAddressed(batch: Batch, sendId: number, address: string): void {
  batch.write((db) => db.deleteFrom('outbox_recipient').where('sendId', '=', sendId).where('address', '=', address));
}

/** Replaces texts of one row. KIEDY tells it from an archived row with the same id. */
export function rewriteRow(
  batch: Batch,
  table: '_send' | 'outbox_archive',
  { ID_SEND, KIEDY }: SendRow,
  values: Partial<Record<string, string | number | null>>,
): void {
  const same = sql<boolean>`ID_SEND = ${ID_SEND} and ${kiedyOf(batch.syntax, table)} = ${KIEDY}`;
  batch.write((db) => db.updateTable(table).set(values).where(same));
}
