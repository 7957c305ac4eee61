// An ERP's own run log, seen through the view that `runLogView` names. Its times are the database's local ones.
import { sql } from 'kysely';
import type { Session } from './store.js';

export interface ViewRun {
  id: string;
  source: string | null;
  method: string | null;
  param1: string | null;
  startedAt: string | null;
  endedAt: string | null;
  status: string | null;
  error: string | null;
}

export async function readTroubledViewRuns(
  { db, syntax }: Session,
  view: string,
  failedSince: string,
  hungBefore: string,
): Promise<ViewRun[]> {
  const texts = ['id', 'source', 'method', 'param1', 'status', 'error'].map(
    (name) => `cast(v.${name} as nvarchar(1000)) as ${name}`,
  );
  const since = syntax.timeValue(failedSince);
  const { rows } = await sql<ViewRun>`
    select ${sql.raw(texts.join(', '))}, ${syntax.timeText('v.startedAt')} as startedAt, ${syntax.timeText('v.endedAt')} as endedAt
    from ${sql.raw(view)} as v
    where (v.status = 'NG' and v.endedAt >= ${since})
      or (v.endedAt is null and (v.startedAt < ${syntax.timeValue(hungBefore)} or (v.status = 'NG' and v.startedAt >= ${since})))`.execute(
    db,
  );
  return rows;
}

export async function readLastViewStart({ db, syntax }: Session, view: string, method: string): Promise<string | null> {
  const { rows } = await sql<{ startedAt: string | null }>`
    select ${syntax.timeText('latest.startedAt')} as startedAt
    from (select max(v.startedAt) as startedAt from ${sql.raw(view)} as v where v.method = ${method}) as latest`.execute(
    db,
  );
  return rows[0]?.startedAt ?? null;
}
