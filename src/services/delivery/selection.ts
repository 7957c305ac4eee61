// Which of the due messages go next.
import type { AccountState } from '../../domain/account-state.js';
import type { Source } from '../../domain/fallback.js';
import { type MessageRecord, PRIORITIES } from '../../domain/message.js';
import { type Preference, preferencesAtFullSpeed, preferencesForOneTry } from '../../domain/pace.js';
import type { RetryPolicy } from '../../domain/retry.js';
import type { StoredAccount } from '../../store/accounts.js';
import { type Line, readDue } from '../../store/queue.js';
import type { Session } from '../../store/store.js';

/** A source's untried mail or its retries, of which some are known to be due. */
export type DueLine = Omit<Line, 'limit'>;

export function dueLines(sources: Source[], accounts: Map<string, StoredAccount>, now: number): DueLine[] {
  return sources.flatMap((source) =>
    (source.onlyFailedOn ? (['F'] as const) : (['N', 'F'] as const)).flatMap((state) =>
      (accounts.get(source.account)?.firstDueAt[state] ?? Infinity) <= now ? [{ ...source, state, now }] : [],
    ),
  );
}

const byDueTime = (a: MessageRecord, b: MessageRecord): number =>
  a.priority - b.priority || a.dueAt - b.dueAt || a.id - b.id;
const byAge = (a: MessageRecord, b: MessageRecord): number => b.dueAt - a.dueAt || b.id - a.id;

const ORDERS: Record<Preference['order'], typeof byAge> = {
  due: byDueTime,
  newest: (a, b) => a.priority - b.priority || byAge(a, b),
  'newest of any priority': byAge,
  'least tried': (a, b) => a.attempts - b.attempts || byDueTime(a, b),
};

async function readPreferred(
  session: Session,
  lines: DueLine[],
  { tried, order, exceptDomains, like }: Preference,
  limit: number,
): Promise<MessageRecord[]> {
  const found: MessageRecord[] = [];
  for (const line of lines.filter(({ state }) => state === (tried ? 'F' : 'N'))) {
    const some = { ...line, limit, exceptDomains, onlyDomain: like?.domain, leastTriedFirst: order === 'least tried' };
    // The index gives the newest within a priority only.
    const priorities = like ? [like.priority] : order.startsWith('newest') ? PRIORITIES.keys() : [undefined];
    for (const newestOfPriority of priorities) found.push(...(await readDue(session, { ...some, newestOfPriority })));
  }
  return found.sort(ORDERS[order]).slice(0, limit);
}

async function firstThatFinds(
  session: Session,
  lines: DueLine[],
  preferences: Preference[],
  limit: number,
): Promise<MessageRecord[]> {
  for (const preference of preferences) {
    const found = await readPreferred(session, lines, preference, limit);
    if (found.length) return found;
  }
  return [];
}

/** The one message that a slowed or paused account tries. */
export const selectOne = (session: Session, lines: DueLine[], state: AccountState): Promise<MessageRecord[]> =>
  firstThatFinds(session, lines, preferencesForOneTry(state), 1);

/** At full speed, mail goes by priority and then by due time. */
export async function selectMany(
  session: Session,
  lines: DueLine[],
  state: AccountState,
  limit: number,
  retry: RetryPolicy,
  now: number,
): Promise<MessageRecord[]> {
  const preferred = await firstThatFinds(session, lines, preferencesAtFullSpeed(state, retry, now), limit);
  if (preferred.length) return preferred;
  const untried = await readPreferred(session, lines, { tried: false, order: 'due' }, limit);
  const tried = await readPreferred(session, lines, { tried: true, order: 'due' }, limit);
  // A retry may hang each time, so many of them must not keep all connections from untried mail.
  const first = state.retriedLast ? untried.splice(0, 1) : [];
  return [...first, ...[...untried, ...tried].sort(byDueTime)].slice(0, limit);
}
