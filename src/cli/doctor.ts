import { Redis } from 'ioredis';
import { openCore } from '../app.js';
import type { Account } from '../config/accounts.js';
import { type Config, loadConfig } from '../config/config.js';
import type { Endpoint } from '../config/webhooks.js';
import { reasonOf } from '../errors.js';
import { tryWriting } from '../jobs/bullmq-runner.js';
import { createLog } from '../log.js';
import { withMailbox } from '../mail/mailbox.js';
import { connectionsTo } from '../mail/transports/connections.js';
import type { Core } from '../services/core.js';
import { refusalToCapture } from '../services/delivery/accounts.js';
import { compareShape } from '../services/erp-table/survey.js';
import { countRules } from '../services/monitors/evaluate.js';
import { readSendingLock } from '../services/presence.js';
import { whyUnreachable } from '../services/webhooks/call.js';
import { pendingScripts, SCHEMA_IS_MISSING } from '../store/open.js';
import { countdownTo, SECOND, within } from '../time.js';
import { print, printJson, table } from './output.js';

interface Finding {
  check: string;
  status: 'ok' | 'warn' | 'fail';
  detail: string;
}

const ok = (check: string, detail: string): Finding => ({ check, status: 'ok', detail });
const warn = (check: string, detail: string): Finding => ({ check, status: 'warn', detail });
const fail = (check: string, detail: string): Finding => ({ check, status: 'fail', detail });

const NO_ALERTS = 'Nobody would be told of a failure. Set alerts.webhook and alerts.heartbeat, and enable MAILQ_STUCK.';

function checkAudience({ alerts }: Config, anyRuleEnabled: boolean): Finding[] {
  if (alerts.webhook || alerts.heartbeat) return [];
  return [
    warn(
      'alerts',
      anyRuleEnabled
        ? 'Notices go only by mail, which is what may be broken. Set alerts.webhook or alerts.heartbeat.'
        : NO_ALERTS,
    ),
  ];
}

async function checkAlertUrls({ alerts }: Config): Promise<Finding[]> {
  const names = (['webhook', 'heartbeat'] as const).filter((name) => alerts[name]);
  const failures = await Promise.all(
    names.map(async (name) => {
      const reason = await whyUnreachable(alerts[name] ?? '');
      return reason
        ? [fail('alerts', `Nothing answers at alerts.${name}: ${reason}. Check the URL, the firewall and HTTPS_PROXY.`)]
        : [];
    }),
  );
  return failures.flat().length || !names.length ? failures.flat() : [ok('alerts', names.join(' and '))];
}

async function checkTasks({ config, store }: Core): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [name, task] of config.tasks) {
    const reason = await store.checkTask(task);
    // Until the first start, the embedded database has no tables for a task to read.
    const isTooEarly = reason?.startsWith('no such table') && !(await store.schemaVersion());
    findings.push(
      reason && !isTooEarly
        ? fail(`task ${name}`, `${reason}. Correct it in the configuration.`)
        : ok(`task ${name}`, 'compiles'),
    );
  }
  return findings;
}

async function checkDatabase(core: Core): Promise<Finding[]> {
  const { store, config } = core;
  const connected = ok('database', store.engine === 'mssql' ? 'SQL Server answers' : `embedded, in ${config.dataDir}`);
  if ((await pendingScripts(store)).length) {
    const schema =
      store.engine === 'mssql'
        ? fail('schema', SCHEMA_IS_MISSING)
        : ok('schema', 'is created or upgraded at the next start');
    return [connected, schema, ...checkAudience(config, false)];
  }
  const { failures, warnings } = await store.checkSetup();
  if (failures.length)
    return [
      connected,
      ...failures.map((failure) => fail(store.engine === 'mssql' ? 'permissions' : 'database', failure)),
    ];
  const lock = await readSendingLock(store);
  const refusal = await refusalToCapture(core);
  const { missingColumns, missingIndexes } = compareShape(await store.describeSendTable());
  const rules = await countRules(core, Date.now());
  return [
    connected,
    missingColumns.length
      ? fail('schema', `_send lacks the columns ${missingColumns.join(', ')}. Add them.`)
      : ok('schema', 'is up to date'),
    ...(missingIndexes.length
      ? [warn('schema', `_send has no index on ${missingIndexes.join('; ')}. Add them, or searches will scan.`)]
      : []),
    ok('permissions', 'suffice'),
    ...warnings.map((warning) => warn('database', warning)),
    ...(refusal ? [fail('accounts', refusal)] : []),
    lock ? fail('sending', lock) : ok('sending', 'is not locked'),
    ...rules.flatMap(({ code, error }) =>
      error ? [fail(code, `${error}. Check runLogView, its columns and the right to read it.`)] : [],
    ),
    ...checkAudience(
      config,
      rules.some((rule) => rule.enabled),
    ),
  ];
}

