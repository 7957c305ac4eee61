import { sql } from 'kysely';
import type { Source } from '../domain/fallback.js';
import type { MessageRecord } from '../domain/message.js';
import { padded } from './lists.js';
import { selectRecord } from './records.js';
import type { Session } from './store.js';

/** Naming every priority lets the queue's index be sought by due time, however much is scheduled for later. */
export const ANY_PRIORITY = sql<boolean>`m.priority in (0, 1, 2)`;

/** Some of the mail that is due. */
export interface Line extends Source {
  state: 'N' | 'F';
  now: number;
  limit: number;
  exceptDomains?: string[];
  onlyDomain?: string;
  /** By priority and then due time, unless one of these is given. */
  newestOfPriority?: number;
  leastTriedFirst?: boolean;
}

export function readDue({ skipLocked }: Session, line: Line): Promise<MessageRecord[]> {
  const { account, state, now, limit, onlyFailedOn, exceptFailedOn, exceptDomains, newestOfPriority } = line;
  let due = selectRecord(skipLocked.selectFrom('outbox_message as m'))
    .where('m.state', '=', state)
    .where('m.account', '=', account)
    .where('m.dueAt', '<=', now)
    .limit(limit);
  if (onlyFailedOn) due = due.where('m.failedOn', '=', onlyFailedOn);
  if (exceptFailedOn && state === 'F') due = due.where(sql`coalesce(m.failedOn, '')`, '<>', exceptFailedOn);
  if (line.onlyDomain !== undefined) due = due.where('m.domain', '=', line.onlyDomain);
  if (exceptDomains?.length) due = due.where('m.domain', 'not in', padded(exceptDomains));
  if (newestOfPriority !== undefined)
    return due.where('m.priority', '=', newestOfPriority).orderBy('m.dueAt', 'desc').orderBy('m.id', 'desc').execute();
  if (line.leastTriedFirst) due = due.orderBy('m.attempts');
  return due.where(ANY_PRIORITY).orderBy('m.priority').orderBy('m.dueAt').orderBy('m.id').execute();
}

/** Messages whose last failure on an account awaits evidence, up to a failure's number. */
export function readUndecided({ db }: Session, account: string, upTo: number, limit: number): Promise<MessageRecord[]> {
  return selectRecord(db.selectFrom('outbox_message as m'))
    .where(sql<boolean>`m.failureNumber is not null`)
    .where('m.failedOn', '=', account)
    .where('m.failureNumber', '<=', upTo)
    .orderBy('m.failureNumber')
    .limit(limit)
    .execute();
}

/** Messages on the wire whose lease was not taken within these times. */
export function readLeasesOutside({ skipLocked }: Session, from: number, until: number): Promise<MessageRecord[]> {
  return selectRecord(skipLocked.selectFrom('outbox_message as m'))
    .where(sql<boolean>`m.state = 'R' and (m.leasedAt < ${from} or m.leasedAt > ${until})`)
    .execute();
}

export function readLeased({ db }: Session, leases: string[]): Promise<MessageRecord[]> {
  return selectRecord(db.selectFrom('outbox_message as m'))
    .where('m.state', '=', 'R')
    .where('m.lease', 'in', padded(leases))
    .execute();
}
