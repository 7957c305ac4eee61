import { type RawBuilder, sql } from 'kysely';
import type { Flag, MessageRecord, State } from '../domain/message.js';
import { conditions, type Filter, joined, type Source, stateInSql, WAS_RESENT } from './search.js';
import { asText } from './send-rows.js';
import type { Session, Syntax } from './store.js';

/** Messages that are alike in everything that a status depends on. */
export interface Group {
  /** Only where the filter has `refnos`. */
  refno?: string;
  state: State;
  account: string | null;
  partial: Flag | null;
  bounced: Flag | null;
  acknowledged: Flag | null;
  diverted: MessageRecord['diverted'];
  scheduled: Flag;
  /** They failed, and other mail has taken their place: a resend, or a later message that was sent. */
  replaced: 'resent' | 'followed' | null;
  total: number;
  lastSentAt: number | null;
}

const ALIKE = ['state', 'account', 'partial', 'bounced', 'acknowledged', 'diverted', 'scheduled', 'replaced'] as const;

const followedIn = (source: Source, collation: string): string => `exists (
  select 1 from ${source} as later left join outbox_message as r on r.id = later.ID_SEND
  where later.REFNO = s.REFNO and later.ID_SEND + 0 > s.ID_SEND
    and coalesce(later.PRX, '') = coalesce(s.PRX, '') ${collation} and coalesce(later.FIRMA, '') = coalesce(s.FIRMA, '') ${collation}
    and (upper(later.ACH) = '1' or (r.state = 'Y' and r.owed = 1)) and r.refusedAt is null)`;

/** A resend acknowledges its original, and a bounce that comes later takes that back. */
const replaced = ({ ownCollation }: Syntax): RawBuilder<Group['replaced']> =>
  sql.raw(`case
    when coalesce(m.acknowledged, 0) = 0 or (m.state not in ('D', 'H') and m.refusedAt is null) then null
    when ${WAS_RESENT} then 'resent'
    when s.REFNO = 0 then null
    when ${followedIn('_send', ownCollation)} or ${followedIn('outbox_archive', ownCollation)} then 'followed'
  end`);

/** One statement over both tables, so that a row being archived is counted once. */
export function countMessages(session: Session, filter: Filter, now: number): Promise<Group[]> {
  const alike = filter.refnos ? (['refno', ...ALIKE] as const) : ALIKE;
  const from = (source: Source) =>
    joined(session, source)
      .select([
        stateInSql(session).as('state'),
        'm.account',
        'm.partial',
        'm.bounced',
        'm.acknowledged',
        'm.diverted',
        'm.sentAt',
      ])
      .select(sql<Flag>`case when m.state = 'N' and m.dueAt > ${now} then 1 else 0 end`.as('scheduled'))
      .select(replaced(session.syntax).as('replaced'))
      .$if(Boolean(filter.refnos), (query) => query.select(asText('s.REFNO').as('refno')))
      .where(conditions(session, filter));
  return session.db
    .selectFrom(from('_send').unionAll(from('outbox_archive')).as('found'))
    .select(alike)
    .select(({ fn }) => [fn.countAll<number>().as('total'), fn.max<number | null>('sentAt').as('lastSentAt')])
    .groupBy(alike)
    .execute();
}
