import { readFileSync } from 'node:fs';
import { packageFile } from '../../package-files.js';
import type { SendTableShape } from '../store.js';
import { bindValue, type Run, rowsOf } from './request.js';

export async function schemaVersion(run: Run): Promise<number> {
  const [table] = rowsOf<{ id: number | null }>(await run(`select object_id(N'dbo.outbox_meta') as id`));
  if (!table?.id) return 0;
  const [row] = rowsOf<{ value: string }>(await run(`select value from dbo.outbox_meta where name = 'schema'`));
  return Number(row?.value ?? 0);
}

const SEND_COLUMNS = `from INFORMATION_SCHEMA.COLUMNS where TABLE_SCHEMA = 'dbo' and TABLE_NAME = '_send'`;

export async function describeSendTable(run: Run): Promise<SendTableShape> {
  const columns = rowsOf<SendTableShape['columns'][number]>(
    await run(`select COLUMN_NAME as name, DATA_TYPE as type, CHARACTER_MAXIMUM_LENGTH as length ${SEND_COLUMNS}`),
  );
  const keys = rowsOf<{ id: number; name: string }>(
    await run(`select k.index_id as id, c.name from sys.index_columns as k
      join sys.columns as c on c.object_id = k.object_id and c.column_id = k.column_id
      where k.object_id = object_id(N'dbo._send') and k.key_ordinal > 0 order by k.index_id, k.key_ordinal`),
  );
  const ids = [...new Set(keys.map((key) => key.id))];
  return { columns, indexes: ids.map((id) => keys.filter((key) => key.id === id).map((key) => key.name)) };
}

/** The columns of `_send` that have a code page, with their collations. */
export async function textColumnCollations(run: Run): Promise<Map<string, string>> {
  const columns = rowsOf<{ name: string; collation: string | null }>(
    await run(
      `select COLUMN_NAME as name, COLLATION_NAME as [collation] ${SEND_COLUMNS} and DATA_TYPE in ('varchar', 'char', 'text')`,
    ),
  );
  return new Map(
    columns.map(({ name, collation }) => [
      name.toUpperCase(),
      collation && /^\w+$/.test(collation) ? collation : 'database_default',
    ]),
  );
}

export async function asStored(run: Run, collation: string, text: string): Promise<{ text: string; length: number }> {
  const stored = `cast(@text collate ${collation} as varchar(max))`;
  const result = await run(`select ${stored} as stored, datalength(${stored}) as bytes`, (request) =>
    bindValue(request, 'text', text),
  );
  const [row] = rowsOf<{ stored: string; bytes: number }>(result);
  return { text: row?.stored ?? '', length: row?.bytes ?? 0 };
}

export async function utcOffset(run: Run): Promise<number> {
  const [row] = rowsOf<{ minutes: number }>(await run('select datepart(tzoffset, sysdatetimeoffset()) as minutes'));
  return row?.minutes ?? 0;
}

/** The rights are read from the script that grants them, so that the two cannot drift apart. */
export async function checkSetup(run: Run): Promise<{ failures: string[]; warnings: string[] }> {
  const script = readFileSync(packageFile('sql/mssql/grants.sql'), 'utf8');
  const rights = [...script.matchAll(/^GRANT (.+) ON (dbo\.\w+) TO outbox_service/gm)].flatMap(
    ([, names = '', object]) => names.split(', ').map((name) => `('${name}', '${object}')`),
  );
  const missing = rowsOf<{ needed: string; held: number | null }>(
    await run(`select concat(permission, ' on ', securable) as needed, has_perms_by_name(securable, 'OBJECT', permission) as held
      from (values ${rights.join(', ')}) as rights (permission, securable)`),
  )
    .filter((right) => !right.held)
    .map((right) => right.needed);
  const essential = missing.filter((right) => right !== 'DELETE on dbo._send');
  const [database] = rowsOf<{ isOn: boolean }>(
    await run('select is_read_committed_snapshot_on as isOn from sys.databases where name = db_name()'),
  );
  const replacing = rowsOf<{ name: string }>(
    await run(`select name from sys.triggers
      where parent_id = object_id(N'dbo._send') and is_instead_of_trigger = 1 and is_disabled = 0`),
  );
  const [clustered] = rowsOf<{ name: string }>(
    await run(`select c.name from sys.index_columns as k
      join sys.columns as c on c.object_id = k.object_id and c.column_id = k.column_id
      join sys.indexes as i on i.object_id = k.object_id and i.index_id = k.index_id
      where k.object_id = object_id(N'dbo._send') and k.key_ordinal = 1 and i.type = 1`),
  );
  return {
    failures: essential.length
      ? [`The login lacks ${essential.join(', ')}. Run sql/mssql/grants.sql and add its user to outbox_service.`]
      : [],
    warnings: [
      ...(clustered?.name.toUpperCase() === 'ID_SEND'
        ? []
        : [
            'ID_SEND is not the clustered key of dbo._send. The service reads that table by ranges of ids, which is costly without it.',
          ]),
      ...replacing.map(
        ({ name }) =>
          `${name} is an INSTEAD OF trigger on dbo._send. If it replaces INSERT or UPDATE, make it an AFTER trigger: the service cannot write through it.`,
      ),
      ...(essential.length < missing.length
        ? ['The login lacks DELETE on dbo._send, which only the archive task needs.']
        : []),
      ...(database?.isOn
        ? []
        : [
            'READ_COMMITTED_SNAPSHOT is off, so a status call waits for any open ERP transaction on its rows. Consider turning it on.',
          ]),
    ],
  };
}
