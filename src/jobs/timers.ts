import type { Logger } from 'pino';
import { reasonOf } from '../errors.js';
import { MINUTE } from '../time.js';

export interface FailingPass {
  name: string;
  reason: string;
  /** On the monotonic clock. */
  since: number;
}

/**
 * Runs one-pass functions over and over, each never beside itself. Passes begin at multiples of their period, so that
 * those which fall together can share a request to the database. A lasting failure is logged once.
 */
export class Timers {
  readonly failing = new Map<string, FailingPass>();
  private readonly timers = new Set<NodeJS.Timeout>();
  private readonly running = new Set<Promise<void>>();
  private readonly stopping = new AbortController();

  constructor(private readonly log: Logger) {}

  every(
    period: number,
    name: string,
    pass: (now: number, signal: AbortSignal) => Promise<unknown>,
    firstAfter = 0,
  ): void {
    const { signal } = this.stopping;
    const run = async (): Promise<void> => {
      const startedAt = performance.now();
      const earlier = this.failing.get(name);
      try {
        await pass(Date.now(), signal);
        if (this.failing.delete(name)) this.log.info({ timer: name }, 'Works again');
      } catch (error) {
        const reason = reasonOf(error);
        if (reason !== earlier?.reason) this.log.error({ timer: name, reason }, 'A regular pass failed');
        this.failing.set(name, { name, reason, since: earlier?.since ?? startedAt });
      }
      const step = this.failing.has(name) ? Math.min(period, MINUTE) : period;
      // A timer may fire a little early, which must not count as the same step again.
      later((Math.floor((startedAt + 5) / step) + 1) * step - performance.now());
    };
    const later = (wait: number): void => {
      if (signal.aborted) return;
      const timer = setTimeout(
        () => {
          this.timers.delete(timer);
          const running = run().finally(() => this.running.delete(running));
          this.running.add(running);
        },
        Math.max(Math.ceil(wait), 1),
      );
      this.timers.add(timer);
    };
    later(firstAfter);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    for (const timer of this.timers) clearTimeout(timer);
    await Promise.all(this.running);
  }
}
