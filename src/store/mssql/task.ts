import mssql, { type config as MssqlConfig } from 'mssql';
import type { SqlTask, Store, TaskResult } from '../store.js';
import { TaskRows } from '../task-rows.js';
import { firstReasonOf, numberOf } from './errors.js';
import { readNumbersExactly } from './exact-numbers.js';
import { LazyPool } from './pool.js';
import { bindValue, rowsOf } from './request.js';

export const procedureCall = (procedure: string, params: string[]): string =>
  `exec ${procedure} ${params.map((name) => `@${name} = @${name}`).join(', ')}`;

/** Only the first result set is kept: it is the report. */
export async function runTask(
  config: MssqlConfig,
  ...[task, params, limits]: Parameters<Store['runTask']>
): Promise<TaskResult> {
  const pool = new LazyPool({ ...config, requestTimeout: 0, pool: { max: 1 }, beforeConnect: readNumbersExactly });
  try {
    const connection = await pool.get();
    // In a batch of its own, this stays on the connection, and the task's line numbers stay as they are.
    await connection.batch('set deadlock_priority low');
    const request = connection.request();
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
      request.on('row', (row: object) => {
        try {
          // The driver gives the one cell of FOR XML and FOR JSON as an object.
          if (sets === 1 && limits.keepRows) result.add(Object.values(row));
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

const UNDECLARED_VARIABLE = 137;
/** Bad syntax, an open quote or comment, and an unknown column. Other errors may come from a parameter's guessed type. */
const CERTAIN_ERRORS = [102, 105, 113, 156, 207];

/** The server compiles a branch that it never takes, so the task is checked and not run. */
export async function checkTask(config: MssqlConfig, { kind, text }: SqlTask): Promise<string | undefined> {
  const pool = new LazyPool({ ...config, pool: { max: 1 } });
  try {
    const connection = await pool.get();
    if (kind === 'procedure') {
      const result = await connection.request().input('name', text).query('select object_id(@name) as id');
      return rowsOf<{ id: number | null }>(result)[0]?.id
        ? undefined
        : `${text} does not exist, or this login may not use it`;
    }
    for (const names = new Set<string>(); ;) {
      const request = connection.request();
      for (const name of names) request.input(name, mssql.Int, null);
      try {
        return void (await request.query(`if 1 = 0 begin print ''; ${text}\nend`));
      } catch (error) {
        const number = numberOf(error);
        const reason = firstReasonOf(error);
        const [, name] = /@(\w+)/.exec(reason) ?? [];
        if (number === UNDECLARED_VARIABLE && name && !names.has(name)) names.add(name);
        else return CERTAIN_ERRORS.includes(number) || /syntax error/i.test(reason) ? reason : undefined;
      }
    }
  } finally {
    await pool.close();
  }
}
