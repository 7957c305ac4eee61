import { sleep, until } from '../../test/support/net.js';
import { startAlone } from '../contenders/index.js';
import { scoped } from '../support/cleanup.js';
import { drive, httpClient } from '../support/load.js';
import { makeMessages } from '../support/mail.js';
import { deliver, interleave, median, shareOf } from '../support/measure.js';
import { countingSink } from '../support/sinks.js';

const WAITERS = 1000;

/** Each client waits on a message of its own, so no query is shared. Resolves with a check that all still wait. */
async function startWaiting(product, references) {
  const http = httpClient(product.port, WAITERS);
  let failure;
  async function keepWaiting(refno) {
    while (!failure) await http.get(`/v1/status?refno=${refno}&wait=60`);
  }
  for (const refno of references) {
    keepWaiting(refno).catch((error) => {
      failure = error;
    });
  }
  await until(() => failure || http.pool.stats.running === WAITERS);
  // Their first answers are read before they begin to wait, and that is not what is measured.
  await product.http.get('/health/live');
  await sleep(1000);
  return () => {
    if (failure) throw failure;
  };
}

export async function wait(options) {
  const { seed, rounds } = options;
  const product = await startAlone(await countingSink(), options);
  const sendAt = new Date(Date.now() + 86_400_000).toISOString();
  const awaited = makeMessages({ seed, label: 'awaited', count: WAITERS }).map((message, index) => ({
    ...message,
    refno: index + 1,
    sendAt,
  }));
  await drive(product.ways.batch(awaited));
  const sides = [[], awaited.map(({ refno }) => refno)];
  const [without, withWaiters] = await interleave(sides, rounds, (references, { label, isWarmUp }) =>
    scoped(async () => {
      const check = references.length ? await startWaiting(product, references) : undefined;
      const count = shareOf(options, isWarmUp ? 0.2 : 0.6);
      const { delivered } = await deliver(product, makeMessages({ seed, label, count }));
      check?.();
      return delivered;
    }),
  );
  return [
    {
      work: 'Delivered with 1,000 clients in `wait`, against none',
      value: median(withWaiters),
      baseline: median(without),
      unit: 'a second',
      goal: { atLeast: 0.9 },
    },
  ];
}
