import { readLastViewStart } from '../../store/run-log-view.js';
import { readLastRun } from '../../store/runs.js';
import { readSchedules } from '../../store/schedules.js';
import type { ScheduleRow } from '../../store/tables.js';
import { sha256 } from '../../text.js';
import { fromDatabaseTime, iso, isoOrNull, MINUTE } from '../../time.js';
import type { Core } from '../core.js';
import { nextDue } from '../schedules/cron.js';
import { settingsOf } from '../schedules/schedules.js';
import { type Findings, type Hit, MAX_HITS } from './hits.js';

/** The first due time that no run has answered. Another machine's clock may start a run a little early. */
function firstUnanswered({ cron, sinceAt }: ScheduleRow, lastStart: number | undefined, zone: string): number {
  const due = nextDue(cron, Math.max(sinceAt, lastStart ?? 0), zone);
  const following = nextDue(cron, due, zone);
  return lastStart !== undefined && due - lastStart < Math.min(MINUTE, (following - due) / 4) ? following : due;
}

async function lastStartOf({ config, store }: Core, row: ScheduleRow): Promise<number | undefined> {
  const logged = (await readLastRun(store.own, row.name))?.startedAt;
  if (!config.runLogView || settingsOf(row).task) return logged;
  const inView = await readLastViewStart(store, config.runLogView, row.name);
  const viewed = inView ? fromDatabaseTime(inView, await store.zone(config.timezone)) : null;
  return viewed === null ? logged : Math.max(viewed, logged ?? viewed);
}

export async function findMissed(core: Core, now: number): Promise<Findings> {
  const hits: Hit[] = [];
  for (const row of await readSchedules(core.store.own, 'schedule')) {
    if (!row.enabled) continue;
    const { name, cron } = row;
    const lastStart = await lastStartOf(core, row);
    const dueAt = firstUnanswered(row, lastStart, core.config.timezone);
    if (dueAt + settingsOf(row).graceMinutes * MINUTE >= now) continue;
    hits.push({
      id: name,
      condition: 'missed',
      method: name,
      cron,
      dueAt: iso(dueAt),
      startedAt: isoOrNull(lastStart),
    });
  }
  hits.sort((a, b) => (a.dueAt ?? '').localeCompare(b.dueAt ?? ''));
  return {
    counts: { missed: hits.length },
    hits: async () => hits.slice(0, MAX_HITS),
    // With the due time in it, a job that recovers and then stops again is news.
    fingerprint: async () => sha256(JSON.stringify(hits.map(({ id, dueAt }) => [id, dueAt]))),
  };
}
