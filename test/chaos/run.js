// Puts mail through two APIs and three workers while everything around them fails, then checks the promise.
// The seed fixes the messages and the order of faults. How they interleave is up to the machine.
import { Command, InvalidArgumentError, Option } from 'commander';
import { ENGINES } from '../support/database.js';
import { canRunDovecot } from '../support/dovecot.js';
import { sleep } from '../support/net.js';
import { findProgram } from '../support/programs.js';
import { audit, readMessages } from './audit.js';
import { prepareCluster } from './cluster.js';
import { injectFaults, STRANDING } from './faults.js';
import { startFeedback } from './feedback.js';
import { startMailServer } from './mail-server.js';
import { randomOf } from './random.js';
import { Ledger, planTraffic } from './traffic.js';

/** Messages offered a second, low enough that the faults last as long as the sending does. */
const PACE = { sqlite: 400, mssql: 20 };
const SHORT = { seconds: 30, messages: { sqlite: 5000, mssql: 500 } };
/** A row that commits late may take a minute to be noticed. */
const STALLED_AFTER = 90_000;

function wholeNumber(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

function readOptions() {
  const command = new Command('npm run chaos --')
    .option('--seed <number>', 'fixes the messages and the order of faults', wholeNumber, 2027)
    .option('--messages <count>', 'how many to post (default: 100000)', wholeNumber)
    .addOption(new Option('--engine <name>', 'the database').choices(Object.keys(PACE)).default('sqlite'))
    .option('--short', 'every kind of fault, in about a minute')
    .parse();
  const { seed, engine, short, messages = short ? SHORT.messages[engine] : 100_000 } = command.opts();
  if (!ENGINES.includes(engine)) command.error('Set OUTBOX_TEST_MSSQL to the connection string of a test server.');
  if (!findProgram('redis-server')) command.error('redis-server is not on PATH.');
  if (!canRunDovecot()) command.error("It needs Debian's dovecot-imapd, and root to start it.");
  return { seed, engine, short, messages, seconds: Math.max(messages / PACE[engine], SHORT.seconds) };
}

/** A bad message dies only while other mail goes, so a little good mail keeps coming. */
async function addGoodMail(database, ledger) {
  const [{ failing }] = await database.query(`select count(*) as failing from outbox_message where state = 'F'`);
  if (!failing) return;
  const entry = ledger.add({ chance: () => false });
  await database.query(
    `insert into _send (REFNO, EMAIL, SUBJECT, MAIL_CONTENT) values (${entry.refno}, '${entry.to[0]}', 'Last', 'Body')`,
  );
  entry.accepted = true;
}

/** Waits for as long as the unfinished messages get fewer. The audit names any that are left. */
async function drain(database, ledger) {
  let fewest = Infinity;
  for (let progressAt = Date.now(); fewest && Date.now() - progressAt < STALLED_AFTER; await sleep(500)) {
    const [{ unfinished }] = await database.query(`
      select count(*) as unfinished from _send as s left join outbox_message as m on m.id = s.ID_SEND
      where m.id is null or m.state not in ('Y', 'D', 'X') or (m.owed = 1 and m.ach <> 'X')`);
    if (unfinished < fewest) [fewest, progressAt] = [unfinished, Date.now()];
    await addGoodMail(database, ledger);
  }
}

/** Waits until the bounces are read and the webhook has every event, or nothing moves any more. */
async function drainFeedback(database) {
  let last;
  for (let progressAt = Date.now(); Date.now() - progressAt < STALLED_AFTER; await sleep(500)) {
    const [{ unread, fed, progress }] = await database.query(`select progress,
      (select count(*) from outbox_message where state = 'Y' and bounced = 0 and recipients like '%"returned%') as unread,
      (select value from outbox_counter where name = 'feed') as fed from outbox_cursor where name = 'webhook erp'`);
    const { upTo, pending } = JSON.parse(progress);
    const left = unread + Number(fed) - upTo + pending.length;
    if (!left) return;
    if (left !== last) [last, progressAt] = [left, Date.now()];
  }
}

function printCounts(title, counts) {
  console.log(`\n${title}`);
  for (const [name, count] of counts) console.log(`${String(count).padStart(8)}  ${name}`);
}

/** Returns the number of checks that failed. */
function printChecks(breaches) {
  console.log('\nChecks');
  for (const [name, cases] of Object.entries(breaches)) {
    console.log(cases.length ? `  FAILED  ${name} (${cases.length})` : `      ok  ${name}`);
    for (const example of cases.slice(0, 3)) console.log(`          ${JSON.stringify(example)}`);
  }
  const failed = Object.values(breaches).filter((cases) => cases.length).length;
  console.log(`\n${Object.keys(breaches).length - failed} passed, ${failed} failed`);
  return failed;
}

const options = readOptions();
const randomFor = (name) => randomOf(options.seed, name);
const faults = new Map();
const retries = new Map();
const counter = (counts) => (name) => counts.set(name, (counts.get(name) ?? 0) + 1);
const ledger = new Ledger();
const makeRequests = planTraffic(ledger, randomFor('traffic'), options);
const feedback = await startFeedback();
const smtp = await startMailServer(randomFor('smtp'), counter(faults), feedback.bounce);
const cluster = await prepareCluster(options.engine, smtp.port, feedback);
// A frozen process would outlive an interrupted run.
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => Promise.all([cluster.close(), feedback.close()]).finally(() => process.exit(1)));

