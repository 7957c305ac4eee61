// Failed and hung runs, of the run log or of `runLogView`. A job that fails every second must not slow health down.
import { type RawBuilder, sql } from 'kysely';
import type { Session } from './store.js';

export interface TroubledRun<Id, Time> {
  id: Id;
  source: string;
  method: string | null;
  param1: string | null;
  startedAt: Time | null;
  endedAt: Time | null;
  status: string | null;
  error: string | null;
  trouble: 'failed' | 'hung';
}

export interface Limits<Time> {
  failedSince: Time;
  hungBefore: Time;
}

/** A query of the troubled runs of one log. `from` calls the log `v`. */
export function troubledIn<Id, Time>(
  from: RawBuilder<unknown>,
  columns: RawBuilder<unknown>,
  { failedSince, hungBefore }: Limits<unknown>,
): RawBuilder<TroubledRun<Id, Time>> {
  const failed = sql`v.status = 'NG' and (v.endedAt >= ${failedSince} or (v.endedAt is null and v.startedAt >= ${failedSince}))`;
  return sql`(select ${columns}, case when ${failed} then 'failed' else 'hung' end as trouble from ${from}
    where (${failed}) or (v.endedAt is null and v.startedAt < ${hungBefore}))`;
}

const COLUMNS = ['id', 'source', 'method', 'param1', 'startedAt', 'endedAt', 'status', 'error'];

export const troubledInLog = (limits: Limits<number>): RawBuilder<TroubledRun<number, number>> =>
  troubledIn(
    sql`${sql.table('outbox_run')} as v`,
    sql.join(COLUMNS.map((name) => sql`${sql.ref(`v.${name}`)} as ${sql.ref(name)}`)),
    limits,
  );

type AnyRun = TroubledRun<unknown, unknown>;
const from = ({ db }: Session, troubled: RawBuilder<AnyRun>) => db.selectFrom(troubled.as('t'));

export function countTroubled(
  session: Session,
  troubled: RawBuilder<AnyRun>,
): Promise<{ trouble: AnyRun['trouble']; total: number }[]> {
  return from(session, troubled)
    .select(({ fn }) => ['trouble', fn.countAll<number>().as('total')])
    .groupBy('trouble')
    .execute();
}

export function readNewestTroubled<Run extends AnyRun>(
  session: Session,
  troubled: RawBuilder<Run>,
  limit: number,
): Promise<Run[]> {
  const newest = from(session, troubled).selectAll().orderBy('startedAt', 'desc').orderBy('id', 'desc').limit(limit);
  return newest.execute() as Promise<Run[]>;
}

export async function readTroubledKeys(session: Session, troubled: RawBuilder<AnyRun>): Promise<string[]> {
  const runs = await from(session, troubled).select(['source', 'id']).execute();
  return runs.map(({ source, id }) => JSON.stringify([source, id])).sort();
}
