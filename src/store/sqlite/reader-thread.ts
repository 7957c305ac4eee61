import { parentPort, workerData } from 'node:worker_threads';
import { SqliteConnection } from './connection.js';

export type Question = [text: string, parameters: readonly unknown[]];
export type Answer = { rows: unknown[] } | { message: string; code?: string };

let connection: SqliteConnection | undefined;

parentPort?.on('message', (question: Question | 'close') => {
  if (question === 'close') {
    connection?.database.close();
    return parentPort?.close();
  }
  let answer: Answer;
  try {
    connection ??= new SqliteConnection(workerData, { fileMustExist: true });
    answer = connection.read(...question);
  } catch (error) {
    const { message, code } = error as Error & { code?: string };
    answer = { message, code };
  }
  // An attachment is handed over, not copied.
  const { content } = ('rows' in answer && (answer.rows[0] as { content?: unknown })) || {};
  parentPort?.postMessage(answer, Buffer.isBuffer(content) ? [content.buffer as ArrayBuffer] : []);
});
