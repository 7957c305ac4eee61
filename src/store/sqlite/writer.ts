import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../time.js';
import { Batch, retryingConflicts } from '../batch.js';
import type { Session } from '../store.js';
import type { SqliteConnection } from './connection.js';
import { isBusy, sessionOver, translate } from './session.js';
import { runStep } from './steps.js';

const LOCK_PATIENCE = 5 * SECOND;

interface Waiting {
  work(): unknown;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** Runs transactions one after another. Those that arrive together share a commit, which is the costly part. */
export class SqliteWriter {
  private waiting: Waiting[] = [];
  private draining?: Promise<void>;
  private readonly session: Session;

  constructor(
    private readonly connection: SqliteConnection,
    /** Throws if a commit cannot be relied on. */
    private readonly checkFile: () => void | Promise<void> = () => {},
  ) {
    this.session = sessionOver(async ({ sql, parameters }) => connection.read(sql, parameters));
  }

  /** The deciding runs inside the transaction too: in the process, that costs nothing and avoids conflicts. */
  change<T>(decide: (batch: Batch) => T | Promise<T>): Promise<T> {
    return retryingConflicts((isRetry) =>
      this.run(async () => {
        const batch = new Batch(this.session, isRetry);
        const result = await decide(batch);
        for (const step of batch.steps) runStep(this.connection, step);
        return result;
      }),
    );
  }

  run<T>(work: () => T | Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ work, resolve, reject });
      this.draining ??= this.drain();
    });
  }

  async idle(): Promise<void> {
    await this.draining;
  }

  private async drain(): Promise<void> {
    while (this.waiting.length) {
      await nextTurn();
      try {
        await this.checkFile();
        await this.begin();
        await this.commitTogether(this.waiting.splice(0));
      } catch (error) {
        for (const { reject } of this.waiting.splice(0)) reject(translate(error));
      }
    }
    this.draining = undefined;
  }

  /** SQLite's own wait for a lock would stop the whole process, /health included. */
  private async begin(): Promise<void> {
    const giveUpAt = performance.now() + LOCK_PATIENCE;
    for (;;) {
      try {
        this.connection.prepare('begin immediate').run();
        return;
      } catch (error) {
        if (!isBusy(error) || performance.now() > giveUpAt) throw error;
        await sleep(1 + Math.random() * 3);
      }
    }
  }

  private async commitTogether(group: Waiting[]): Promise<void> {
    const results: unknown[] = [];
    try {
      for (const { work } of group) results.push(await work());
      this.connection.prepare('commit').run();
      await this.checkFile();
      for (const [index, { resolve }] of group.entries()) resolve(results[index]);
    } catch (error) {
      // One failing piece of work costs the others a second run. A failing commit fails them all.
      const failed = results.length < group.length ? group.splice(results.length, 1) : group.splice(0);
      for (const { reject } of failed) reject(translate(error));
      this.waiting.unshift(...group);
      if (this.connection.database.inTransaction) this.connection.prepare('rollback').run();
    }
  }
}
