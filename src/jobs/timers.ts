import type { Logger } from 'pino';
import { reasonOf } from '../errors.js';

/** Runs one-pass functions over and over, each never beside itself. A lasting failure is logged once. */
export class Timers {
  private readonly timers = new Set<NodeJS.Timeout>();
  private readonly running = new Set<Promise<void>>();
  private isStopped = false;

  constructor(private readonly log: Logger) {}

  every(period: number, name: string, pass: (now: number) => Promise<unknown>, firstAfter = 0): void {
    let lastFailure: string | undefined;
    const run = async (): Promise<void> => {
      const startedAt = Date.now();
      try {
        await pass(startedAt);
        if (lastFailure) this.log.info({ timer: name }, 'Works again');
        lastFailure = undefined;
      } catch (error) {
        const reason = reasonOf(error);
        if (reason !== lastFailure) this.log.error({ timer: name, reason }, 'A regular pass failed');
        lastFailure = reason;
      }
      later(Math.min(period - (Date.now() - startedAt), period));
    };
    const later = (wait: number): void => {
      if (this.isStopped) return;
      const timer = setTimeout(
        () => {
          this.timers.delete(timer);
          const running = run().finally(() => this.running.delete(running));
          this.running.add(running);
        },
        Math.max(wait, 1),
      );
      this.timers.add(timer);
    };
    later(firstAfter);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    for (const timer of this.timers) clearTimeout(timer);
    await Promise.all(this.running);
  }
}
