import { setTimeout as sleep } from 'node:timers/promises';
import { STATES, type State } from '../../domain/message.js';
import { readInLists } from '../../store/lists.js';
import type { Filter } from '../../store/search.js';
import { countMessages, type Group } from '../../store/status-counts.js';
import { isoOrNull, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { etagOf } from '../preconditions.js';
import { type Diagnosis, diagnose, type SituationFor, situationReader } from './diagnosis.js';

export interface Status {
  total: number;
  counts: Record<State, number>;
  done: boolean;
  allSent: boolean;
  lastSentAt: string | null;
  diagnosis: Diagnosis;
}

export interface Tagged {
  status: Status;
  etag: string;
}

function summarise(groups: Group[], diagnosis: Diagnosis): Status {
  const counts = Object.fromEntries(STATES.map((state) => [state, 0])) as Status['counts'];
  for (const { state, total } of groups) counts[state] += total;
  const total = groups.reduce((sum, group) => sum + group.total, 0);
  const times = groups.flatMap(({ state, lastSentAt }) => (state === 'Y' ? (lastSentAt ?? []) : []));
  const counting = groups.filter(({ state, replaced }) => state !== 'X' && !replaced);
  const isAnySent = counting.length > 0 || groups.some(({ replaced }) => replaced === 'followed');
  return {
    total,
    counts,
    done: total > 0 && counting.every(({ state }) => state === 'Y' || state === 'D'),
    allSent: isAnySent && counting.every(({ state, partial, bounced }) => state === 'Y' && !partial && !bounced),
    lastSentAt: isoOrNull(times.length ? Math.max(...times) : null),
    diagnosis,
  };
}

async function readStatus(
  { store }: Needs<'store'>,
  filter: Filter,
  situationFor: SituationFor,
  now: number,
): Promise<Tagged> {
  const groups = await countMessages(store.reader, filter, now);
  const status = summarise(groups, diagnose(groups, await situationFor(groups)));
  return { status, etag: etagOf(status) };
}

/** The status of each of many references, in their order. */
export async function readStatuses(
  core: Needs<'config' | 'store'>,
  refnos: bigint[],
  filter: Filter,
  now: number,
): Promise<(Status & { refno: string })[]> {
  const groups = await readInLists([...new Set(refnos)], (list) =>
    countMessages(core.store.reader, { ...filter, refnos: list }, now),
  );
  const situation = await situationReader(core, now)(groups);
  const byRefno = Map.groupBy(groups, ({ refno }) => refno);
  return refnos.map(String).map((refno) => {
    const own = byRefno.get(refno) ?? [];
    return { refno, ...summarise(own, diagnose(own, situation)) };
  });
}

const LOOK_EVERY = { atMost: 100, atLeast: 2 * SECOND };
/** Looking on behalf of waiting callers takes about this share of the time, however many they are. */
const SHARE_OF_TIME = 0.04;

interface Watch {
  filter: Filter;
  waiters: Set<(latest: Tagged) => void>;
  isReading: boolean;
}

/** Answers status calls. Callers who wait on the same question share one query. */
export class StatusBoard {
  private readonly watches = new Map<string, Watch>();
  private readonly endings = new Set<() => void>();
  private isLooking = false;
  private isClosed = false;

  constructor(private readonly core: Needs<'config' | 'store'>) {}

  read(filter: Filter, now: number): Promise<Tagged> {
    return readStatus(this.core, filter, situationReader(this.core, now), now);
  }

  /** Resolves as soon as the answer differs from `known`, or with `known` once the time is up or the caller has gone. */
  waitForChange(filter: Filter, known: Tagged, patience: number, onGone: (end: () => void) => void): Promise<Tagged> {
    if (this.isClosed) return Promise.resolve(known);
    const key = JSON.stringify(filter, (_, value) => (typeof value === 'bigint' ? String(value) : value));
    const watch = this.watches.get(key) ?? { filter, waiters: new Set(), isReading: false };
    this.watches.set(key, watch);
    return new Promise((resolve) => {
      const finish = (answer: Tagged): void => {
        clearTimeout(timer);
        this.endings.delete(end);
        if (watch.waiters.delete(waiter) && !watch.waiters.size) this.watches.delete(key);
        resolve(answer);
      };
      const end = (): void => finish(known);
      const waiter = (latest: Tagged): void => {
        if (latest.etag !== known.etag) finish(latest);
      };
      const timer = setTimeout(end, patience);
      watch.waiters.add(waiter);
      this.endings.add(end);
      onGone(end);
      if (!this.isLooking) void this.keepLooking();
    });
  }

  private async keepLooking(): Promise<void> {
    this.isLooking = true;
    let spent = 0;
    while (this.watches.size) {
      await sleep(Math.min(Math.max(spent / SHARE_OF_TIME, LOOK_EVERY.atMost), LOOK_EVERY.atLeast));
      spent = 0;
      const now = Date.now();
      const situationFor = situationReader(this.core, now);
      for (const watch of [...this.watches.values()]) {
        if (watch.isReading) continue;
        const startedAt = performance.now();
        // A query that waits on an ERP's transaction is left to finish alone.
        await this.lookOrMoveOn(watch, situationFor, now);
        spent += performance.now() - startedAt;
      }
    }
    this.isLooking = false;
  }

  private lookOrMoveOn(watch: Watch, situationFor: SituationFor, now: number): Promise<void> {
    watch.isReading = true;
    // Only those who were waiting before the query began: a later caller may know a newer answer than it gives.
    const waiters = [...watch.waiters];
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, LOOK_EVERY.atMost);
      readStatus(this.core, watch.filter, situationFor, now)
        .then((latest) => {
          for (const waiter of waiters) waiter(latest);
        })
        // While the database is unavailable, the answer has not changed.
        .catch(() => {})
        .finally(() => {
          watch.isReading = false;
          clearTimeout(timer);
          resolve();
        });
    });
  }

  /** Answers everyone who is waiting, so that the server can close. */
  close(): void {
    this.isClosed = true;
    for (const end of this.endings) end();
  }
}
