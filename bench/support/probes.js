import { sleep } from '../../test/support/net.js';
import { httpClient } from './load.js';
import { interleave, median, milliseconds } from './measure.js';

const A_ROUND = { calls: 200, milliseconds: 250 };
const SCRAPE_EVERY = 20;

/** Each side's median time for a call, in milliseconds. A slow call is made fewer times. */
export async function timeCalls(sides, rounds, call) {
  const samples = await interleave(sides, rounds, async (side) => {
    const times = [];
    const stopAt = performance.now() + A_ROUND.milliseconds;
    while (times.length < A_ROUND.calls && performance.now() < stopAt) times.push(await milliseconds(() => call(side)));
    return times;
  });
  return samples.map((times) => median(times.flat()));
}

/** The times of /health while `work` lasts. Calls go by the clock, so a stall counts against all that it delays. */
export async function scrapeHealth({ port }, work) {
  const http = httpClient(port);
  const calls = [];
  let isOver = false;
  const working = work().finally(() => {
    isOver = true;
  });
  const scraping = async () => {
    while (!isOver) {
      calls.push(milliseconds(() => http.get('/health')).catch((error) => error));
      await sleep(SCRAPE_EVERY);
    }
  };
  await Promise.all([working, scraping()]);
  const times = await Promise.all(calls);
  const failure = times.find((time) => time instanceof Error);
  if (failure) throw failure;
  return times;
}
