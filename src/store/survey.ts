// What a DBA wants to know about a `_send` before the service takes it over. Reads no outbox_* table.
import { sql } from 'kysely';
import { asText } from './send-rows.js';
import type { Session } from './store.js';

/** Reads the index on ACH alone, not years of bodies. */
export function countByAch({ db }: Session): Promise<{ ACH: string | null; total: number }[]> {
  return db
    .selectFrom('_send')
    .select(({ fn }) => ['ACH', fn.countAll<number>().as('total')])
    .groupBy('ACH')
    .orderBy('ACH')
    .execute();
}

/** The KIEDY of the oldest waiting row. */
export async function oldestWaiting({ db, syntax }: Session): Promise<string | undefined> {
  const waiting = db
    .selectFrom('_send')
    // Over an expression, the planner cannot walk the index on KIEDY from the oldest row, with a lookup for each.
    .select(sql<string | null>`min(${syntax.timeText('KIEDY')})`.as('oldest'))
    .where(sql<boolean>`ACH = '0'`);
  return (await waiting.executeTakeFirst())?.oldest ?? undefined;
}

export interface RecentUse {
  account: string | null;
  template: string | null;
  login: string | null;
}

/** The accounts that the newest rows name, and the templates and logins that they would need. */
export function recentUses({ db }: Session, rows: number): Promise<RecentUse[]> {
  const recent = db
    .selectFrom('_send')
    .select([
      'KONTO_MAIL as account',
      sql<
        string | null
      >`case when REFNO_TEMPLATE <> 0 and coalesce(substring(MAIL_CONTENT, 1, 20), '') = '' then ${asText('REFNO_TEMPLATE')} end`.as(
        'template',
      ),
      sql<string | null>`case when SEND_AS_USER = 1 then [LOGIN] end`.as('login'),
    ])
    .orderBy('ID_SEND', 'desc')
    .limit(rows);
  return db.selectFrom(recent.as('recent')).select(['account', 'template', 'login']).distinct().execute();
}
