// A table in which every row is waiting, as after a long outage of the mail server.
import { pino } from 'pino';
import { startAlone } from '../contenders/index.js';
import { productEnv } from '../contenders/product.js';
import { owned, scoped } from '../support/cleanup.js';
import { CONNECTIONS } from '../support/load.js';
import { interleave, median, milliseconds, shareOf } from '../support/measure.js';
import { timeCalls } from '../support/probes.js';
import { BACKLOG, seededFolder } from '../support/seed-rows.js';
import { countingSink, untilArrived } from '../support/sinks.js';
import { againstSmall, counted, FLAT, SMALL, timeEnqueue } from './flat.js';

const FEW = 1000;

// Imported late, so that a missing build is reported in words.
const built = (path) => import(`../../dist/${path}.js`);

async function openTick(folder) {
  const [{ openApp }, { loadConfig }, { PickUp }] = await Promise.all(
    ['app', 'config/config', 'services/erp-table/pick-up'].map(built),
  );
  const config = loadConfig(productEnv(await countingSink(), folder));
  const { core, work } = await owned(openApp(config, 'worker', pino({ enabled: false })));
  // With no time between polls, the sweep of a small table does not rest while that of a large one works.
  const pickUp = new PickUp({ ...core, config: { ...config, poll: 0 } });
  // At a time before any row is due, a tick has everything to look through and nothing to do.
  const now = Date.now() - 100 * BACKLOG.span;
  return async () => {
    const changed = (await pickUp.recent(now)) + (await pickUp.sweep(now));
    await work.sender.wakeDue(core.store.internal, now);
    if (changed) throw new Error(`A tick that should be idle changed ${changed} rows`);
  };
}

const timeTicks = (folders, rounds) =>
  scoped(async () => {
    const ticks = [];
    for (const folder of folders) ticks.push(await openTick(folder));
    // In pairs, since a sweep that has reached the end spends its next tick on finding that out.
    const pairs = await timeCalls(ticks, rounds, (tick) => tick().then(tick));
    return pairs.map((time) => time / 2);
  });

/** Milliseconds a message. The mail server runs only for the side that is being measured. */
async function timeDraining(products, options) {
  // The small backlog must last through every round.
  const count = Math.min(shareOf(options, 0.2), Math.floor(SMALL / (options.rounds + 2)) - 2 * CONNECTIONS);
  const times = await interleave(products, options.rounds, async ({ sink }) => {
    const before = sink.arrived();
    sink.resume();
    const time = await milliseconds(() => untilArrived(sink, before + count));
    sink.stall();
    return time / (sink.arrived() - before);
  });
  return times.map(median);
}

export async function backlog(options) {
  const { rows, rounds } = options;
  const folders = [];
  for (const size of [FEW, SMALL, rows]) folders.push(await seededFolder(BACKLOG, size));
  const [few, small, large] = folders;
  const ticks = await timeTicks([few, large], rounds);

  const products = [];
  for (const folder of [small, large]) {
    const sink = await countingSink();
    sink.stall();
    products.push(await startAlone(sink, options, { folder }));
  }
  const draining = await timeDraining(products, options);
  const enqueue = await timeEnqueue(products, options);
  const health = await timeCalls(products, rounds, ({ http }) => http.get('/health'));
  const memory = products[1].program.peakMegabytes();

  const against = (size, what) => `${counted(rows)} waiting against ${counted(size)}: ${what}`;
  return [
    againstSmall(against(FEW, 'an idle tick'), ticks, FLAT),
    againstSmall(against(SMALL, 'claiming, sending and settling a message'), draining, FLAT),
    againstSmall(against(SMALL, 'enqueue'), enqueue, FLAT),
    againstSmall(against(SMALL, '`/health`'), health, FLAT),
    { work: `${counted(rows)} waiting: peak memory while sending`, value: memory, unit: 'MB', goal: { atMost: 250 } },
  ];
}
