import type { RawBuilder } from 'kysely';
import { reasonOf, StoreUnavailable } from '../../errors.js';
import { troubledInView } from '../../store/run-log-view.js';
import * as troubled from '../../store/troubled-runs.js';
import { sha256 } from '../../text.js';
import { fromDatabaseTime, HOUR, iso, isoOrNull, MINUTE, toDatabaseTime } from '../../time.js';
import type { Needs } from '../core.js';
import { type Findings, type Hit, MAX_HITS } from './hits.js';
import type { Rule } from './rules.js';

async function findInLog<Time>(
  { store }: Needs<'store'>,
  runs: RawBuilder<troubled.TroubledRun<number | string, Time>>,
  toUtc: (time: Time) => number | null,
): Promise<Findings> {
  const groups = await troubled.countTroubled(store.internal, runs);
  const shown = (time: Time | null): string | null => isoOrNull(time === null ? null : toUtc(time));
  return {
    counts: Object.fromEntries(groups.map(({ trouble, total }) => [trouble, total])),
    hits: async () =>
      (await troubled.readNewestTroubled(store.internal, runs, MAX_HITS)).map(({ id, trouble, ...run }) => ({
        ...run,
        id: /^\d{1,15}$/.test(String(id)) ? Number(id) : id,
        condition: trouble,
        startedAt: shown(run.startedAt),
        endedAt: shown(run.endedAt),
      })),
    fingerprint: async () => sha256((await troubled.readTroubledKeys(store.internal, runs)).join()),
  };
}

/** A view that cannot be read is a hit itself. As an error it would silence the rule, for the service's own runs too. */
async function findInView(
  core: Needs<'config' | 'store'>,
  view: string,
  limits: troubled.Limits<number>,
  now: number,
): Promise<Findings> {
  const zone = await core.store.zone(core.config.timezone);
  const runs = troubledInView(core.store, view, {
    failedSince: toDatabaseTime(limits.failedSince, zone),
    hungBefore: toDatabaseTime(limits.hungBefore, zone),
  });
  try {
    return await findInLog(core, runs, (time) => fromDatabaseTime(time, zone));
  } catch (error) {
    if (error instanceof StoreUnavailable) throw error;
    const run = { source: 'outbox', method: 'runLogView', param1: view, startedAt: iso(now), endedAt: iso(now) };
    const hit: Hit = { id: 'runLogView', condition: 'failed', ...run, status: 'NG', error: reasonOf(error) };
    return {
      counts: { failed: 1 },
      error: reasonOf(error),
      hits: async () => [hit],
      fingerprint: async () => 'unreadable',
    };
  }
}

export async function findInRuns(
  core: Needs<'config' | 'store'>,
  { thresholds }: Rule,
  now: number,
): Promise<Findings> {
  const { runLogView } = core.config;
  const limits = {
    failedSince: Math.round(now - (thresholds.lookbackHours ?? 0) * HOUR),
    hungBefore: Math.round(now - (thresholds.hungMinutes ?? 0) * MINUTE),
  };
  const logs = [await findInLog(core, troubled.troubledInLog(limits), (time) => time)];
  if (runLogView) logs.push(await findInView(core, runLogView, limits, now));
  const count = (condition: string): number => logs.reduce((sum, { counts }) => sum + (counts[condition] ?? 0), 0);
  return {
    counts: { failed: count('failed'), hung: count('hung') },
    error: logs.at(-1)?.error,
    async hits() {
      const hits = (await Promise.all(logs.map((log) => log.hits()))).flat();
      return hits.sort((a, b) => (b.startedAt ?? '').localeCompare(a.startedAt ?? '')).slice(0, MAX_HITS);
    },
    fingerprint: async () => sha256((await Promise.all(logs.map((log) => log.fingerprint()))).join()),
  };
}
