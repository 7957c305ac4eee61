import { type RawBuilder, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } from 'kysely';
import { reasonOf, StoreUnavailable } from '../../errors.js';
import { isAscii } from '../../text.js';
import { type Execute, kyselyOver } from '../kysely.js';
import type { Session, Syntax } from '../store.js';

/** Bytes that are no text would not come back as they were read, and the row could then never be found again. */
export const timeTextOf = (column: string): string =>
  `iif(typeof(${column}) = 'blob', hex(${column}), cast(${column} as text))`;

/** LIKE knows the two cases of ASCII letters only, and GLOB takes a set for each letter. */
function contains(column: string, text: string): RawBuilder<boolean> {
  if (isAscii(text)) return sql`${sql.ref(column)} like ${`%${text.replace(/[!%_]/g, '!$&')}%`} escape '!'`;
  const sets = [...text].map((one) => {
    const cases = new Set([one, one.toLowerCase(), one.toUpperCase()].filter((form) => form.length === one.length));
    return cases.size > 1 || '*?['.includes(one) ? `[${[...cases].join('')}]` : one;
  });
  return sql`${sql.ref(column)} glob ${`*${sets.join('')}*`}`;
}

const syntax: Syntax = {
  contains,
  timeText: (column) => sql.raw(timeTextOf(column)),
  timeValue: (iso) => sql`${iso.replace('T', ' ')}`,
  text: (column) => `cast(${column} as text)`,
  integer: (column) => `cast(${column} as int)`,
  bytes: (column) => `cast(${column} as blob)`,
  byteLength: (column) => `octet_length(${column})`,
  ownCollation: '',
  skipLocked: '',
  lockedRows: '_send as s',
  planAnew: '',
};

const codeOf = (error: unknown): string => String((error as { code?: unknown } | null)?.code);

export const isBusy = (error: unknown): boolean => codeOf(error).startsWith('SQLITE_BUSY');

export const isDamage = (error: unknown): boolean => /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error));

export function translate(error: unknown): unknown {
  const away = /^SQLITE_(BUSY|LOCKED|FULL|IOERR|CANTOPEN|READONLY|PROTOCOL|CORRUPT|NOTADB)/.test(codeOf(error));
  return away ? new StoreUnavailable(reasonOf(error), { cause: error }) : error;
}

/** There is one writer at a time, and readers see a snapshot, so no row is ever locked. */
export function sessionOver(execute: Execute): Session {
  const db = kyselyOver(
    {
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
    },
    execute,
  );
  return { db, skipLocked: db, uncommitted: db, syntax };
}
