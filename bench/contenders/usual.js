import { fileURLToPath } from 'node:url';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { freePort } from '../../test/support/net.js';
import { KEY } from '../../test/support/process.js';
import { prepareRedis } from '../../test/support/redis.js';
import { owned, tempFolder } from '../support/cleanup.js';
import { CONNECTIONS, httpClient, httpWays, inBatches } from '../support/load.js';
import { startProgram } from '../support/program.js';

const SERVER = fileURLToPath(new URL('usual-server.js', import.meta.url));
const SYNCED = ['--save', '', '--appendonly', 'yes', '--appendfsync', 'always'];
const queueName = 'mail';
const jobOptions = { attempts: 6, backoff: { type: 'exponential', delay: 30_000 }, removeOnComplete: true };

/** The like of direct rows: the ERP adds jobs to Redis itself. */
async function directJobs(redisUrl, messages) {
  const connection = new Redis(redisUrl);
  owned({ close: () => connection.disconnect() });
  const queue = new Queue(queueName, { connection, defaultJobOptions: jobOptions });
  await queue.waitUntilReady();
  return inBatches(messages.map((data) => ({ name: 'mail', data }))).map((jobs) => () => queue.addBulk(jobs));
}

export async function startUsual(sink) {
  const redis = await (await owned(prepareRedis([...SYNCED, '--dir', tempFolder()]))).start();
  const port = await freePort();
  const smtp = { port: sink.port, ca: sink.ca };
  const settings = { port, key: KEY, redisUrl: redis.url, queueName, jobOptions, smtp, connections: CONNECTIONS };
  await startProgram(process.execPath, [SERVER, JSON.stringify(settings)], { port });
  return { sink, ways: { ...httpWays(httpClient(port)), direct: (messages) => directJobs(redis.url, messages) } };
}
