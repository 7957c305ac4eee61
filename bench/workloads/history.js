// A table that has been in use for a month: nine rows in ten are sent, and the tenth is dead.
import { sleep } from '../../test/support/net.js';
import { startAlone } from '../contenders/index.js';
import { json } from '../support/load.js';
import { randomFrom } from '../support/mail.js';
import { median, percentile, shareOf } from '../support/measure.js';
import { scrapeHealth, timeCalls } from '../support/probes.js';
import {
  COMMON_TEMPLATE,
  FIRST_RARE_TEMPLATE,
  GROUP_SIZE,
  HISTORY,
  recipientOf,
  seededFolder,
  TEMPLATE_SIZE,
} from '../support/seed-rows.js';
import { countingSink } from '../support/sinks.js';
import { againstSmall, counted, FLAT, SMALL, timeEnqueue } from './flat.js';

/** A wrong query that finds nothing would be quick. */
async function find(http, path) {
  const answer = JSON.parse(await http.get(path));
  if (!(answer.total ?? answer.items.length)) throw new Error(`${path} found nothing`);
}

async function againstSmallTable(products, options) {
  const random = randomFrom(`${options.seed} references`);
  const any = (rows, size) => random.between(0, Math.ceil(rows / size) - 1);
  const paths = [
    ['status by `refno`', (rows) => `/v1/status?refno=${1 + any(rows, 1)}`, FLAT],
    ['status by `refnoGroup`', (rows) => `/v1/status?refnoGroup=${1 + any(rows, GROUP_SIZE)}`, FLAT],
    [
      'status by `refnoTemplate`',
      (rows) => `/v1/status?refnoTemplate=${FIRST_RARE_TEMPLATE + any(rows, TEMPLATE_SIZE)}`,
      FLAT,
    ],
    ['status by a template that a fifth of all rows have', () => `/v1/status?refnoTemplate=${COMMON_TEMPLATE}`],
    ["a list's page", () => '/v1/messages', FLAT],
    ['a search by `address`', (rows) => `/v1/messages?address=${recipientOf(1 + any(rows, 1))}`, FLAT],
    ['a page of events', (rows) => `/v1/events?after=${any(rows - 50, 1)}`, FLAT],
  ];
  const rows = [];
  const add = (what, times, goal) =>
    rows.push(againstSmall(`${counted(options.rows)} rows against ${counted(SMALL)}: ${what}`, times, goal));
  const time = (call) => timeCalls(products, options.rounds, call);
  for (const [what, path, goal] of paths) add(what, await time(({ http, size }) => find(http, path(size))), goal);
  add('`/health`', await time(({ http }) => http.get('/health')), FLAT);
  add('enqueue', await timeEnqueue(products, options), FLAT);
  return rows;
}

/** Follows the cursor to the oldest row, as the console does when a search finds nothing recent. */
async function searchAll(http, query) {
  let found = 0;
  let cursor;
  do {
    const page = JSON.parse(await http.get(`/v1/messages?${query}${cursor ? `&cursor=${cursor}` : ''}`));
    found += page.items.length;
    cursor = page.nextCursor;
  } while (cursor);
  if (!found) throw new Error(`The search for ${query} found nothing`);
}

async function operatorsCalls(product, options) {
  const { http, size } = product;
  const rows = [];
  const add = (what, value, atMost) =>
    rows.push({ work: `${counted(size)} rows, a tenth dead: ${what}`, value, unit: 'ms', goal: atMost && { atMost } });
  const time = async (call) => (await timeCalls([product], options.rounds, call))[0];

  // By default this outlasts the time for which health keeps its figures, so that reading them afresh is counted.
  const scrapes = await scrapeHealth(product, () => sleep(Math.min(shareOf(options, 1.25), 30_000)));
  add('`/health`, median', median(scrapes));
  add('`/health`, 99th percentile', percentile(scrapes, 0.99), 20);
  add('`/health`, slowest', Math.max(...scrapes));

  for (const { code } of JSON.parse(await http.get('/v1/monitors')).items) {
    add(`evaluating ${code}`, await time(() => http.get(`/v1/monitors/${code}`)), 1000);
  }
  const grid = json({ refnos: Array.from({ length: 200 }, (_, place) => 1 + Math.floor((place * size) / 200)) });
  rows.push({
    work: `${counted(size)} rows: status of 200 REFNOs in one call, against one`,
    value: await time(() => http.post('/v1/status', grid)),
    baseline: await time(() => find(http, `/v1/status?refno=${size}`)),
    unit: 'ms',
    goal: { atMost: 10 },
  });
  for (const path of ['/v1/activity', '/v1/dead-letters', '/v1/accounts', '/v1/monitors']) {
    add(`\`${path}\``, await time(() => find(http, path)), 300);
  }
  const day = new Date(Date.now() - HISTORY.span / 2).toISOString().slice(0, 10);
  for (const [what, query] of [
    ['recipient', `recipient=${recipientOf(size - 100)}`],
    ['state D', 'state=D'],
    ['state Y', 'state=Y'],
    ['a date 15 days ago', `since=${day}&until=${day}`],
  ]) {
    add(`a search by ${what}`, await time(() => find(http, `/v1/messages?${query}`)), 300);
  }
  add('a search by a state that no row has', await time(() => http.get('/v1/messages?state=F')), 300);
  add('a search by recipient, every page', await time(() => searchAll(http, `recipient=${recipientOf(1)}`)));
  const dryRun = json({ filter: { state: 'D' }, dryRun: true });
  const countDead = async () => {
    const { count } = JSON.parse(await http.post('/v1/messages/requeue', dryRun));
    if (count !== Math.floor(size / 10)) throw new Error(`A dry run counted ${count} dead among ${size} rows`);
  };
  add("a bulk requeue's `dryRun`", await time(countDead), 300);
  return rows;
}

export async function history(options) {
  const products = [];
  for (const size of [SMALL, options.rows]) {
    const folder = await seededFolder(HISTORY, size);
    products.push({ size, ...(await startAlone(await countingSink(), options, { folder })) });
  }
  return [...(await againstSmallTable(products, options)), ...(await operatorsCalls(products[1], options))];
}
