import { drive } from './load.js';
import { untilArrived } from './sinks.js';

export const progress = (text) => console.error(`  ${text}`);

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** A workload's part of `--count`. */
export const shareOf = ({ count }, share) => Math.max(2, Math.round(count * share));

/**
 * Warms each side up, then measures them in turn, with another going first in each round. `measure` is given the
 * side and `{ label, isWarmUp }`. Returns each side's results, in the order of `sides`.
 */
export async function interleave(sides, rounds, measure) {
  for (const side of sides) await measure(side, { label: 'warm', isWarmUp: true });
  const results = sides.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const turn of sides.keys()) {
      const index = (round + turn) % sides.length;
      results[index].push(await measure(sides[index], { label: `round${round + 1}`, isWarmUp: false }));
    }
  }
  return results;
}

/** Messages a second, from the first request to the last answer and to the last delivery. */
export async function deliver({ sink, ways }, messages, { way = 'single', stalled = false, clients } = {}) {
  const requests = await ways[way](messages);
  const before = sink.arrived();
  const start = performance.now();
  const rate = () => (1000 * messages.length) / (performance.now() - start);
  if (stalled) sink.stall();
  await drive(requests, clients);
  const accepted = rate();
  if (stalled) sink.resume();
  await untilArrived(sink, before + messages.length);
  const delivered = rate();
  sink.confirm(messages);
  return { accepted, delivered };
}