async function checkStore(config: Config): Promise<Finding[]> {
  let core: Core | undefined;
  try {
    core = await openCore(config, createLog('stderr'));
    return [...(await checkDatabase(core)), ...(await checkTasks(core))];
  } catch (error) {
    const fix = config.database
      ? 'Check OUTBOX_DATABASE: the server, the login, and Encrypt or TrustServerCertificate.'
      : 'Check OUTBOX_DATA_DIR.';
    return [fail('database', `${reasonOf(error)} ${fix}`), ...checkAudience(config, false)];
  } finally {
    await core?.store.close();
  }
}

async function checkRedis(url: string | undefined): Promise<Finding> {
  if (!url) return ok('redis', 'is not configured; jobs run in the process');
  const redis = new Redis(url, { retryStrategy: () => null });
  try {
    const refused = new Promise<never>((_, reject) => redis.on('error', reject));
    const asked = tryWriting(redis).then(() => redis.info('memory'));
    const info = await within(5 * SECOND, Promise.race([refused, asked]), () => new Error('No answer'));
    return /maxmemory_policy:(?!noeviction)/.test(info)
      ? warn('redis', 'It may evict jobs. Set maxmemory-policy to noeviction.')
      : ok('redis', 'answers');
  } catch (error) {
    return fail(
      'redis',
      `${reasonOf(error)}. Start Redis and let it take writes, or correct or unset OUTBOX_REDIS_URL.`,
    );
  } finally {
    redis.disconnect();
  }
}

async function checkAccount({ code, transport }: Account): Promise<Finding> {
  const check = `account ${code}`;
  const connection = connectionsTo(transport)();
  const failure = await connection.verify(countdownTo(Date.now() + 20 * SECOND));
  await connection.close();
  if (!failure)
    return transport.kind === 'capture'
      ? warn(check, `Mail is captured in ${transport.folder}, not sent. Configure smtp or mailgun.`)
      : ok(check, 'connects and logs in');
  const { reply } = failure;
  const fixes = {
    capture: 'Make the data folder writable.',
    mailgun: 'Check apiKey and domain, and that url is of the right region.',
    smtp: /offers only|another name/.test(reply)
      ? ''
      : /certificate|TLS|SSL/i.test(reply)
        ? 'Check tls and the port; give a private CA in ca.'
        : /login|auth/i.test(reply)
          ? 'Check user and password, or oauth2.'
          : 'Check host, port and the firewall.',
  };
  return fail(check, `${reply}. ${fixes[transport.kind]}`.trim());
}

async function checkMailbox({ code, bounces }: Account): Promise<Finding[]> {
  if (!bounces) return [];
  const check = `bounces of ${code}`;
  return withMailbox(bounces.mailbox, async () => [ok(check, `logs in and opens ${bounces.mailbox.folder}`)]).catch(
    (error) => [fail(check, `${reasonOf(error)}. Check bounces.imap: host, port, tls, the login and folder.`)],
  );
}

async function checkEndpoint({ name, url }: Endpoint): Promise<Finding> {
  const check = `webhook ${name}`;
  const reason = await whyUnreachable(url);
  return reason
    ? fail(check, `Nothing answers: ${reason}. Check the URL, the firewall and HTTPS_PROXY.`)
    : ok(check, 'its host answers');
}

async function examine(): Promise<Finding[]> {
  let config: Config;
  try {
    config = loadConfig(process.env);
  } catch (error) {
    return [fail('configuration', reasonOf(error))];
  }
  const found = await Promise.all([
    checkStore(config),
    checkRedis(config.redisUrl),
    checkAlertUrls(config),
    ...[...config.accounts.values()].map(checkAccount),
    ...[...config.accounts.values()].map(checkMailbox),
    ...config.webhooks.map(checkEndpoint),
  ]);
  return [
    config.redirectTo
      ? warn('configuration', 'redirectTo is set, so no message reaches its real recipients.')
      : ok('configuration', 'is valid'),
    ...found.flat(),
  ];
}

export async function doctor({ json }: { json?: boolean }): Promise<number> {
  const checks = await examine();
  const isWell = checks.every(({ status }) => status !== 'fail');
  if (json) printJson({ ok: isWell, checks });
  else print(table(checks.map(({ status, check, detail }) => [status.toUpperCase(), check, detail])));
  return isWell ? 0 : 1;
}
