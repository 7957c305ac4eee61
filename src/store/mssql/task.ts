import type { config as MssqlConfig } from 'mssql';
import type { Store, TaskResult } from '../store.js';
import { TaskRows } from '../task-rows.js';
import { LazyPool } from './pool.js';
import { bindValue } from './session.js';

export const procedureCall = (procedure: string, params: string[]): string =>
  `exec ${procedure} ${params.map((name) => `@${name} = @${name}`).join(', ')}`;

/** Only the first result set is kept: it is the report. */
export async function runTask(
  config: MssqlConfig,
  ...[task, params, limits]: Parameters<Store['runTask']>
): Promise<TaskResult> {
  const pool = new LazyPool({ ...config, requestTimeout: 0, pool: { max: 1 } });
  try {
    const request = (await pool.get()).request();
    request.stream = true;
    request.arrayRowMode = true;
    for (const [name, value] of Object.entries(params)) bindValue(request, name, value);
    const result = new TaskRows(limits.maxSize);
    await new Promise<void>((resolve, reject) => {
      let sets = 0;
      const stop = (error: unknown): void => {
        reject(error);
        request.cancel();
      };
      limits.signal.throwIfAborted();
      limits.signal.addEventListener('abort', () => stop(limits.signal.reason));
      request.on('recordset', (columns: { name: string }[]) => {
        if (++sets === 1) result.columns = columns.map((column) => column.name);
      });
      request.on('row', (row: unknown[]) => {
        try {
          if (sets === 1 && limits.keepRows) result.add(row);
        } catch (error) {
          stop(error);
        }
      });
      // After an error the server may go on, so the run ends only when the request does.
      let firstError: unknown;
      request.on('error', (error) => {
        firstError ??= error;
      });
      request.on('done', () => (firstError ? reject(firstError) : resolve()));
      request
        .query(task.kind === 'procedure' ? procedureCall(task.text, Object.keys(params)) : task.text)
        .catch(reject);
    });
    return result;
  } finally {
    // Not awaited: a server that is slow to cancel must not keep the run open.
    pool.close().catch(() => {});
  }
}