try {
  console.log(`Seed ${options.seed}: ${options.messages} messages on ${options.engine}`);
  await cluster.start();
  const startedAt = Date.now();
  const progress = setInterval(() => console.log(`${smtp.copies.size} addresses served so far`), 30_000).unref();
  let isOver = false;
  const traffic = makeRequests({
    urls: cluster.urls,
    smtpPorts: cluster.smtpPorts,
    ledger,
    count: counter(retries),
  }).finally(() => {
    isOver = true;
  });
  const world = { cluster, smtp, feedback, ledger, short: options.short, count: counter(faults) };
  // On a slow machine the faults could keep the traffic from ever ending.
  const hasHadEnough = () => isOver || Date.now() - startedAt > 2 * options.seconds * 1000;
  const results = await Promise.allSettled([traffic, ...injectFaults(world, randomFor, hasHadEnough)]);
  const calmAt = Date.now();
  await drain(cluster.database, ledger);
  await drainFeedback(cluster.database);
  clearInterval(progress);
  const seconds = (from, to) => Math.round((to - from) / 1000);
  console.log(`Faults for ${seconds(startedAt, calmAt)} s, then ${seconds(calmAt, Date.now())} s to finish`);
  const exitCodes = await Promise.all(cluster.members.map((member) => member.stop('SIGTERM')));

  const { figures, breaches } = audit({
    rows: await readMessages(cluster.database),
    entries: ledger.entries,
    copies: smtp.copies,
    events: feedback.events,
    strandings: STRANDING.reduce((sum, name) => sum + (faults.get(name) ?? 0), 0),
  });
  breaches['every request and every fault ran to its end'] = results.flatMap(({ reason }) => reason?.stack ?? []);
  breaches['no request got an answer that a fault does not excuse'] = ledger.wrongAnswers;
  breaches['no process ended unasked, and each stopped in good order'] = [
    ...cluster.members.flatMap((member) => member.crashes),
    ...exitCodes.filter((code) => code !== 0),
  ];
  if (options.engine === 'sqlite') {
    const verdicts = await cluster.database.query('pragma integrity_check');
    breaches['the database file is sound'] = verdicts.filter((row) => row.integrity_check !== 'ok');
  }
  printCounts('Faults', [...faults].sort());
  printCounts('Clients', [...retries].sort());
  printCounts('Messages', Object.entries(figures));
  process.exitCode = printChecks(breaches) ? 1 : 0;
} finally {
  await Promise.all([cluster.close(), smtp.close(), feedback.close()]);
}
