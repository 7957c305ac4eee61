import { readLastViewStart } from '../../store/run-log-view.js';
import { readLastRun } from '../../store/runs.js';
import { readSchedules } from '../../store/schedules.js';
import type { ScheduleRow } from '../../store/tables.js';
import { sha256 } from '../../text.js';
import { fromDatabaseTime, iso, isoOrNull, MINUTE } from '../../time.js';
import type { Needs } from '../core.js';
import { nextDue } from '../schedules/cron.js';
import { settingsOf } from '../schedules/schedules.js';
import { type Findings, type Hit, MAX_HITS } from './hits.js';

/** The first due time that no run has answered. Another machine's clock may start a run a little early. */
function firstUnanswered({ cron, sinceAt }: ScheduleRow, lastStart: number | undefined, zone: string): number {
  const due = nextDue(cron, Math.max(sinceAt, lastStart ?? 0), zone);
  const following = nextDue(cron, due, zone);
  return lastStart !== undefined && due - lastStart < Math.min(MINUTE, (following - due) / 4) ? following : due;
}

async function lastStartOf(
  { config, store }: Needs<'config' | 'store'>,
  row: ScheduleRow,
): Promise<number | undefined> {
  const logged = (await readLastRun(store.internal, row.name))?.startedAt;
  if (!config.runLogView || settingsOf(row).task) return logged;
  const inView = await readLastViewStart(store, config.runLogView, row.name);
  const viewed = inView ? fromDatabaseTime(inView, await store.zone(config.timezone)) : null;
  return viewed === null ? logged : Math.max(viewed, logged ?? viewed);
}

export async function findMissed(core: Needs<'config' | 'store'>, now: number): Promise<Findings> {
  const hits: Hit[] = [];
  const enabled = (await readSchedules(core.store.internal, 'schedule')).filter((row) => row.enabled);
  const lastStarts = await Promise.all(enabled.map((row) => lastStartOf(core, row)));
  for (const [index, row] of enabled.entries()) {
    const { name, cron } = row;
    const lastStart = lastStarts[index];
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
