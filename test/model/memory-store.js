import { FixedOffsetZone } from 'luxon';
import { migrationScripts } from '../../src/store/open.js';
import { SqliteConnection } from '../../src/store/sqlite/connection.js';
import { SqliteWriter } from '../../src/store/sqlite/writer.js';

/** Virtual time begins here, far enough ahead that the real clock never comes into it. */
export const START = Date.UTC(2100, 0, 1);
export const ZONE = FixedOffsetZone.utcInstance;

const SCHEMA = migrationScripts('sqlite').join('\n');

/** The real embedded store, as far as changes go, in memory. `database` is the ERP's way in. */
export function memoryStore() {
  const connection = new SqliteConnection(':memory:');
  const database = connection.database.exec(SCHEMA);
  const writer = new SqliteWriter(connection);
  return { database, store: { change: (decide) => writer.change(decide), messagesAtOnce: 25, zone: async () => ZONE } };
}
