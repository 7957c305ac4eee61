// An ERP's own run log, seen through the view that `runLogView` names. Its times are the database's local ones.
import { type RawBuilder, sql } from 'kysely';
import type { Store } from './store.js';
import { type Limits, type TroubledRun, troubledIn } from './troubled-runs.js';

/** A job that hangs inside its transaction keeps its row of the log locked, and must be seen all the same. */
const viewAsV = ({ engine }: Store, view: string): RawBuilder<unknown> =>
  sql.raw(`${view} as v${engine === 'mssql' ? ' with (nolock)' : ''}`);

export function troubledInView(
  store: Store,
  view: string,
  { failedSince, hungBefore }: Limits<string>,
): RawBuilder<TroubledRun<string, string>> {
  const { timeText, timeValue } = store.internal.syntax;
  const texts = ['id', 'method', 'param1', 'status', 'error'].map(
    (name) => `cast(v.${name} as nvarchar(1000)) as ${name}`,
  );
  const columns = sql`${sql.raw(texts.join(', '))}, coalesce(cast(v.source as nvarchar(1000)), ${view}) as source,
    ${timeText('v.startedAt')} as ${sql.ref('startedAt')}, ${timeText('v.endedAt')} as ${sql.ref('endedAt')}`;
  return troubledIn(viewAsV(store, view), columns, {
    failedSince: timeValue(failedSince),
    hungBefore: timeValue(hungBefore),
  });
}

export async function readLastViewStart(store: Store, view: string, method: string): Promise<string | null> {
  const { db, syntax } = store.internal;
  const { rows } = await sql<{ startedAt: string | null }>`
    select ${syntax.timeText('latest.startedAt')} as startedAt
    from (select max(v.startedAt) as startedAt from ${viewAsV(store, view)} where v.method = ${method}) as latest`.execute(
    db,
  );
  return rows[0]?.startedAt ?? null;
}
