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
import { type Execute, kyselyOver } from '../kysely.js';
import type { Db, Session, Syntax } from '../store.js';
import { lastSetsOf, Parameters, type Run } from './request.js';

/** READPAST alone is refused when read-committed snapshot is on, and passes over row locks but not page locks. */
export const SKIP_LOCKED = 'with (readpast, readcommittedlock, rowlock)';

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

async function readTogether(run: Run, queries: CompiledQuery[]): Promise<QueryResult<unknown>[]> {
  const parameters = new Parameters();
  const text = queries.map((query) => parameters.embed(query)).join(';\n');
  return lastSetsOf(await run(text, parameters.bind), queries.length).map((rows) => ({ rows }));
}

const oneByOne =
  (run: Run): Execute =>
  async (query) =>
    (await readTogether(run, [query]))[0] ?? { rows: [] };

function gathered(run: Run, wait: number): Execute {
  let waiting: { query: CompiledQuery; resolve(result: Promise<QueryResult<unknown>>): void }[] = [];
  function send(): void {
    // In a fixed order, so that the same reads make the same text.
    const group = waiting.sort((a, b) => (a.query.sql < b.query.sql ? -1 : 1));
    waiting = [];
    const together = readTogether(
      run,
      group.map(({ query }) => query),
    );
    for (const [index, { query, resolve }] of group.entries()) {
      // One read that fails, as on a locked `_send`, must not fail the others.
      const alone = (error: unknown) => (group.length > 1 ? oneByOne(run)(query) : Promise.reject(error));
      resolve(together.then((results) => results[index] ?? { rows: [] }, alone));
    }
  }
  return (query) =>
    new Promise((resolve) => {
      if (waiting.push({ query, resolve }) > 1) return;
      if (wait) setTimeout(send, wait);
      else setImmediate(send);
    });
}

/** A time that `datetime` cannot hold would be an error; as a bound, the nearest that it can hold means the same. */
function withinDatetime(iso: string): string {
  if (/^\d{5}|^9999-12-31T23:59:59/.test(iso)) return '9999-12-31T23:59:59.997';
  return iso < '1753' ? '1753-01-01T00:00:00.000' : iso;
}

const syntax: Syntax = {
  timeText: (column) => sql`convert(varchar(23), ${sql.ref(column)}, 121)`,
  timeValue: (iso) => sql`cast(${withinDatetime(iso)} as datetime)`,
  text: (column) => column,
  integer: (column) => column,
  bytes: (column) => column,
  byteLength: (column) => `cast(datalength(${column}) as bigint)`,
  contains: (column, text) => sql`charindex(lower(${text}), lower(${sql.ref(column)})) > 0`,
  ownCollation: 'collate database_default',
  skipLocked: SKIP_LOCKED,
  lockedRows: 'dbo._send as s with (updlock, rowlock)',
  planAnew: 'option (recompile)',
};

/** With `gatherFor`, a read waits that many milliseconds for others to share its request. */
export function sessionOver(run: Run, { gatherFor }: { gatherFor?: number } = {}): Session {
  const execute = gatherFor === undefined ? oneByOne(run) : gathered(run, gatherFor);
  const withHint = (hint: string): Db =>
    kyselyOver(
      {
        createAdapter: () => new MssqlAdapter(),
        createQueryCompiler: () => new Compiler(hint),
        createIntrospector: (kysely) => new MssqlIntrospector(kysely),
      },
      execute,
    ).withSchema('dbo');
  return { db: withHint(''), skipLocked: withHint(SKIP_LOCKED), uncommitted: withHint('with (nolock)'), syntax };
}
