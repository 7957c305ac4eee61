import Database from 'better-sqlite3';
import type { QueryResult } from 'kysely';

const MAX_STATEMENTS = 500;

/** One handle on the file, which keeps its prepared statements. */
export class SqliteConnection {
  readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();

  constructor(path: string, options?: Database.Options) {
    this.database = new Database(path, options);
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

  read(text: string, parameters: readonly unknown[]): QueryResult<unknown> {
    return { rows: this.prepare(text).all(parameters) };
  }
}
