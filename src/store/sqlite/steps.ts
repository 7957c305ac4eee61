// SQLite is in the process, so a prepared statement in a loop is its fastest way to write many rows.

import type { MessageRecord } from '../../domain/message.js';
import {
  Conflict,
  type Insert,
  type NewFeedEntry,
  NewId,
  type NewMessageRows,
  type Step,
  type Update,
  type WriteBack,
} from '../batch.js';
import { BULK_TABLES, type BulkTable, columnOf, namesOf, SEND_COLUMNS, TABLES_OF_A_MESSAGE } from '../columns.js';
import type { SqliteConnection } from './connection.js';
import { timeTextOf } from './session.js';

const resolved = (value: unknown): unknown => (value instanceof NewId ? value.value : value);
const valuesOf = (row: object, fields: string[]): unknown[] =>
  fields.map((field) => resolved((row as Record<string, unknown>)[field]));
const placeholders = (fields: string[]): string => fields.map(() => '?').join();

const insertInto = (table: string, fields: string[]): string =>
  `insert into ${table} (${fields.map(columnOf)}) values (${placeholders(fields)})`;

const INSERTS = Object.fromEntries(
  Object.entries(BULK_TABLES).map(([table, columns]) => {
    const fields = Object.keys(columns);
    return [table, { fields, text: insertInto(table, fields) }];
  }),
) as Record<BulkTable, { fields: string[]; text: string }>;

const SEND_FIELDS = namesOf(SEND_COLUMNS);
const INSERT_SEND = `insert into _send (ACH, REPEAT, KIEDY, ${SEND_FIELDS}) values ('0', ?, ?, ${placeholders(SEND_FIELDS)})`;
const WRITE_BACK = `update _send set ACH = ?, REPEAT = ? where ID_SEND = ? and upper(coalesce(ACH, '')) = ? and coalesce(${timeTextOf('KIEDY')}, '') = ?`;
const INSERT_ENTRY = insertInto('outbox_feed', ['feedPosition', ...INSERTS.outbox_feed.fields]);

function insert(connection: SqliteConnection, { table, rows }: Omit<Insert, 'kind'>): void {
  const { fields, text } = INSERTS[table];
  const statement = connection.prepare(text);
  for (const row of rows) statement.run(...valuesOf(row, fields));
}

function update(connection: SqliteConnection, { table, keys, fields, rows, isVersioned }: Update): void {
  const conditions = [...keys.map((key) => `${key} = ?`), ...(isVersioned ? ['version = ? - 1'] : [])];
  const statement = connection.prepare(
    `update ${table} set ${fields.map((field) => `${columnOf(field)} = ?`)} where ${conditions.join(' and ')}`,
  );
  const bound = [...fields, ...keys, ...(isVersioned ? ['version'] : [])];
  for (const row of rows) if (!statement.run(...valuesOf(row, bound)).changes && isVersioned) throw new Conflict();
}

function insertMessages(connection: SqliteConnection, messages: NewMessageRows[]): void {
  const { kiedy, lastKnown } = connection
    .prepare(
      `select strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime') as kiedy, max(id) as lastKnown from outbox_message`,
    )
    .get() as { kiedy: string; lastKnown: number | null };
  const statement = connection.prepare(INSERT_SEND);
  const rows = messages.map(({ id: newId, row, record }): MessageRecord => {
    const { changes, lastInsertRowid } = statement.run(record.attempts, kiedy, ...valuesOf(row, SEND_FIELDS));
    if (!changes) throw new Error('_send did not take a row');
    const id = Number(lastInsertRowid);
    newId.value = id;
    if (lastKnown !== null && id <= lastKnown) {
      connection.prepare('delete from outbox_message where id = ?').run(id);
      for (const table of TABLES_OF_A_MESSAGE) connection.prepare(`delete from ${table} where sendId = ?`).run(id);
    }
    return Object.assign({ ...record }, { id, kiedy, messageId: `<${id}${record.messageId.slice('<0'.length)}` });
  });
  insert(connection, { table: 'outbox_message', rows });
}

/** The rows come first, so that each record is written once, with the result. */
function writeRecords(connection: SqliteConnection, writes: (Insert | Update)[], writeBacks: WriteBack[]): void {
  const written = new Map<number, string>();
  for (const { id, kiedy, seen, ach, attempts } of writeBacks)
    if (connection.prepare(WRITE_BACK).run(ach, attempts, id, seen, kiedy).changes) written.set(id, ach);
  for (const write of writes) {
    const rows = (write.rows as MessageRecord[]).map((record) =>
      written.has(record.id)
        ? Object.assign({ ...record }, { ach: written.get(record.id), writeBackPending: 0 })
        : record,
    );
    runStep(connection, { ...write, rows });
  }
}

function appendToFeed(connection: SqliteConnection, entries: NewFeedEntry[]): void {
  const end = connection
    .prepare(`update outbox_counter set value = value + ? where name = 'feed' returning value`)
    .pluck()
    .get(entries.length) as number;
  const statement = connection.prepare(INSERT_ENTRY);
  for (const [place, entry] of entries.entries())
    statement.run(end - entries.length + place + 1, ...valuesOf(entry, INSERTS.outbox_feed.fields));
}

export function runStep(connection: SqliteConnection, step: Step): void {
  switch (step.kind) {
    case 'statement': {
      const { changes, lastInsertRowid } = connection.prepare(step.query.sql).run(step.query.parameters.map(resolved));
      if (changes !== (step.mustAffect ?? changes)) throw new Conflict();
      if (step.newId) step.newId.value = Number(lastInsertRowid);
      break;
    }
    case 'insert':
      insert(connection, step);
      break;
    case 'update':
      update(connection, step);
      break;
    case 'new messages':
      insertMessages(connection, step.messages);
      break;
    case 'records':
      writeRecords(connection, step.writes, step.writeBacks);
      break;
    case 'feed':
      appendToFeed(connection, step.entries);
      break;
    // The batch's reads ran inside this transaction, so what they saw still holds.
    case 'check':
    case 'check rows':
    case 'lock attachments':
  }
}
