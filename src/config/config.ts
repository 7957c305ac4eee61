import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { IANAZone } from 'luxon';
import type { RetryPolicy } from '../domain/retry.js';
import { invalid, Problem, SetupError } from '../errors.js';
import { readLocale } from '../locale.js';
import type { Address } from '../mail/addresses.js';
import type { SqlTask } from '../store/store.js';
import { quote } from '../text.js';
import { HOUR, MINUTE, SECOND } from '../time.js';
import { type Account, accountCode, readAccounts } from './accounts.js';
import { type Environment, readConfigFile } from './file.js';
import type { AccountEntry, AlertFormat, ApiKey, ConfigFile } from './schema.js';
import { smtpFromUrl } from './servers.js';
import { readSmtpServer, type SmtpServerSettings } from './smtp-server.js';
import { certificateOf, oneAddress, protectedUrl, sqlName, urlOf } from './values.js';
import { type Endpoint, readWebhooks, receiverUrl } from './webhooks.js';

/** The checked settings. Durations are in milliseconds. */
export interface Config {
  host: string;
  port: number;
  dataDir: string;
  database?: string;
  redisUrl?: string;
  timezone: string;
  locale: string;
  accounts: Map<string, Account>;
  defaultAccount: Account;
  /** No account is configured, so `accounts` holds the one that captures mail on a first run. */
  lacksAccounts: boolean;
  keys: ApiKey[];
  tasks: Map<string, SqlTask>;
  alerts: { webhook?: string; format: AlertFormat; heartbeat?: string; heartbeatEvery: number; stalledAfter: number };
  webhooks: Endpoint[];
  /** Where recipients reach the service, without a final slash. */
  publicUrl?: string;
  smtpServer?: SmtpServerSettings;
  retry: RetryPolicy;
  https?: { cert: string; key: string };
  lease: number;
  poll: number;
  redirectTo?: Address;
  runLogView?: string;
}

const FIRST_RUN_ACCOUNTS = { SYS: { from: 'ERP Outbox <outbox@example.invalid>', capture: true } };

const milliseconds = (seconds: number): number => Math.ceil(seconds * SECOND);

function accountEntries(file: ConfigFile, env: Environment, sends: boolean): Record<string, AccountEntry> {
  const entries = file.accounts ?? {};
  const { OUTBOX_SMTP_URL: url, OUTBOX_FROM: from } = env;
  if (from) oneAddress('OUTBOX_FROM', from);
  if (url) {
    if (!from) throw invalid('OUTBOX_FROM', 'is required with OUTBOX_SMTP_URL');
    if (Object.keys(entries).some((code) => accountCode(code) === 'SYS')) {
      throw invalid('OUTBOX_SMTP_URL', 'defines the account SYS, and so does the file; keep one');
    }
    return { ...entries, SYS: { from, smtp: smtpFromUrl(url) } };
  }
  if (Object.keys(entries).length) return entries;
  if (from) throw invalid('OUTBOX_SMTP_URL', 'is required with OUTBOX_FROM');
  if (env.OUTBOX_DATABASE && sends) {
    throw invalid(
      'accounts',
      'SQL Server needs one: set OUTBOX_SMTP_URL and OUTBOX_FROM, or give a test system an account with capture: true',
    );
  }
  return FIRST_RUN_ACCOUNTS;
}

function readKeys(file: ConfigFile, adminKey: string | undefined, accounts: Map<string, Account>): ApiKey[] {
  if (adminKey && adminKey.length < 16) throw invalid('OUTBOX_API_KEY', 'must have 16 characters or more');
  const keys: ApiKey[] = adminKey ? [{ name: 'admin', key: adminKey, scopes: ['admin'] }] : [];
  for (const [index, entry] of (file.keys ?? []).entries()) {
    const key = entry.key.trim();
    const unknown = entry.accounts?.find((code) => !accounts.has(accountCode(code)));
    if (unknown) throw invalid(`keys[${index}].accounts`, `${quote(unknown)} is not an account`);
    if (!/^[ -~]{16,}$/.test(key)) throw invalid(`keys[${index}].key`, 'must be 16 or more ASCII characters');
    if (keys.some((other) => other.key === key)) throw invalid(`keys[${index}].key`, 'is the same as another key');
    keys.push({ ...entry, key, accounts: entry.accounts?.map(accountCode) });
  }
  return keys;
}

