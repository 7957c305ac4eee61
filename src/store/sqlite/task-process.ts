// A running SQLite statement cannot be interrupted from Node, so a task gets a process that can be killed.
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import Database from 'better-sqlite3';
import { reasonOf } from '../../errors.js';
import type { TaskParams, TaskResult } from '../store.js';
import { TaskRows } from '../task-rows.js';

export interface TaskRequest {
  path: string;
  text: string;
  params: TaskParams;
  maxSize: number;
  keepRows: boolean;
}

export type TaskAnswer = TaskResult | { error: string };

function run({ path, text, params, maxSize, keepRows }: TaskRequest): TaskResult {
  const database = new Database(path, { fileMustExist: true });
  database.pragma('synchronous = FULL');
  const statement = database.prepare(text).safeIntegers();
  // better-sqlite3 takes no booleans, and would bind a whole number as a float.
  const bindable = (value: TaskParams[string]): unknown =>
    typeof value === 'boolean' || Number.isInteger(value) ? BigInt(value ?? 0) : value;
  const values = Object.fromEntries(Object.entries(params).map(([name, value]) => [name, bindable(value)]));
  const result = new TaskRows(maxSize);
  if (statement.reader) {
    result.columns = statement.columns().map((column) => column.name);
    for (const row of statement.raw().iterate(values)) if (keepRows) result.add(row as unknown[]);
  } else statement.run(values);
  database.close();
  return { columns: result.columns, rows: result.rows };
}

function answer(request: TaskRequest): TaskAnswer {
  try {
    return run(request);
  } catch (error) {
    return { error: reasonOf(error) };
  }
}

// The statement runs on a thread, which leaves this one free to notice that the service has died.
if (isMainThread) {
  const end = (): void => void process.kill(process.pid, 'SIGKILL');
  if (!process.connected) end();
  process.once('disconnect', end).once('message', (request: TaskRequest) => {
    new Worker(new URL(import.meta.url), { workerData: request }).once('message', (result) => process.send?.(result));
  });
} else parentPort?.postMessage(answer(workerData));
