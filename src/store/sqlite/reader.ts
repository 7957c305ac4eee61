import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { StoreUnavailable } from '../../errors.js';

import type { Answer, Question } from './reader-thread.js';
import { sessionOver, translate } from './session.js';

/** Reads on a thread of its own, so that counting a million rows stops neither mail nor requests. */
export class SqliteReader {
  private thread?: Worker;
  /** The thread answers in the order asked. */
  private readonly waiting: ((answer: Answer) => void)[] = [];
  private isClosed = false;

  constructor(private readonly path: string) {}

  readonly session = sessionOver(async ({ sql, parameters }) => {
    if (this.isClosed) throw new StoreUnavailable('The database is closed');
    this.thread ??= this.start();
    this.thread.postMessage([sql, parameters] satisfies Question);
    const answer = await new Promise<Answer>((resolve) => this.waiting.push(resolve));
    if ('rows' in answer) return answer;
    throw translate(Object.assign(new Error(answer.message), answer));
  });

  private start(): Worker {
    // Rows are passed on at once, so a small heap for young objects does.
    const options = { workerData: this.path, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 4 } };
    return new Worker(new URL('./reader-thread.js', import.meta.url), options)
      .on('message', (answer: Answer) => this.waiting.shift()?.(answer))
      .on('error', ({ message }: Error) => {
        this.thread = undefined;
        for (const answer of this.waiting.splice(0)) answer({ message });
      });
  }

  async close(): Promise<void> {
    const { thread } = this;
    this.isClosed = true;
    this.thread = undefined;
    thread?.postMessage('close');
    if (thread) await once(thread, 'exit');
  }
}
