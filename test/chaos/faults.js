import { sleep } from '../support/net.js';
import { DROP, KEEP_AND_DROP } from '../support/smtp-server.js';
import { LEASE } from './cluster.js';
import { stall } from './mail-server.js';

/** Past the lease, and past the silence after which a worker's connections go to the others. */
const LONG_FREEZE = 14_000;
/** The pauses between a message's retries add up to under 4 s. */
const PAST_RETRIES = 6000;

async function restart(member, signal, random) {
  const code = await member.stop(signal);
  if (signal === 'SIGTERM' && code) member.crashes.push(`${member.role} ended with ${code} on SIGTERM`);
  await sleep(random.between(0, 1000));
  await member.start();
}

const anyRunning = (members, random) => random.pick(members.filter((member) => member.run));

/** Slows the mail server for a moment, to catch a worker with messages on the wire. */
async function busyWorker({ cluster: { database, workers }, smtp }, random) {
  smtp.slowUntil = Date.now() + 700;
  await sleep(400);
  const leases = await database.query(
    `select lease from outbox_message where state = 'R' and leasedAt > ${Date.now() - 1000}`,
  );
  const busy = workers.filter(({ run, id }) => run && leases.some(({ lease }) => lease.startsWith(id)));
  return anyRunning(busy.length ? busy : workers, random);
}

async function freeze({ run: { child } }, time) {
  child.kill('SIGSTOP');
  await sleep(time);
  child.kill('SIGCONT');
}

/** An ERP transaction that writes mail directly, takes locks and commits late. On SQLite it locks everything. */
async function erpTransaction({ cluster: { database }, ledger }, random, time, lock) {
  const entries = Array.from({ length: 10 }, () => ledger.add(random));
  const rows = entries.map(({ refno, to }) => `(${refno}, '${to.join('; ')}', 'Direct', 'Body')`);
  let transaction;
  try {
    transaction = await database.begin();
    await transaction.query(`insert into _send (REFNO, EMAIL, SUBJECT, MAIL_CONTENT) values ${rows}`);
    if (lock) await transaction.query(lock);
    await sleep(time);
    await transaction.commit();
    for (const entry of entries) entry.accepted = true;
  } catch {
    // The ERP too can lose a deadlock or wait in vain, and then nothing was promised.
    await transaction?.rollback().catch(() => {});
  }
}

const outage =
  (script, time) =>
  async ({ smtp }, random) => {
    smtp.outage = script;
    await sleep(time ?? random.between(500, 2000));
    smtp.outage = undefined;
  };

const at = (wanted, reply) => (step) => (step === wanted ? reply : undefined);

const PROCESSES = {
  'kill an API': ({ cluster }, random) => restart(random.pick(cluster.apis), 'SIGKILL', random),
  'kill a worker': async (world, random) => restart(await busyWorker(world, random), 'SIGKILL', random),
  'restart a worker in good order': async (world, random) =>
    restart(await busyWorker(world, random), 'SIGTERM', random),
};

// These take turns: SQLite's lock is waited for synchronously, and a frozen process may hold it.
const HOLD_UPS = {
  'freeze an API': ({ cluster }, random) => freeze(anyRunning(cluster.apis, random), random.between(1000, 3000)),
  'freeze a worker past its lease': async (world, random) =>
    freeze(await busyWorker(world, random), !world.short && random.chance(0.3) ? LONG_FREEZE : LEASE + 1500),
  'lock the database': (world, random) =>
    erpTransaction(
      world,
      random,
      random.between(5500, 7000),
      world.cluster.relay && 'update outbox_account set version = version',
    ),
  'lock the waiting rows': (world, random) =>
    erpTransaction(world, random, random.between(500, 2000), `update _send set MPK = 'edited' where ACH = '0'`),
};

const REDIS = {
  'redis: flush': ({ cluster }) => cluster.redis.command('flushall'),
  async 'redis: stop'({ cluster: { redis } }, random) {
    await redis.close();
    await sleep(random.between(1000, 5000));
    await redis.start();
  },
  async 'redis: freeze'({ cluster: { redis } }, random) {
    redis.signal('SIGSTOP');
    await sleep(random.between(1000, 5000));
    redis.signal('SIGCONT');
  },
};

const SMTP = {
  'smtp: refuse the sender': outage(at('mail', '421 4.3.2 Closing down')),
  'smtp: put off every message': outage(at('message', '451 4.3.0 Storage is down')),
  'smtp: put off every message for longer than its retries': outage(
    at('message', '451 4.3.0 Storage is down'),
    PAST_RETRIES,
  ),
  'smtp: block the mailbox': outage(at('message', '550 5.1.8 Access denied, bad outbound sender')),
  'smtp: refuse all with an unknown reply': outage(at('rcpt', '554 Sending paused')),
  'smtp: quota spent': outage(at('message', '554 5.2.0 SubmissionQuotaExceededException')),
  'smtp: stall': outage((step) => (['rcpt', 'message'].includes(step) ? stall() : undefined)),
  'smtp: keep messages with no reply': outage((step, to) =>
    step === 'message' && !to[0].startsWith('spam') ? KEEP_AND_DROP : undefined,
  ),
  'smtp: drop every connection': (world, random) => {
    world.smtp.dropAll();
    return outage(at('connect', DROP))(world, random);
  },
};

const endpointOutage =
  (answer) =>
  async ({ feedback }, random) => {
    feedback.outage = answer;
    await sleep(random.between(1000, 6000));
    feedback.outage = undefined;
  };

const WEBHOOK = {
  'webhook: answer 500': endpointOutage(() => [500]),
  'webhook: drop the connection': endpointOutage(() => 'drop'),
  'webhook: stall': endpointOutage(() => sleep(3000).then(() => [504])),
};

const NETWORK = {
  async "cut the database's connections"({ cluster: { relay } }, random) {
    relay.set('refuse');
    await sleep(random.between(0, 2000));
    relay.set('pass');
  },
};

/** Faults after which the messages on the wire may go unrecorded until their lease has ended. */
export const STRANDING = ['kill a worker', ...Object.keys(HOLD_UPS), ...Object.keys(NETWORK)];

/** Runs the groups side by side. Each deals its faults in shuffled rounds, and finishes at least one round. */
export function injectFaults(world, randomFor, isOver) {
  // Connections are cut in turn with the hold-ups, which leaves a slow server the time to open new ones.
  const groups = [PROCESSES, { ...HOLD_UPS, ...(world.cluster.relay && NETWORK) }, REDIS, SMTP, WEBHOOK];
  const longestPause = world.short ? 5000 : 14_000;
  return groups.map(async (faults, index) => {
    const random = randomFor(`faults ${index}`);
    for (let round = 0; !round || !isOver(); round++) {
      for (const name of random.shuffled(Object.keys(faults))) {
        await sleep(random.between(2000, longestPause));
        if (round && isOver()) return;
        world.count(name);
        await faults[name](world, random);
      }
    }
  });
}
