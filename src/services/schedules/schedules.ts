import { invalid, Problem } from '../../errors.js';
import { type Run, readLastRun } from '../../store/runs.js';
import { deleteSchedule, readSchedule, readSchedules, saveSchedule } from '../../store/schedules.js';
import type { TaskParams, Transaction } from '../../store/store.js';
import type { ScheduleRow } from '../../store/tables.js';
import { quote } from '../../text.js';
import { iso } from '../../time.js';
import type { Core } from '../core.js';
import { readAddressField, readReference } from '../intake/fields.js';
import { readArchiveParams } from './archive.js';
import { checkCron, nextDue } from './cron.js';

export interface ReportMail {
  to: string | string[];
  subject: string;
  refnoTemplate?: string | number;
}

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

const runsHere = (row: ScheduleRow): boolean => row.kind === 'rule' || Boolean(settingsOf(row).task);

/** Saves a schedule or a rule. Its clock starts again only if it was off or its cron has changed. */
export async function saveTimed(
  tx: Transaction,
  entry: Omit<ScheduleRow, 'sinceAt' | 'dueAt'>,
  zone: string,
  now: number,
): Promise<ScheduleRow> {
  const before = await readSchedule(tx, entry.kind, entry.name);
  const goesOn = before?.enabled && before.cron === entry.cron;
  const row = {
    ...entry,
    name: before?.name ?? entry.name,
    sinceAt: goesOn ? before.sinceAt : now,
    // Nothing advances the due time of a job that runs elsewhere.
    dueAt: goesOn && runsHere(before) ? before.dueAt : nextDue(entry.cron, now, zone),
  };
  await saveSchedule(tx, row);
  return row;
}

/** Takes a due time for this process, so that no other runs it. Times missed meanwhile are passed over. */
export async function takeDue(
  tx: Transaction,
  row: ScheduleRow | undefined,
  zone: string,
  now: number,
): Promise<boolean> {
  if (!row?.enabled || row.dueAt > now) return false;
  await saveSchedule(tx, { ...row, dueAt: nextDue(row.cron, now, zone) });
  return true;
}

function checkSettings({ config }: Core, { task, params, mail, graceMinutes = 15 }: ScheduleInput): ScheduleSettings {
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
  if (mail && !readAddressField('mail.to', 'EMAIL', mail.to)) throw invalid('mail.to', 'needs at least one address');
  const refnoTemplate =
    mail?.refnoTemplate === undefined ? undefined : String(readReference('mail.refnoTemplate', mail.refnoTemplate));
  return { task, params: params && Object.fromEntries(named), graceMinutes, mail: mail && { ...mail, refnoTemplate } };
}

export interface ScheduleView extends ScheduleSettings {
  name: string;
  cron: string;
  enabled: boolean;
  nextRunAt: string | null;
  lastRun?: Run;
}

async function view({ config, store }: Core, row: ScheduleRow, now: number): Promise<ScheduleView> {
  const { name, cron, enabled } = row;
  const settings = settingsOf(row);
  const nextRunAt = enabled ? iso(settings.task ? row.dueAt : nextDue(cron, now, config.timezone)) : null;
  return { name, cron, enabled: Boolean(enabled), ...settings, nextRunAt, lastRun: await readLastRun(store.own, name) };
}

export const noSuchSchedule = (name: string): Problem => new Problem(404, `There is no schedule ${quote(name)}`);

export async function putSchedule(core: Core, name: string, input: ScheduleInput, now: number): Promise<ScheduleView> {
  const { timezone } = core.config;
  const settings = JSON.stringify(checkSettings(core, input));
  const entry = {
    kind: 'schedule',
    name,
    cron: checkCron(input.cron, timezone, now),
    enabled: input.enabled === false ? 0 : 1,
    settings,
  } as const;
  return view(core, await core.store.locked((tx) => saveTimed(tx, entry, timezone, now)), now);
}

export async function showSchedule(core: Core, name: string, now: number): Promise<ScheduleView> {
  const row = await readSchedule(core.store.own, 'schedule', name);
  if (!row) throw noSuchSchedule(name);
  return view(core, row, now);
}

export async function listSchedules(core: Core, now: number): Promise<ScheduleView[]> {
  const views: ScheduleView[] = [];
  for (const row of await readSchedules(core.store.own, 'schedule')) views.push(await view(core, row, now));
  return views;
}

export async function removeSchedule({ store }: Core, name: string): Promise<void> {
  if (!(await store.locked((tx) => deleteSchedule(tx, 'schedule', name)))) throw noSuchSchedule(name);
}

/** The enabled rules and schedules that the service itself runs. */
export async function listRecurring({ store }: Core): Promise<ScheduleRow[]> {
  return (await readSchedules(store.own)).filter((row) => row.enabled && runsHere(row));
}
