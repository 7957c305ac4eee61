import { invalid, Problem } from '../../errors.js';
import { type Run, readLastRun } from '../../store/runs.js';
import {
  deleteSchedule,
  guardSchedules,
  insertSchedule,
  readSchedule,
  readSchedules,
  type SchedulesBatch,
  updateSchedule,
} from '../../store/schedules.js';
import type { Session, TaskParams } from '../../store/store.js';
import type { ScheduleRow } from '../../store/tables.js';
import { quote } from '../../text.js';
import { iso } from '../../time.js';
import { audit } from '../audit.js';
import type { Needs } from '../core.js';
import { readArchiveParams } from '../erp-table/archive.js';
import { type Edit, etagOf, refuseIfStale } from '../preconditions.js';
import { checkCron, nextDue } from './cron.js';
import { checkReportMail, type ReportMail } from './report-settings.js';

export interface ScheduleSettings {
  task?: string;
  params?: TaskParams;
  graceMinutes: number;
  mail?: ReportMail;
}

export interface ScheduleInput extends Partial<ScheduleSettings> {
  cron: string;
  enabled?: boolean;
}

export const settingsOf = (row: ScheduleRow): ScheduleSettings => JSON.parse(row.settings);

const asSaved = (row: ScheduleRow) => ({ cron: row.cron, enabled: Boolean(row.enabled), ...settingsOf(row) });

const runsHere = (row: ScheduleRow): boolean => row.kind === 'rule' || Boolean(settingsOf(row).task);

/** Saves a schedule or a rule. Its clock starts again only if it was off or its cron has changed. */
export async function saveTimed(
  batch: SchedulesBatch,
  entry: Omit<ScheduleRow, 'sinceAt' | 'dueAt'>,
  zone: string,
  now: number,
): Promise<ScheduleRow> {
  const before = await readSchedule(batch, entry.kind, entry.name);
  const goesOn = before?.enabled && before.cron === entry.cron;
  const row = {
    ...entry,
    name: before?.name ?? entry.name,
    sinceAt: goesOn ? before.sinceAt : now,
    // Nothing advances the due time of a job that runs elsewhere.
    dueAt: goesOn && runsHere(before) ? before.dueAt : nextDue(entry.cron, now, zone),
  };
  const { kind: _kind, name: _name, ...values } = row;
  if (before) updateSchedule(batch, before, values);
  else insertSchedule(batch, row);
  return row;
}

/** Takes a due time for this process, so that no other runs it. Times missed meanwhile are passed over. */
export function takeDue(batch: SchedulesBatch, row: ScheduleRow | undefined, zone: string, now: number): boolean {
  if (!row?.enabled || row.dueAt > now) return false;
  updateSchedule(batch, row, { dueAt: nextDue(row.cron, now, zone) });
  return true;
}

async function checkSettings(
  core: Needs<'config' | 'store'>,
  { task, params, mail, graceMinutes = 15 }: ScheduleInput,
): Promise<ScheduleSettings> {
  const { config } = core;
  if (task && task !== 'archive' && !config.tasks.has(task)) {
    throw invalid(
      'task',
      `there is no task ${quote(task)}; the configuration has ${['archive', ...config.tasks.keys()].join(', ')}`,
    );
  }
  if (!task && (mail || Object.keys(params ?? {}).length))
    throw invalid(mail ? 'mail' : 'params', 'needs a task; a schedule without one describes a job that runs elsewhere');
  const named = Object.entries(params ?? {}).map(([name, value]) => {
    if (!/^@?[a-z_]\w{0,120}$/i.test(name)) throw invalid('params', `${quote(name)} is not a parameter name`);
    return [name.replace('@', ''), value];
  });
  if (task === 'archive') readArchiveParams(params ?? {});

  return {
    task,
    params: params && Object.fromEntries(named),
    graceMinutes,
    mail: mail && (await checkReportMail(core, mail)),
  };
}

export interface ScheduleView extends ScheduleSettings {
  name: string;
  cron: string;
  enabled: boolean;
  nextRunAt: string | null;
  lastRun?: Run;
  etag: string;
}

async function view(
  { config, store }: Needs<'config' | 'store'>,
  row: ScheduleRow,
  now: number,
): Promise<ScheduleView> {
  const { name, cron, enabled } = row;
  const settings = settingsOf(row);
  const nextRunAt = enabled ? iso(settings.task ? row.dueAt : nextDue(cron, now, config.timezone)) : null;
  return {
    name,
    cron,
    enabled: Boolean(enabled),
    ...settings,
    nextRunAt,
    etag: etagOf(asSaved(row)),
    lastRun: await readLastRun(store.internal, name),
  };
}

export const noSuchSchedule = (name: string): Problem => new Problem(404, `There is no schedule ${quote(name)}`);

export async function putSchedule(
  core: Needs<'config' | 'store'>,
  name: string,
  input: ScheduleInput,
  edit: Edit,
): Promise<ScheduleView> {
  const { now } = edit;
  const { timezone } = core.config;
  const settings = JSON.stringify(await checkSettings(core, input));
  const entry = {
    kind: 'schedule',
    name,
    cron: checkCron(input.cron, timezone, now),
    enabled: input.enabled === false ? 0 : 1,
    settings,
  } as const;
  const saved = await core.store.change(async (unguarded) => {
    const batch = await guardSchedules(unguarded);
    const earlier = await readSchedule(batch, 'schedule', name);
    const before = earlier && asSaved(earlier);
    refuseIfStale(edit, `Schedule ${name}`, before && etagOf(before));
    const row = await saveTimed(batch, entry, timezone, now);
    audit(batch, edit, { action: 'schedule.save', target: row.name, before, after: asSaved(row) });
    return row;
  });
  return view(core, saved, now);
}

export async function showSchedule(core: Needs<'config' | 'store'>, name: string, now: number): Promise<ScheduleView> {
  const row = await readSchedule(core.store.internal, 'schedule', name);
  if (!row) throw noSuchSchedule(name);
  return view(core, row, now);
}

export async function listSchedules(core: Needs<'config' | 'store'>, now: number): Promise<ScheduleView[]> {
  const views: ScheduleView[] = [];
  for (const row of await readSchedules(core.store.internal, 'schedule')) views.push(await view(core, row, now));
  return views;
}

export async function removeSchedule({ store }: Needs<'store'>, name: string, edit: Edit): Promise<void> {
  await store.change(async (unguarded) => {
    const batch = await guardSchedules(unguarded);
    const row = await readSchedule(batch, 'schedule', name);
    if (!row) throw noSuchSchedule(name);
    refuseIfStale(edit, `Schedule ${name}`, etagOf(asSaved(row)));
    audit(batch, edit, { action: 'schedule.delete', target: row.name, before: asSaved(row) });
    deleteSchedule(batch, 'schedule', name);
  });
}

/** The enabled rules and schedules that the service itself runs. */
export async function listRecurring(session: Session): Promise<ScheduleRow[]> {
  return (await readSchedules(session)).filter((row) => row.enabled && runsHere(row));
}
