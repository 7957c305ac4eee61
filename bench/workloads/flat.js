// What the workloads on a large database share: each cost is set against the same cost on a small one.
import { json } from '../support/load.js';
import { makeMessages } from '../support/mail.js';
import { timeCalls } from '../support/probes.js';

export const SMALL = 10_000;
export const FLAT = { atMost: 1.5 };

export const counted = (count) => count.toLocaleString('en');

export const againstSmall = (work, [baseline, value], goal) => ({ work, value, baseline, unit: 'ms', goal });

export function timeEnqueue(products, { seed, rounds }) {
  const bodies = makeMessages({ seed, label: 'enqueue', count: 100 }).map(json);
  let made = 0;
  return timeCalls(products, rounds, ({ http }) => http.post('/v1/messages', bodies[made++ % bodies.length]));
}
