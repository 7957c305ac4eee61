import Database from 'better-sqlite3';
import { SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler, sql } from 'kysely';
import { StoreUnavailable } from '../../errors.js';
import { kyselyOver } from '../kysely.js';
import type { Session, Syntax } from '../store.js';

const MAX_STATEMENTS = 500;

const syntax: Syntax = {
  timeText: (column) => sql`cast(${sql.ref(column)} as text)`,
  timeValue: (iso) => sql`${iso.replace('T', ' ')}`,
};

export const isBusy = (error: unknown): boolean =>
  error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY');

export function translate(error: unknown): unknown {
  const away =
    error instanceof Database.SqliteError &&
    /^SQLITE_(BUSY|LOCKED|FULL|IOERR|CANTOPEN|READONLY|PROTOCOL)/.test(error.code);
  return away ? new StoreUnavailable(error.message) : error;
}

/** One handle on the file, which keeps its prepared statements. */
export class SqliteConnection {
  readonly database: Database.Database;
  readonly session: Session;
  private readonly statements = new Map<string, Database.Statement>();

  constructor(path: string) {
    this.database = new Database(path);
    const db = kyselyOver(
      {
        createAdapter: () => new SqliteAdapter(),
        createQueryCompiler: () => new SqliteQueryCompiler(),
        createIntrospector: (kysely) => new SqliteIntrospector(kysely),
      },
      async (query) => {
        try {
          const statement = this.prepare(query.sql);
          if (statement.reader) return { rows: statement.all(query.parameters) };
          const { changes, lastInsertRowid } = statement.run(query.parameters);
          return { rows: [], numAffectedRows: BigInt(changes), insertId: BigInt(lastInsertRowid) };
        } catch (error) {
          throw translate(error);
        }
      },
    );
    // There is one writer at a time, and readers see a snapshot, so no row is ever locked.
    this.session = { db, unlocked: db, uncommitted: db, syntax };
  }

  prepare(text: string): Database.Statement {
    let statement = this.statements.get(text);
    if (!statement) {
      if (this.statements.size >= MAX_STATEMENTS) this.statements.clear();
      statement = this.database.prepare(text);
      this.statements.set(text, statement);
    }
    return statement;
  }
}
