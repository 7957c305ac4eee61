// The steps of a batch as T-SQL. A set of rows is a VALUES list of typed parameters, padded with rows that have no place.
import type { MessageRecord } from '../../domain/message.js';
import { type Insert, NEW_RECORD_FIELDS, NewId, type NewMessageRows, type Step, type Update } from '../batch.js';
import {
  BULK_TABLES,
  type ColumnType,
  columnOf,
  RECORD_FIELDS,
  SEND_COLUMNS,
  TABLES_OF_A_MESSAGE,
} from '../columns.js';
import { Parameters } from './request.js';
import { SKIP_LOCKED } from './session.js';

export const CONFLICT_NUMBER = 50_409;
const CONFLICT = `throw ${CONFLICT_NUMBER}, 'A row has changed since it was read', 1;`;
const LOCK_TIMEOUT = `throw 50503, 'Lock timeout on the attachments', 1;`;

const VARIABLES = {
  '@new': 'table (place int, id bigint)',
  '@inserted': 'table (id int, kiedy datetime)',

  '@number': 'bigint',
};

type Types = Record<string, ColumnType>;

/** A request that is being put together. The ids that it makes are gathered in the table variable `@new`. */
export class Script {
  readonly parameters = new Parameters();
  /** Each new id's place in `@new`. */
  readonly newIds = new Map<NewId, number>();
  private readonly statements: string[] = [];

  add(statement: string): void {
    this.statements.push(statement);
  }

  /** Gives the ids places, and returns the first. */
  expect(ids: NewId[]): number {
    const first = this.newIds.size;
    for (const id of ids) this.newIds.set(id, this.newIds.size);
    return first;
  }

  /** An id is a value once an earlier request has made it. */
  nameOf = (value: unknown): string => {
    if (!(value instanceof NewId)) return this.parameters.add(value);
    const place = this.newIds.get(value);
    return place === undefined
      ? this.parameters.add(value.value)
      : `(select id from @new where place = ${this.parameters.add(place)})`;
  };

  /** `rows` as a table `v`, whose column `ordinal` counts from 0. */
  table(types: Types, rows: object[], size: number): string {
    const fields = Object.entries(types);
    const lines = Array.from({ length: size }, (_, ordinal) => {
      const row = rows[ordinal] as Record<string, unknown> | undefined;
      return `(${ordinal}, ${fields.map(([field, type]) => this.parameters.add(row?.[field], type))})`;
    });
    const names = fields.map(([field]) => `[${field}]`);
    return `(select * from (values ${lines}) as padded (ordinal, ${names}) where ordinal < ${this.parameters.add(rows.length)}) as v`;
  }

  text({ commits }: { commits: boolean }): string {
    const body = [
      ...(commits ? ['begin transaction;', ...this.statements, 'commit transaction;'] : this.statements),
      ...(this.newIds.size ? ['select place, id from @new'] : []),
    ].join('\n');
    const used = Object.entries(VARIABLES).filter(([name]) => body.includes(name));
    return `${used.map(([name, type]) => `declare ${name} ${type};\n`).join('')}${body}`;
  }
}

/** A part of a batch that is one or a few statements. One with rows can be split over several requests. */
export interface Piece {
  rows: object[];
  /** Parameters a row, and how many rows it usually has for each message. */
  width: number;
  rowsAMessage: number;
  /** It has one row, however many messages the batch covers. */
  isSingle?: boolean;
  write(script: Script, rows: object[], size: number): void;
}

const fixed = (write: (script: Script) => void): Piece => ({ rows: [], width: 0, rowsAMessage: 1, write });

/** `statement` gets the rows as a table, and the name of a parameter that holds their number. */
function overRows<Row extends object>(
  types: Types,
  all: Row[],
  statement: (table: string, count: string, script: Script, rows: Row[]) => string,
  prepare: (row: Row, script: Script) => object = (row) => row,
): Piece {
  return {
    rows: all,
    width: Object.keys(types).length,
    rowsAMessage: 1,
    write(script, rows, size) {
      const table = script.table(
        types,
        (rows as Row[]).map((row) => prepare(row, script)),
        size,
      );
      script.add(statement(table, `@p${script.parameters.count}`, script, rows as Row[]));
    },
  };
}

const typesOf = (table: keyof typeof BULK_TABLES, fields: readonly string[]): Types =>
  Object.fromEntries(fields.map((field) => [field, (BULK_TABLES[table] as Types)[field] as ColumnType]));