function readTasks(file: ConfigFile): Map<string, SqlTask> {
  const tasks = new Map<string, SqlTask>();
  for (const [name, { procedure, sql, timeoutSeconds = 1800 }] of Object.entries(file.tasks ?? {})) {
    if (name === 'archive') throw invalid('tasks.archive', 'is the name of a built-in task');
    if (Boolean(procedure) === Boolean(sql)) throw invalid(`tasks.${name}`, 'needs either procedure or sql');
    const text = procedure ? sqlName(`tasks.${name}.procedure`, procedure) : (sql ?? '');
    tasks.set(name, { kind: procedure ? 'procedure' : 'query', text, timeout: milliseconds(timeoutSeconds) });
  }
  return tasks;
}

function readAlerts(entry: ConfigFile['alerts'] = {}): Config['alerts'] {
  const { webhook, format = 'json', heartbeat, heartbeatSeconds = 60, stalledMinutes = 15 } = entry;

  return {
    webhook: webhook && receiverUrl('alerts.webhook', webhook),
    heartbeat: heartbeat && receiverUrl('alerts.heartbeat', heartbeat),
    heartbeatEvery: milliseconds(heartbeatSeconds),
    format,
    stalledAfter: Math.ceil(stalledMinutes * MINUTE),
  };
}

function readPublicUrl(text: string): string {
  const url = protectedUrl('publicUrl', text);
  if (/[?#@]/.test(url) || url.length > 200)
    throw invalid('publicUrl', 'must be a short address such as https://mail.example.com/outbox');
  return url;
}

function assemble(env: Environment, sends: boolean): Config {
  const setting = (name: string): string | undefined => env[name]?.trim() || undefined;
  const path = setting('OUTBOX_CONFIG') ?? (existsSync('outbox.yaml') ? 'outbox.yaml' : undefined);
  const file = path ? readConfigFile(path, env) : {};
  const folders = { config: resolve(dirname(path ?? '.')), data: resolve(setting('OUTBOX_DATA_DIR') ?? 'data') };

  const port = setting('OUTBOX_PORT') ?? '8080';
  if (!/^\d+$/.test(port) || Number(port) > 65535) throw invalid('OUTBOX_PORT', `${quote(port)} is not a port number`);
  const timezone = file.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC';
  if (!IANAZone.isValidZone(timezone))
    throw invalid('timezone', `${quote(timezone)} is not a zone such as Europe/Warsaw`);
  const entries = accountEntries(file, env, sends);
  const accounts = readAccounts(entries, folders);
  const defaultAccount = file.defaultAccount
    ? accounts.get(accountCode(file.defaultAccount))
    : [...accounts.values()][0];
  if (!defaultAccount) throw invalid('defaultAccount', `must be one of ${[...accounts.keys()].join(', ')}`);
  const keys = readKeys(file, setting('OUTBOX_API_KEY'), accounts);
  const redisUrl = setting('OUTBOX_REDIS_URL');
  if (redisUrl) urlOf('OUTBOX_REDIS_URL', redisUrl, ['redis', 'rediss']);
  const { limit = 5, baseSeconds = 30, capSeconds = Math.max(480, baseSeconds), giveUpHours = 72 } = file.retry ?? {};
  if (capSeconds < baseSeconds) throw invalid('retry.capSeconds', 'must not be below retry.baseSeconds');

  return {
    host: setting('OUTBOX_HOST') ?? '127.0.0.1',
    port: Number(port),
    dataDir: folders.data,
    database: setting('OUTBOX_DATABASE'),
    redisUrl,
    timezone,
    locale: readLocale('locale', file.locale ?? 'en'),
    accounts,
    defaultAccount,
    lacksAccounts: entries === FIRST_RUN_ACCOUNTS,
    keys,
    smtpServer: file.smtpServer && readSmtpServer(file.smtpServer, keys, folders.config),
    tasks: readTasks(file),
    alerts: readAlerts(file.alerts),
    webhooks: readWebhooks(file.webhooks),
    publicUrl: file.publicUrl && readPublicUrl(file.publicUrl),
    retry: {
      limit,
      base: milliseconds(baseSeconds),
      cap: milliseconds(capSeconds),
      giveUp: Math.ceil(giveUpHours * HOUR),
    },
    https: file.https && certificateOf('https', file.https, folders.config),
    lease: milliseconds(file.leaseSeconds ?? 600),
    poll: milliseconds(file.pollSeconds ?? 1),
    redirectTo: file.redirectTo ? oneAddress('redirectTo', file.redirectTo) : undefined,
    runLogView: file.runLogView && sqlName('runLogView', file.runLogView),
  };
}

/** `sends` is false for commands that never send, which can do without an account. */
export function loadConfig(env: Environment, { sends = true } = {}): Config {
  try {
    return assemble(env, sends);
  } catch (error) {
    throw error instanceof Problem ? new SetupError(`Wrong configuration: ${error.message}`) : error;
  }
}
