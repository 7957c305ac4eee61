import { type SelectQueryBuilder, sql } from 'kysely';
import type { MessageRecord } from '../domain/message.js';
import type { Batch } from './batch.js';
import { columnOf, RECORD_FIELDS, TABLES_OF_A_MESSAGE } from './columns.js';
import { inLists, padded, readInLists } from './lists.js';
import type { Session } from './store.js';

const SELECTION = sql
  .raw(`${RECORD_FIELDS.flatMap((field) => (field === 'id' ? [] : `m.${columnOf(field)} as [${field}]`))}, m.id`)
  .as('id');

/** The select list of a record, aliased `m`. */
export const selectRecord = <DB, TB extends keyof DB, O>(
  query: SelectQueryBuilder<DB, TB, O>,
): SelectQueryBuilder<DB, TB, MessageRecord> =>
  query.select(SELECTION) as unknown as SelectQueryBuilder<DB, TB, MessageRecord>;

export async function readRecords({ db }: Session, ids: number[]): Promise<Map<number, MessageRecord>> {
  const records = await readInLists(ids, (list) =>
    selectRecord(db.selectFrom('outbox_message as m')).where('m.id', 'in', list).execute(),
  );
  return new Map(records.map((record) => [record.id, record]));
}

export function readRecordsAfter({ db }: Session, after: number, limit: number): Promise<MessageRecord[]> {
  return selectRecord(db.selectFrom('outbox_message as m'))
    .where('m.id', '>', after)
    .orderBy('m.id')
    .limit(limit)
    .execute();
}

export function deleteMessages(batch: Batch, ids: number[]): void {
  for (const list of inLists(ids)) {
    batch.write((db) => db.deleteFrom('outbox_message').where('id', 'in', list));
    for (const table of TABLES_OF_A_MESSAGE) batch.write((db) => db.deleteFrom(table).where('sendId', 'in', list));
  }
}

export function readIndexedAddresses({ db }: Session, ids: number[]): Promise<{ sendId: number; address: string }[]> {
  return readInLists(ids, (list) =>
    db.selectFrom('outbox_recipient').selectAll().where('sendId', 'in', list).execute(),
  );
}

export async function countRecordsAfter({ db }: Session, after: number): Promise<number> {
  const later = db.selectFrom('outbox_message').where('id', '>', after);
  return (await later.select(({ fn }) => fn.countAll<number>().as('total')).executeTakeFirstOrThrow()).total;
}

/** The messages that send this one again. */
export async function readResends({ db }: Session, { id, createdAt }: MessageRecord): Promise<number[]> {
  const resends = db
    .selectFrom('outbox_message')
    .select('id')
    .where(sql<boolean>`resendOf is not null`)
    .where('resendOf', '=', id)
    .where('createdAt', '>=', createdAt);
  return (await resends.orderBy('id').execute()).map((resend) => resend.id);
}

/** A client may use one Message-ID for several messages, as when it splits the recipients. Newest first. */
export function readByClientMessageId({ db }: Session, messageIds: string[]): Promise<MessageRecord[]> {
  return selectRecord(db.selectFrom('outbox_message as m'))
    .where(sql<boolean>`m.clientMessageId is not null`)
    .where('m.clientMessageId', 'in', padded(messageIds))
    .orderBy(sql`m.id + 0`, 'desc')
    .limit(25)
    .execute();
}
