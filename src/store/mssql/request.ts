// The text and parameters of one request, which may hold several statements.
import type { CompiledQuery } from 'kysely';
import mssql, { type IRecordSet, type IResult, type ISqlType, type Request } from 'mssql';
import { isAscii } from '../../text.js';
import type { ColumnType } from '../columns.js';

/** Runs T-SQL with the given parameters bound, on a pool or in a transaction. */
export type Run = (text: string, bind?: (request: Request) => void) => Promise<IResult<Record<string, unknown>>>;

/** SQL Server takes 2,098. */
export const PARAMETERS_A_REQUEST = 2090;

type SqlType = ISqlType | (() => ISqlType);

const TYPES: Record<ColumnType, SqlType> = {
  int: mssql.Int,
  bigint: mssql.BigInt,
  ascii: mssql.VarChar(4000),
  text: mssql.NVarChar(4000),
  long: mssql.NVarChar(mssql.MAX),
  bytes: mssql.VarBinary(mssql.MAX),
};

/** Lengths are declared so that plans are reused. ASCII goes as varchar, which lets a varchar index be sought. */
function typeOf(value: unknown): SqlType {
  if (typeof value === 'bigint' || Number.isInteger(value)) return TYPES.bigint;
  if (typeof value === 'number') return mssql.Float;
  if (typeof value === 'boolean') return mssql.Bit;
  if (Buffer.isBuffer(value)) return TYPES.bytes;
  if (typeof value !== 'string') return TYPES.ascii;
  return value.length > 4000 ? TYPES.long : isAscii(value) ? TYPES.ascii : TYPES.text;
}

export function bindValue(request: Request, name: string, value: unknown, type = typeOf(value)): void {
  request.input(name, type, type === TYPES.bigint && value != null ? String(value) : (value ?? null));
}

export class Parameters {
  private readonly bound: [value: unknown, type?: SqlType][] = [];

  get count(): number {
    return this.bound.length;
  }

  /** Returns the name to use in the text. */
  add(value: unknown, type?: ColumnType): string {
    return `@p${this.bound.push([value, type && TYPES[type]])}`;
  }

  /** A query's text, with its parameters numbered on from those before it. Quoted text is left as it is. */
  embed({ sql, parameters }: CompiledQuery, nameOf = (value: unknown): string => this.add(value)): string {
    return sql.replace(/'[^']*'|\[[^\]]*\]|@(\d+)/g, (quoted, number) =>
      number ? nameOf(parameters[number - 1]) : quoted,
    );
  }

  readonly bind = (request: Request): void => {
    for (const [index, [value, type]] of this.bound.entries()) bindValue(request, `p${index + 1}`, value, type);
  };
}

/** The last result sets, since a trigger may put its own before them. References are selected as text, so any bigint is a time or a count. */
export function lastSetsOf<Row>(result: IResult<unknown>, count: number): Row[][] {
  return (result.recordsets as IRecordSet<Record<string, unknown>>[]).slice(-count).map((rows) => {
    const wide = Object.values(rows.columns).filter((column) => column.type === mssql.BigInt);
    for (const row of rows) for (const { name } of wide) if (row[name] !== null) row[name] = Number(row[name]);
    return rows as Row[];
  });
}

export const rowsOf = <Row>(result: IResult<unknown>): Row[] => lastSetsOf<Row>(result, 1)[0] ?? [];
