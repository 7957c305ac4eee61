import { readLastViewStart, readTroubledViewRuns } from '../../store/run-log-view.js';
import { readLastRun, readTroubledRuns } from '../../store/runs.js';
import { readSchedules } from '../../store/schedules.js';
import type { ScheduleRow } from '../../store/tables.js';
import { sha256 } from '../../text.js';
import { fromDatabaseTime, HOUR, iso, isoOrNull, MINUTE, toDatabaseTime } from '../../time.js';
import type { Core } from '../core.js';
import { nextDue } from '../schedules/cron.js';
import { showRun } from '../schedules/run-log.js';
import { settingsOf } from '../schedules/schedules.js';
import { type Findings, type Hit, MAX_HITS } from './hits.js';
import type { Rule } from './rules.js';

function findingsOf(names: string[], hits: Hit[]): Findings {
  return {
    counts: Object.fromEntries(names.map((name) => [name, hits.filter((hit) => hit.condition === name).length])),
    hits: async () => hits.slice(0, MAX_HITS),
    fingerprint: async () => sha256(JSON.stringify(hits.map(({ source, id }) => JSON.stringify([source, id])).sort())),
  };
}

export async function findInRuns({ config, store }: Core, { thresholds }: Rule, now: number): Promise<Findings> {
  const failedSince = Math.round(now - (thresholds.lookbackHours ?? 0) * HOUR);
  const hungBefore = Math.round(now - (thresholds.hungMinutes ?? 0) * MINUTE);
  const runs: Omit<Hit, 'condition'>[] = (await readTroubledRuns(store.own, failedSince, hungBefore)).map(showRun);
  if (config.runLogView) {
    const zone = await store.zone(config.timezone);
    const utc = (time: string | null): string | null => isoOrNull(time ? fromDatabaseTime(time, zone) : null);
    for (const run of await readTroubledViewRuns(
      store.own,
      config.runLogView,
      toDatabaseTime(failedSince, zone),
      toDatabaseTime(hungBefore, zone),
    )) {
      const id = /^\d{1,15}$/.test(run.id) ? Number(run.id) : run.id;
      runs.push({
        ...run,
        id,
        source: run.source ?? config.runLogView,
        startedAt: utc(run.startedAt),
        endedAt: utc(run.endedAt),
      });
    }
  }
  const hasFailed = ({ status, endedAt, startedAt }: Omit<Hit, 'condition'>): boolean =>
    status?.trim().toUpperCase() === 'NG' && Date.parse(endedAt ?? startedAt ?? '') >= failedSince;
  const hits = runs.map((run) => ({ ...run, condition: hasFailed(run) ? 'failed' : 'hung' }));
  return findingsOf(
    ['failed', 'hung'],
    hits.sort((a, b) => (b.startedAt ?? '').localeCompare(a.startedAt ?? '')),
  );
}

/** The first due time that no run has answered. Another machine's clock may start a run a little early. */
export function firstUnanswered(
  { cron, sinceAt }: Pick<ScheduleRow, 'cron' | 'sinceAt'>,
  lastStart: number | undefined,
  zone: string,
): number {
  const due = nextDue(cron, Math.max(sinceAt, lastStart ?? 0), zone);
  const following = nextDue(cron, due, zone);
  return lastStart !== undefined && due - lastStart < Math.min(MINUTE, (following - due) / 4) ? following : due;
}

async function lastStartOf({ config, store }: Core, method: string): Promise<number | undefined> {
  const logged = (await readLastRun(store.own, method))?.startedAt;
  const inView = config.runLogView && (await readLastViewStart(store.own, config.runLogView, method));
  const viewed = inView ? fromDatabaseTime(inView, await store.zone(config.timezone)) : null;
  return viewed === null ? logged : Math.max(viewed, logged ?? viewed);
}

export async function findMissed(core: Core, now: number): Promise<Findings> {
  const hits: Hit[] = [];
  for (const row of await readSchedules(core.store.own, 'schedule')) {
    if (!row.enabled) continue;
    const lastStart = await lastStartOf(core, row.name);
    const dueAt = firstUnanswered(row, lastStart, core.config.timezone);
    if (dueAt + settingsOf(row).graceMinutes * MINUTE >= now) continue;
    hits.push({
      id: row.name,
      condition: 'missed',
      method: row.name,
      cron: row.cron,
      dueAt: iso(dueAt),
      startedAt: isoOrNull(lastStart),
    });
  }
  return findingsOf(
    ['missed'],
    hits.sort((a, b) => (a.dueAt ?? '').localeCompare(b.dueAt ?? '')),
  );
}
