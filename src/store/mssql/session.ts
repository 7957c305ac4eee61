import {
  AliasNode,
  type CompiledQuery,
  type LimitNode,
  MssqlAdapter,
  MssqlIntrospector,
  MssqlQueryCompiler,
  type QueryResult,
  sql,
  TableNode,
} from 'kysely';
import mssql, { type IRecordSet, type IResult, type Request } from 'mssql';
import { isAscii } from '../../text.js';
import { kyselyOver } from '../kysely.js';
import type { Db, Session, Syntax } from '../store.js';

/** Runs T-SQL with the given parameters bound, on a pool or in a transaction. */
export type Run = (text: string, bind?: (request: Request) => void) => Promise<IResult<Record<string, unknown>>>;

/** READPAST alone is refused when read-committed snapshot is on. */
export const SKIP_LOCKED = 'with (readpast, readcommittedlock)';

class Compiler extends MssqlQueryCompiler {
  constructor(private readonly hint: string) {
    super();
  }

  protected override visitLimit(node: LimitNode): void {
    this.append('offset 0 rows fetch next ');
    this.visitNode(node.limit);
    this.append(' rows only');
  }

  protected override visitAlias(node: AliasNode): void {
    super.visitAlias(node);
    if (this.hint && AliasNode.is(node) && TableNode.is(node.node)) this.append(` ${this.hint}`);
  }

  protected override getLeftIdentifierWrapper(): string {
    return '[';
  }

  protected override getRightIdentifierWrapper(): string {
    return ']';
  }
}

/** Lengths are declared so that plans are reused. ASCII goes as varchar, which lets a varchar index be sought. */
export function bindValue(request: Request, name: string, value: unknown): void {
  if (typeof value === 'bigint' || Number.isInteger(value)) request.input(name, mssql.BigInt, String(value));
  else if (typeof value === 'number') request.input(name, mssql.Float, value);
  else if (typeof value === 'boolean') request.input(name, mssql.Bit, value);
  else if (Buffer.isBuffer(value)) request.input(name, mssql.VarBinary(mssql.MAX), value);
  else if (typeof value !== 'string') request.input(name, mssql.VarChar(4000), null);
  else if (value.length > 4000) request.input(name, mssql.NVarChar(mssql.MAX), value);
  else request.input(name, isAscii(value) ? mssql.VarChar(4000) : mssql.NVarChar(4000), value);
}

/** The last result set, since a trigger may put its own before it. References are selected as text, so any bigint is a time or a count. */
export function rowsOf<Row>(result: IResult<unknown>): Row[] {
  const rows = (result.recordsets as IRecordSet<Record<string, unknown>>[]).at(-1);
  if (!rows) return [];
  const wide = Object.values(rows.columns).filter((column) => column.type === mssql.BigInt);
  for (const row of rows) for (const { name } of wide) if (row[name] !== null) row[name] = Number(row[name]);
  return rows as Row[];
}

// A trigger spoils the driver's own count.
const COUNT = '; select @@rowcount as affected, scope_identity() as id';

async function execute(run: Run, { sql: text, parameters, query }: CompiledQuery): Promise<QueryResult<unknown>> {
  const writes = ['InsertQueryNode', 'UpdateQueryNode', 'DeleteQueryNode'].includes(query.kind);
  const result = await run(writes ? text + COUNT : text, (request) => {
    for (const [index, value] of parameters.entries()) bindValue(request, String(index + 1), value);
  });
  if (!writes) return { rows: rowsOf(result) };
  const [count] = rowsOf<{ affected: number; id: number | null }>(result);
  return { rows: [], numAffectedRows: BigInt(count?.affected ?? 0), insertId: BigInt(count?.id ?? 0) };
}

/** A time that `datetime` cannot hold would be an error; as a bound, the nearest that it can hold means the same. */
function withinDatetime(iso: string): string {
  if (/^\d{5}|^9999-12-31T23:59:59/.test(iso)) return '9999-12-31T23:59:59.997';
  return iso < '1753' ? '1753-01-01T00:00:00.000' : iso;
}

const syntax: Syntax = {
  timeText: (column) => sql`convert(varchar(23), ${sql.ref(column)}, 121)`,
  timeValue: (iso) => sql`cast(${withinDatetime(iso)} as datetime)`,
};

export function sessionOver(run: Run): Session {
  const withHint = (hint: string): Db =>
    kyselyOver(
      {
        createAdapter: () => new MssqlAdapter(),
        createQueryCompiler: () => new Compiler(hint),
        createIntrospector: (kysely) => new MssqlIntrospector(kysely),
      },
      (query) => execute(run, query),
    ).withSchema('dbo');
  return { db: withHint(''), unlocked: withHint(SKIP_LOCKED), uncommitted: withHint('with (nolock)'), syntax };
}
