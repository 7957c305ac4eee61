import Database from 'better-sqlite3';
import type { QueryResult } from 'kysely';

const MAX_STATEMENTS = 500;

/** One handle on the file, which keeps its prepared statements. */
export class SqliteConnection {
  readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();

  constructor(path: string) {
    this.database = new Database(path);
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

  execute(text: string, parameters: readonly unknown[]): QueryResult<unknown> {
    const statement = this.prepare(text);
    if (statement.reader) return { rows: statement.all(parameters) };
    const { changes, lastInsertRowid } = statement.run(parameters);
    return { rows: [], numAffectedRows: BigInt(changes), insertId: BigInt(lastInsertRowid) };
  }
}
