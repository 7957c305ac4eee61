import { createDatabase } from '../support/database.js';
import { freePort, sleep, startRelay } from '../support/net.js';
import { spawnOutbox, writeConfig } from '../support/process.js';
import { prepareRedis } from '../support/redis.js';

export const CONNECTIONS = 12;
export const LEASE = 4000;
export const RETRY_LIMIT = 5;
const STARTS = 10;

/** One place in the cluster, whose process is replaced when it is killed. */
class Member {
  /** What processes wrote before they ended without being told to. */
  crashes = [];

  constructor(role, env) {
    this.role = role;
    this.env = env;
  }

  /** A process that finds the database locked exits, and a supervisor would start it again. */
  async start(triesLeft = STARTS) {
    try {
      const run = await spawnOutbox(this.env, this.role);
      this.run = run;
      this.id = /"worker":"(\w+)"/.exec(run.stdout)[1];
      run.ended.then((code) => this.run === run && this.crashes.push(`${this.role} ended with ${code}: ${run.stderr}`));
    } catch (error) {
      if (!triesLeft || !error.message.startsWith('outbox serve ended')) throw error;
      await sleep(500);
      await this.start(triesLeft - 1);
    }
  }

  /** Resolves with the exit code. */
  async stop(signal) {
    const { run } = this;
    this.run = undefined;
    return run?.stop(signal);
  }
}

/** Puts a relay in front of SQL Server, so that its connections can be cut. */
async function behindRelay(connectionString) {
  const [server, host, port = 1433] = /(?:Server|Data Source)=(?:tcp:)?([^,;]+)(?:,(\d+))?/i.exec(connectionString);
  const relay = await startRelay(host, Number(port));
  return { relay, env: { OUTBOX_DATABASE: connectionString.replace(server, `Server=127.0.0.1,${relay.port}`) } };
}

/** Two APIs and three workers on one database and one Redis. Nothing runs until `start`. */
export async function prepareCluster(engine, smtpPort, { bounces, webhooks }) {
  const database = await createDatabase(engine);
  const redis = await prepareRedis();
  const { relay, env: relayed } = engine === 'mssql' ? await behindRelay(database.env.OUTBOX_DATABASE) : {};
  const account = { from: 'erp@example.test', smtp: { host: '127.0.0.1', port: smtpPort }, connections: CONNECTIONS };
  const envWith = (more) => ({
    ...database.env,
    ...relayed,
    OUTBOX_REDIS_URL: redis.url,
    OUTBOX_CONFIG: writeConfig(database.folder, {
      accounts: { SYS: { ...account, bounces } },
      retry: { limit: RETRY_LIMIT, baseSeconds: 0.25, capSeconds: 1 },
      leaseSeconds: LEASE / 1000,
      webhooks,
      ...more,
    }),
  });
  const smtpPorts = [await freePort(), await freePort()];
  const ports = [await freePort(), await freePort()];
  const apis = ports.map(
    (port, place) =>
      new Member('api', { ...envWith({ smtpServer: { port: smtpPorts[place] } }), OUTBOX_PORT: String(port) }),
  );
  const workers = Array.from({ length: 3 }, () => new Member('worker', envWith()));
  const members = [...apis, ...workers];
  return {
    database,
    redis,
    relay,
    apis,
    workers,
    members,
    smtpPorts,
    urls: ports.map((port) => `http://127.0.0.1:${port}`),
    async start() {
      const { code, stderr } = await database.migrate();
      if (code) throw new Error(`migrate failed: ${stderr}`);
      await redis.start();
      await Promise.all(members.map((member) => member.start()));
    },
    async close() {
      await Promise.all([...members.map((member) => member.stop('SIGKILL')), redis.close(), relay?.close()]);
      await database.close();
    },
  };
}
