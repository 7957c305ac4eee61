// The run log as jobs that run elsewhere write it.

import { invalid, Problem } from '../../errors.js';
import type { Batch } from '../../store/batch.js';
import { endRun, insertRun, type Run, readRun } from '../../store/runs.js';
import { readWorkers } from '../../store/workers.js';
import { iso, isoOrNull, parseTime } from '../../time.js';
import { type AuditEntry, audit } from '../audit.js';
import type { Needs } from '../core.js';
import { type Caller, hasScope } from '../permissions.js';
import { NO_SENDER_AFTER } from '../presence.js';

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

/** A job that reports under its own key's name has the run log itself as its trace. */
function auditRun(batch: Batch, caller: Caller, now: number, entry: AuditEntry, source: string): void {
  if (hasScope(caller, 'admin') || source !== caller.name) audit(batch, { actor: caller.name, now }, entry);
}

const resultOf = ({ endedAt, status, error }: Pick<Run, 'endedAt' | 'status' | 'error'>) => ({
  endedAt: isoOrNull(endedAt),
  status,
  error,
});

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
  const id = await core.store.change((batch) => {
    auditRun(
      batch,
      caller,
      now,
      { action: 'run.report', target: run.method, after: { startedAt: iso(startedAt), ...resultOf(run) } },
      run.source,
    );
    return insertRun(batch, run);
  });
  return { ...run, id: id.value };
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
    const end = readEnd(core, input, run.startedAt, now);
    if (run.endedAt !== null) {
      // A job may repeat its call after a lost answer.
      if (end.status === run.status && end.error === run.error) return run;
      throw new Problem(409, `Run ${id} has already ended, as ${run.status}`);
    }
    // Ending its entry would not stop the task, and the schedule could then start beside it.
    if (run.worker && (await readWorkers(batch, now, NO_SENDER_AFTER)).some((worker) => worker.id === run.worker))
      throw new Problem(
        409,
        `Run ${id} is still running in the service. It ends by itself, at the latest after its task's timeoutSeconds`,
      );
    endRun(batch, run, end);
    auditRun(
      batch,
      caller,
      now,
      { action: 'run.end', target: run.method, before: { id, ...resultOf(run) }, after: { id, ...resultOf(end) } },
      run.source,
    );
    return { ...run, ...end };
  });
}
