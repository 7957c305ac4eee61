import { sleep } from '../../test/support/net.js';
import { startContenders } from '../contenders/index.js';
import { makeMessages, randomFrom } from '../support/mail.js';
import { deliver, interleave, median, percentile, shareOf } from '../support/measure.js';
import { recordingSink, untilArrived } from '../support/sinks.js';

async function oneAtATime({ sink, ways }, messages, random) {
  const times = [];
  for (const [index, request] of ways.single(messages).entries()) {
    // Long enough for the last send to be recorded, and uneven so as not to fall in step with a timer.
    await sleep(random.between(5, 15));
    const total = sink.arrived() + 1;
    const start = performance.now();
    await request();
    await untilArrived(sink, total);
    times.push(sink.arrivalOf(messages[index]) - start);
  }
  sink.confirm(messages);
  return times;
}

/** From POST to the end of the data at the mail server, with nothing else to do and the connections open. */
export async function latency(options) {
  const { seed, rounds } = options;
  const contenders = await startContenders(options, recordingSink);
  const samples = await interleave(contenders, rounds, async (contender, { label, isWarmUp }) => {
    const messages = makeMessages({ seed, label, count: shareOf(options, isWarmUp ? 0.125 : 0.0125) });
    return isWarmUp ? deliver(contender, messages) : oneAtATime(contender, messages, randomFrom(`${seed} ${label}`));
  });
  const row = (what, summarise) => ({
    work: `Milliseconds from POST to the mail server when idle, ${what} of ${samples[0]?.flat().length ?? 0}`,
    goal: { atMost: 1 },
    figures: Object.fromEntries(contenders.map(({ name }, index) => [name, summarise(samples[index].flat())])),
  });
  return [row('median', median), row('99th percentile', (times) => percentile(times, 0.99))];
}
