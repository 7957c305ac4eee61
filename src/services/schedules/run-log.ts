// The run log as jobs that run elsewhere write it.
import { invalid, Problem } from '../../errors.js';
import { endRun, insertRun, type Run, readRun } from '../../store/runs.js';
import { iso, isoOrNull, parseTime } from '../../time.js';
import type { Needs } from '../core.js';
import { type Caller, hasScope } from '../permissions.js';

export interface RunEnd {
  endedAt?: string;
  status?: 'OK' | 'NG';
  error?: string;
}

export interface NewRun extends RunEnd {
  method: string;
  source?: string;
  param1?: string | number;
  startedAt?: string;
}

export const showRun = ({ worker: _, startedAt, endedAt, ...run }: Run) => ({
  ...run,
  startedAt: iso(startedAt),
  endedAt: isoOrNull(endedAt),
});

function readEnd(
  { config }: Needs<'config'>,
  { endedAt, status, error }: RunEnd,
  startedAt: number,
  now: number,
): Pick<Run, 'endedAt' | 'status' | 'error'> {
  const ended = endedAt ? parseTime('endedAt', endedAt, config.timezone) : Math.max(now, startedAt);
  if (ended < startedAt) throw invalid('endedAt', 'is before startedAt');
  return { endedAt: ended, status: status ?? (error ? 'NG' : 'OK'), error: error ?? null };
}

/** A run that comes with a status, an error or an end is over. */
export async function reportRun(
  core: Needs<'config' | 'store'>,
  caller: Caller,
  input: NewRun,
  now: number,
): Promise<Run> {
  const time = (field: 'startedAt' | 'endedAt'): number | undefined =>
    input[field] ? parseTime(field, input[field], core.config.timezone) : undefined;
  const startedAt = time('startedAt') ?? Math.min(time('endedAt') ?? now, now);
  const end =
    input.status || input.endedAt || input.error
      ? readEnd(core, input, startedAt, now)
      : { endedAt: null, status: null, error: null };
  const param1 = input.param1 === undefined ? null : String(input.param1);
  const run = {
    source: input.source ?? caller.name,
    method: input.method.trim(),
    param1,
    startedAt,
    ...end,
    worker: null,
  };
  return { ...run, id: (await core.store.change((batch) => insertRun(batch, run))).value };
}

export function closeRun(
  core: Needs<'config' | 'store'>,
  caller: Caller,
  id: number,
  input: RunEnd,
  now: number,
): Promise<Run> {
  return core.store.change(async (batch) => {
    const run = await readRun(batch, id);
    if (!run) throw new Problem(404, `There is no run ${id}`);
    if (run.worker && !hasScope(caller, 'admin'))
      throw new Problem(403, `Run ${id} is the service's own; closing it needs the scope admin`);
    const earlier = {
      endedAt: isoOrNull(run.endedAt) ?? undefined,
      status: input.error ? undefined : (run.status ?? undefined),
      error: input.status === 'OK' ? undefined : (run.error ?? undefined),
    };
    const end = readEnd(core, { ...earlier, ...input }, run.startedAt, now);
    endRun(batch, run, end);
    return { ...run, ...end };
  });
}
