import Database from 'better-sqlite3';
import type { QueryResult } from 'kysely';

const MAX_STATEMENTS = 500;

/** The driver is slow to build objects, and those of a wide row are slow to copy. So rows are read as arrays. */
function shapeOf(statement: Database.Statement): { names: string[]; blank: Record<string, unknown> } {
  const names = statement.columns().map(({ name }) => name);
  return { names, blank: Object.fromEntries(names.map((name) => [name, null])) };
}

/** One handle on the file, which keeps its prepared statements. */
export class SqliteConnection {
  readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();
  private readonly shapes = new WeakMap<Database.Statement, ReturnType<typeof shapeOf>>();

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
    const statement = this.prepare(text);
    const { names, blank } = this.shapes.getOrInsertComputed(statement, () => shapeOf(statement.raw()));
    const rows = (statement.all(parameters) as unknown[][]).map((values) => {
      const row = { ...blank };
      for (let place = 0; place < names.length; place++) row[names[place] as string] = values[place];
      return row;
    });
    return { rows };
  }
}
