// What a DBA wants to know about a `_send` before the service takes it over. Reads no outbox_* table.
import { sql } from 'kysely';
import { asText } from './send-rows.js';
import type { Session } from './store.js';

export function countByAch({
  db,
  syntax,
}: Session): Promise<{ ACH: string | null; total: number; oldest: string | null }[]> {
  const groups = db
    .selectFrom('_send')
    .select(({ fn }) => ['ACH', fn.countAll<number>().as('total'), fn.min('KIEDY').as('earliest')])
    .groupBy('ACH');
  return db
    .selectFrom(groups.as('g'))
    .select(['g.ACH', 'g.total', syntax.timeText('g.earliest').as('oldest')])
    .orderBy('g.ACH')
    .execute();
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