const columnList = (fields: readonly string[]): string => fields.map((field) => `[${columnOf(field)}]`).join();
const fromV = (field: string): string => `v.[${field}]`;

type OfMessage = { sendId: number | NewId };
const fromVOrNew = (field: string): string => (field === 'sendId' ? 'coalesce(n.id, v.sendId)' : fromV(field));

/** As `overRows`, for rows whose message may get its id in the same request. Their values are `fromVOrNew`. */
const overRowsOfMessages = (
  types: Types,
  rows: OfMessage[],
  statement: (table: string, count: string) => string,
): Piece =>
  overRows(
    { ...types, newPlace: 'int' },
    rows,
    (v, count) => statement(`${v} left join @new as n on n.place = v.newPlace`, count),
    ({ sendId, ...row }, { newIds }) => {
      if (!(sendId instanceof NewId)) return { ...row, sendId };
      return newIds.has(sendId) ? { ...row, newPlace: newIds.get(sendId) } : { ...row, sendId: sendId.value };
    },
  );

const ROWS_A_MESSAGE: Partial<Record<Insert['table'], number>> = {
  outbox_recipient: 4,
  outbox_part: 2,
  outbox_blob: 2,
};

function insert({ table, rows }: Insert): Piece {
  const types: Types = BULK_TABLES[table];
  const fields = Object.keys(types);
  const into = `insert into dbo.${table} (${columnList(fields)})`;
  const rowsAMessage = ROWS_A_MESSAGE[table] ?? 1;
  if (!('sendId' in types))
    return { ...overRows(types, rows, (v) => `${into} select ${fields.map(fromV)} from ${v};`), rowsAMessage };
  return {
    ...overRowsOfMessages(types, rows as OfMessage[], (v) => `${into} select ${fields.map(fromVOrNew)} from ${v};`),
    rowsAMessage,
  };
}

function update({ table, keys, fields, rows, isVersioned }: Update): Piece {
  const matches = [
    ...keys.map((key) => `t.[${key}] = ${fromV(key)}`),
    ...(isVersioned ? ['t.version = v.version - 1'] : []),
  ];
  const assignments = fields.map((field) => `[${columnOf(field)}] = ${fromV(field)}`);
  return overRows(
    typesOf(table, [...keys, ...fields]),
    rows,
    (v, count) =>
      `update t set ${assignments} from dbo.${table} as t join ${v} on ${matches.join(' and ')};` +
      (isVersioned ? `\nif @@rowcount <> ${count} ${CONFLICT}` : ''),
  );
}

const literal = (value: unknown): string =>
  typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value);

/** OUTPUT needs INTO on a table with a trigger. Identities follow the ORDER BY, though the output's order may not. */
function newMessages(messages: NewMessageRows[]): Piece {
  const sendFields = Object.keys(SEND_COLUMNS);
  const sendValues = sendFields.map((field) => (field === 'DDOWOD' ? 'cast(v.DDOWOD as date)' : fromV(field)));
  const recordTypes = typesOf('outbox_message', NEW_RECORD_FIELDS);
  const fromRow: Partial<Record<keyof MessageRecord, string>> = {
    id: 'i.id',
    kiedy: `coalesce(convert(varchar(23), i.kiedy, 121), '')`,
    messageId: `concat('<', i.id, substring(v.messageId, 3, 320))`,
  };
  const recordValues = RECORD_FIELDS.map(
    (field) => fromRow[field] ?? (field in recordTypes ? fromV(field) : literal(messages[0]?.record[field])),
  );
  const NUMBERED = '(select id, kiedy, row_number() over (order by id) - 1 as ordinal from @inserted) as i';
  return {
    rows: messages,
    width: sendFields.length + 1 + NEW_RECORD_FIELDS.length,
    rowsAMessage: 1,
    write(script, rows, size) {
      const some = rows as NewMessageRows[];
      const firstPlace = script.parameters.add(script.expect(some.map(({ id }) => id)));
      script.add(`delete from @inserted;
insert into dbo._send (ACH, [REPEAT], KIEDY, ${columnList(sendFields)})
output inserted.ID_SEND, inserted.KIEDY into @inserted (id, kiedy)
select '0', v.attempts, getdate(), ${sendValues} from ${script.table(
        { ...SEND_COLUMNS, attempts: 'int' },
        some.map(({ row, record }) => ({ ...row, attempts: record.attempts })),
        size,
      )} order by v.ordinal;
if (select count(*) from @inserted) <> ${script.parameters.add(some.length)} throw 50500, '_send did not take every row', 1;
insert into @new (place, id) select ${firstPlace} + i.ordinal, i.id from ${NUMBERED};
if exists (select 1 from @inserted as i join dbo.outbox_message as m on m.id = i.id) begin
  delete from dbo.outbox_message where id in (select id from @inserted);
  ${TABLES_OF_A_MESSAGE.map((table) => `delete from dbo.${table} where sendId in (select id from @inserted);`).join('\n  ')}
end;
insert into dbo.outbox_message (${columnList(RECORD_FIELDS)})
select ${recordValues} from ${script.table(
        recordTypes,
        some.map(({ record }) => record),
        size,
      )} join ${NUMBERED} on i.ordinal = v.ordinal;`);
    },
  };
}

