import { type Columns, EVENT_COLUMNS, namesOf, RECORD_COLUMNS, SEND_COLUMNS, type SetOperations } from '../sets.js';
import type { SqliteConnection } from './connection.js';

const placeholders = (names: string[]): string => names.map(() => '?').join(', ');

/** SQLite is in the process, so a prepared statement in a loop is its fastest set operation. */
export function sqliteSets(connection: SqliteConnection): SetOperations {
  function inserter<Row>(table: string, columns: Columns<Row>): (rows: Row[]) => Promise<void> {
    const names = namesOf(columns);
    const text = `insert into ${table} (${names}) values (${placeholders(names)})`;
    return async (rows) => {
      const statement = connection.prepare(text);
      for (const row of rows) statement.run(...names.map((name) => row[name]));
    };
  }

  const sendNames = namesOf(SEND_COLUMNS);
  const insertSend = `insert into _send (ACH, REPEAT, KIEDY, ${sendNames}) values ('0', 0, ?, ${placeholders(sendNames)})`;
  const recordNames = namesOf(RECORD_COLUMNS).filter((name) => name !== 'id');
  const updateRecord = `update outbox_message set ${recordNames.map((name) => `${name} = ?`)} where id = ?`;

  return {
    insertRecords: inserter('outbox_message', RECORD_COLUMNS),
    insertEvents: inserter('outbox_event', EVENT_COLUMNS),

    async insertSendRows(rows) {
      const kiedy = connection
        .prepare(`select strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')`)
        .pluck()
        .get() as string;
      const statement = connection.prepare(insertSend);
      return rows.map((row) => ({
        id: Number(statement.run(kiedy, ...sendNames.map((name) => row[name])).lastInsertRowid),
        kiedy,
      }));
    },

    async updateRecords(records) {
      const statement = connection.prepare(updateRecord);
      for (const record of records) statement.run(...recordNames.map((name) => record[name]), record.id);
    },

    async markSendRows(marks) {
      const statement = connection.prepare(
        'update _send set ACH = ?, REPEAT = ? where ID_SEND = ? and ACH = ? and cast(KIEDY as text) = ?',
      );
      const written = marks.filter(
        ({ id, kiedy, seen, ach, attempts }) => statement.run(ach, attempts, id, seen, kiedy).changes,
      );
      return new Set(written.map((mark) => mark.id));
    },
  };
}
