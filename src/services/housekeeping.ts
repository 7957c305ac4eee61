import { trimResults } from '../store/results.js';
import { trimRuns } from '../store/runs.js';
import { trimWorkers } from '../store/workers.js';
import { DAY } from '../time.js';
import type { Core } from './core.js';

const KEPT_FOR = 45 * DAY;
const STEP = 500;

/** Trims the service's own old OK runs and monitor results. Never touches a message. */
export async function keepHouse({ store }: Core, now: number): Promise<void> {
  await store.locked((tx) => trimWorkers(tx, now - DAY));
  for (const trim of [trimRuns, trimResults])
    while ((await store.locked((tx) => trim(tx, now - KEPT_FOR, STEP))) === STEP);
}
