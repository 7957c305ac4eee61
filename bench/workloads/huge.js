import { sleep } from '../../test/support/net.js';
import { startAlone } from '../contenders/index.js';
import { CONTENTS, makeMessages } from '../support/mail.js';
import { deliver, milliseconds } from '../support/measure.js';
import { scrapeHealth } from '../support/probes.js';
import { countingSink } from '../support/sinks.js';

const MESSAGES = 20;
const MOST_REFUSALS = 1000;

/** Twenty 20 MB messages, posted at once and sent over five connections. It runs once, since it reports the worst. */
export async function huge(options) {
  const product = await startAlone(await countingSink(), options, { connections: 5 });
  const messages = makeMessages({ seed: options.seed, label: 'huge', count: MESSAGES, content: CONTENTS.huge });
  let refusals = 0;
  // Past what it can hold the API answers 503, and a client comes back.
  const patiently = (request) => () =>
    request().catch(async (error) => {
      if (error.status !== 503 || ++refusals > MOST_REFUSALS) throw error;
      await sleep(1000);
      return patiently(request)();
    });
  const requests = product.ways.single(messages).map(patiently);
  let time;
  const scrapes = await scrapeHealth(product, async () => {
    time = await milliseconds(() => deliver({ ...product, ways: { single: () => requests } }, messages));
  });
  const row = (what, value, unit, goal) => ({ work: `Twenty 20 MB messages at once: ${what}`, value, unit, goal });
  return [
    row('peak memory', product.program.peakMegabytes(), 'MB', { atMost: 1000 }),
    row('slowest `/health`', Math.max(...scrapes), 'ms', { atMost: 1000 }),
    row('until the last arrived', time / 1000, 's'),
    row('answered 503 and posted again', refusals, 'times'),
  ];
}