const SEEN_ROW: Types = { id: 'int', kiedy: 'text', seen: 'text' };

const joinedToRows = (v: string): string => `dbo._send as s ${SKIP_LOCKED} join ${v} on v.id = s.ID_SEND`;

/** ACH is compared as the service reads it, whatever collation `_send` has. */
const isSameRowWith = (ach: string): string =>
  `coalesce(convert(varchar(23), s.KIEDY, 121), '') = v.kiedy and upper(coalesce(s.ACH, '')) collate database_default = ${ach}`;

const writeBack = (
  v: string,
): string => `update s set ACH = v.ach, [REPEAT] = v.attempts from ${joinedToRows(v)} where ${isSameRowWith('v.seen')};
update m set owed = 0, ach = v.ach from ${joinedToRows(v)} join dbo.outbox_message as m on m.id = v.id
where ${isSameRowWith('v.ach')} and s.[REPEAT] = v.attempts;`;

const FEED_FIELDS = Object.keys(BULK_TABLES.outbox_feed);

/** The counter's row stays locked until the commit, so positions commit in their own order. */
const appendToFeed = (
  v: string,
  count: string,
): string => `update dbo.outbox_counter set value = value + ${count} where name = 'feed';
set @number = (select value from dbo.outbox_counter where name = 'feed');
insert into dbo.outbox_feed (feedPosition, ${columnList(FEED_FIELDS)})
select @number - ${count} + v.ordinal + 1, ${FEED_FIELDS.map(fromVOrNew)} from ${v};`;

const isOfOneAccount = ({ table, rows }: Insert | Update): boolean => table === 'outbox_account' && rows.length === 1;

export function piecesOf(step: Step): Piece[] {
  switch (step.kind) {
    case 'statement':
      return [
        fixed((script) => {
          script.add(`${script.parameters.embed(step.query, script.nameOf)};`);
          if (step.mustAffect !== undefined)
            script.add(`if @@rowcount <> ${script.parameters.add(step.mustAffect)} ${CONFLICT}`);
          if (step.newId)
            script.add(
              `set @number = scope_identity();\ninsert into @new (place, id) values (${script.expect([step.newId])}, @number);`,
            );
        }),
      ];
    case 'check':
      return [fixed((script) => script.add(`if not exists (${script.parameters.embed(step.query)}) ${CONFLICT}`))];
    case 'lock attachments':
      return [
        fixed((script) =>
          script.add(`exec @number = sp_getapplock @Resource = ${script.parameters.add('outbox_attachments', 'text')}, @LockMode = '${step.mode}', @LockOwner = 'Transaction', @LockTimeout = 20000;
if @number < 0 ${LOCK_TIMEOUT}`),
        ),
      ];
    case 'insert':
      return [{ ...insert(step), isSingle: isOfOneAccount(step) }];
    case 'update':
      return [{ ...update(step), isSingle: isOfOneAccount(step) }];
    case 'new messages':
      return [newMessages(step.messages)];
    case 'records':
      return [
        ...step.writes.flatMap(piecesOf),
        ...(step.writeBacks.length
          ? [overRows({ ...SEEN_ROW, ach: 'text', attempts: 'int' }, step.writeBacks, writeBack)]
          : []),
      ];
    case 'check rows':
      return [
        overRows(
          SEEN_ROW,
          step.rows,
          (v, count) =>
            `if (select count(*) from ${joinedToRows(v)} where ${isSameRowWith('v.seen')}) <> ${count} ${CONFLICT}`,
        ),
      ];
    case 'feed':
      return [overRowsOfMessages(BULK_TABLES.outbox_feed, step.entries, appendToFeed)];
  }
}
