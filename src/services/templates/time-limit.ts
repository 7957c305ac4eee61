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
