import mssql from 'mssql';
import {
  type Columns,
  EVENT_COLUMNS,
  inChunks,
  MARK_COLUMNS,
  namesOf,
  RECORD_COLUMNS,
  SEND_COLUMNS,
  type SetOperations,
} from '../sets.js';
import { type Run, rowsOf, SKIP_LOCKED } from './session.js';

/** SQL Server takes 2,098. */
const PARAMETERS_A_STATEMENT = 2000;
const TYPES = { int: mssql.Int, bigint: mssql.BigInt, text: mssql.NVarChar(4000), long: mssql.NVarChar(mssql.MAX) };

const list = (names: string[]): string => names.map((name) => `[${name}]`).join(', ');

const sendNames = list(namesOf(SEND_COLUMNS));
const recordNames = namesOf(RECORD_COLUMNS);
const eventNames = list(namesOf(EVENT_COLUMNS));

// OUTPUT needs INTO on a table with a trigger. Identities follow the ORDER BY, though the output's order may not.
const insertSend = (rows: string): string => `declare @inserted table (id int, kiedy datetime);
insert into dbo._send (ACH, [REPEAT], KIEDY, ${sendNames})
output inserted.ID_SEND, inserted.KIEDY into @inserted (id, kiedy)
select '0', 0, getdate(), ${sendNames.replace('[DDOWOD]', 'cast(DDOWOD as date)')} from ${rows} order by place;
select id, convert(varchar(23), kiedy, 121) as kiedy from @inserted order by id`;

const insertInto =
  (table: string, names: string) =>
  (rows: string): string =>
    `insert into dbo.${table} (${names}) select ${names} from ${rows}`;

const updateRecords = (rows: string): string => `update m set ${recordNames
  .filter((name) => name !== 'id')
  .map((name) => `[${name}] = v.[${name}]`)
  .join(', ')}
from dbo.outbox_message as m join ${rows} on v.id = m.id`;

const sameRows = (rows: string): string =>
  `dbo._send as s ${SKIP_LOCKED} join ${rows} on v.id = s.ID_SEND where convert(varchar(23), s.KIEDY, 121) = v.kiedy`;
// ACH as the service reads it, whatever collation `_send` has.
const ACH = `upper(coalesce(s.ACH, '')) collate database_default`;
const markSend = (rows: string): string =>
  `update s set ACH = v.ach, [REPEAT] = v.attempts from ${sameRows(rows)} and ${ACH} = v.seen; select @@rowcount as written`;
const findMarked = (rows: string): string =>
  `select v.id from ${sameRows(rows)} and ${ACH} = v.ach and s.[REPEAT] = v.attempts`;

/** A set goes as a VALUES list of typed parameters, so there is one plan for each number of rows. */
export function mssqlSets(run: Run): SetOperations {
  function overRows<Row, Answer>(
    statement: (rows: string) => string,
    columns: Columns<Row>,
    all: Row[],
  ): Promise<Answer[]> {
    const names = namesOf(columns);
    const send = async (rows: Row[]): Promise<Answer[]> => {
      const values = rows.map(
        (_, place) => `(${place}, ${names.map((_, column) => `@p${place}_${column}`).join(', ')})`,
      );
      const result = await run(statement(`(values ${values.join(', ')}) as v (place, ${list(names)})`), (request) => {
        for (const [place, row] of rows.entries()) {
          for (const [column, name] of names.entries()) {
            request.input(
              `p${place}_${column}`,
              TYPES[columns[name]],
              typeof row[name] === 'bigint' ? String(row[name]) : row[name],
            );
          }
        }
      });
      return rowsOf<Answer>(result);
    };
    return inChunks(all, send, Math.floor(PARAMETERS_A_STATEMENT / names.length));
  }

  return {
    insertSendRows: (rows) => overRows(insertSend, SEND_COLUMNS, rows),
    async insertRecords(records) {
      await overRows(insertInto('outbox_message', list(recordNames)), RECORD_COLUMNS, records);
    },
    async updateRecords(records) {
      await overRows(updateRecords, RECORD_COLUMNS, records);
    },
    async insertEvents(events) {
      await overRows(insertInto('outbox_event', eventNames), EVENT_COLUMNS, events);
    },
    async markSendRows(marks) {
      const counts: { written: number }[] = await overRows(markSend, MARK_COLUMNS, marks);
      const allWritten = counts.reduce((sum, { written }) => sum + written, 0) === marks.length;
      const marked: { id: number }[] = allWritten ? marks : await overRows(findMarked, MARK_COLUMNS, marks);
      return new Set(marked.map(({ id }) => id));
    },
  };
}
