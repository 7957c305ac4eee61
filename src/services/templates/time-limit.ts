import { createContext, Script } from 'node:vm';

export class TooSlow extends Error {}

const slot: { work?: () => unknown } = createContext({});
const script = new Script('work()');

/** Stops `work` wherever it is, inside a regular expression too. Liquid's own limit is checked only between tags. */
export function withinTime<T>(milliseconds: number, work: () => T): T {
  slot.work = work;
  try {
    return script.runInContext(slot, { timeout: milliseconds });
  } catch (error) {
    throw (error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? new TooSlow() : error;
  } finally {
    slot.work = undefined;
  }
}

/** Returns a function like `withinTime`, whose calls share the time. */
export function timeBudget(milliseconds: number): <T>(work: () => T) => T {
  let left = milliseconds;
  return (work) => {
    const startedAt = performance.now();
    const result = withinTime(Math.max(Math.ceil(left), 1), work);
    left -= performance.now() - startedAt;
    return result;
  };
}

/** No more work is begun under a watchdog after this time, so each piece gets all of its own. */
const SHARED_FOR = 10;

/** Runs work within a time limit. The watchdog is a thread, which costs more than most renders, so work that is asked for together shares one. */
export class TimedQueue {
  private readonly waiting: { run(): void; reject(error: unknown): void }[] = [];

  constructor(private readonly milliseconds: number) {}

  run<T>(work: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.waiting.push({ run: () => resolve(work()), reject }) === 1) setImmediate(() => this.runSome());
    });
  }

  private runSome(): void {
    const { waiting } = this;
    const stopAt = performance.now() + SHARED_FOR;
    try {
      withinTime(this.milliseconds + SHARED_FOR, () => {
        do {
          waiting[0]?.run();
          waiting.shift();
        } while (waiting.length && performance.now() < stopAt);
      });
    } catch (error) {
      waiting.shift()?.reject(error);
    }
    if (waiting.length) setImmediate(() => this.runSome());
  }
}
