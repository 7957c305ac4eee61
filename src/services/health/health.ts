import { isWaiting, STATES } from '../../domain/message.js';
import { reasonOf } from '../../errors.js';
import { plural, withoutAddresses } from '../../text.js';
import { DAY, iso, SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { describeAccounts } from '../delivery/accounts.js';
import { watchesMail } from '../monitors/rules.js';
import type { Stall } from '../webhooks/announcements.js';
import type { Snapshot, Snapshots } from './snapshot.js';
import { accountsWithWaitingMail, findAccountStalls, findFailingPasses, isOrphaned } from './stalls.js';

export const LEVELS = ['pass', 'warn', 'fail'] as const;
export type Level = (typeof LEVELS)[number];

export interface Check {
  status: Level;
  /** What is wrong, in plain words. */
  problems: string[];
  [figure: string]: unknown;
}

export interface Health {
  status: Level;
  checkedAt: string;
  checks: Record<'database' | 'redis' | 'sender' | 'accounts' | 'queue' | 'runs', Check>;
}

export type RedisState = 'unused' | 'up' | 'away' | 'not running jobs';

type Finding = [Level, string] | false | undefined | '' | 0;

const worst = (levels: Level[]): Level => LEVELS.findLast((level) => levels.includes(level)) ?? 'pass';

function check(findings: Finding[], figures: object = {}): Check {
  const found = findings.filter((finding) => typeof finding === 'object');
  return { status: worst(found.map(([level]) => level)), problems: found.map(([, text]) => text), ...figures };
}

function checkDatabase({ store }: Needs<'store'>, snapshot: Snapshot | undefined): Check {
  const trouble = snapshot ? !snapshot.isWritable && 'has taken no write for 20 s' : 'is unavailable';
  return check([trouble && ['fail', `The database ${trouble}. No mail is taken or sent; the log has the cause.`]], {
    engine: store.engine,
  });
}

function checkSender(
  core: Needs<'config'>,
  { senders, workers, lock, secondSenderAt, failingAlerts, feedback, at }: Snapshot,
): Check {
  const { config } = core;
  const secondSender = secondSenderAt !== undefined && Math.abs(at - secondSenderAt) < DAY;
  return check(
    [
      lock && ['fail', `Sending is locked. ${lock}`],
      !senders && ['fail', 'No worker has been alive for 20 s. Start one with `outbox serve`.'],
      ...findFailingPasses(core, workers).map(({ text }): Finding => ['fail', text]),
      secondSender && [
        'warn',
        'A waiting row was marked sent by someone else. A second sender may be running; stop it.',
      ],
      config.redirectTo && ['warn', 'redirectTo is set: no message reaches its real recipients.'],
      failingAlerts && ['warn', `The alert webhook is failing, with ${plural(failingAlerts, 'alert')} waiting.`],
      ...feedback.webhooks.map((text): Finding => ['warn', text]),
    ],
    { workers: senders, locked: Boolean(lock), secondSender, redirecting: Boolean(config.redirectTo) },
  );
}

function accountStalls(core: Needs<'config'>, snapshot: Snapshot): Stall[] {
  const { stuckHours = 0 } = snapshot.rules.find(({ code }) => code === 'MAILQ_STUCK')?.thresholds ?? {};
  return findAccountStalls(core, snapshot, stuckHours);
}

/** Why mail has stopped, for the webhook. */
export const findStalls = (core: Needs<'config'>, snapshot: Snapshot): Stall[] => [
  ...accountStalls(core, snapshot),
  ...findFailingPasses(core, snapshot.workers),
];

function checkAccounts(core: Needs<'config'>, snapshot: Snapshot): Check {
  const { accountStates, depths, workers } = snapshot;
  // Health needs no key, so it gives neither the name of the key that paused an account nor any address.
  const accounts = describeAccounts(core, accountStates, depths).map(
    ({ code, paused, manual, reason, waiting, carriedBy }) => ({
      code,
      paused,
      manual,
      waiting,
      carriedBy,
      reason: manual ? 'Paused by hand' : reason && withoutAddresses(reason),
    }),
  );
  const stalls = accountStalls(core, snapshot);
  const isStalled = (code: string): boolean => stalls.some(({ key }) => key === code);
  const findings = [
    ...stalls.map(({ text }): Finding => ['fail', text]),
    ...accounts.map(({ code, paused, reason, carriedBy }): Finding => {
      const relief = carriedBy ? `, and ${carriedBy} takes its mail` : '';
      return paused && !isStalled(code) && ['warn', `Account ${code} is paused${relief}: ${reason}`];
    }),
    ...snapshot.feedback.mailboxes.map((text): Finding => ['warn', text]),
    ...accountsWithWaitingMail(depths).map(
      (code): Finding =>
        isOrphaned(code, workers) &&
        !isStalled(code) && ['warn', `Mail waits for account ${code}, which no worker's configuration has.`],
    ),
    ...[...core.config.accounts.values()].map(
      ({ code, transport }): Finding =>
        transport.kind === 'capture' && ['warn', `Account ${code} captures its mail in files, and sends none.`],
    ),
  ];
  return check(findings, { paused: accounts.filter((account) => account.paused).length, accounts });
}

function checkRules(rules: Snapshot['rules'], figures: object = {}): Check {
  const findings = rules.map(({ code, counts, error }): Finding => {
    if (error) return ['warn', `${code} cannot be evaluated: ${withoutAddresses(error)}`];
    const found = Object.entries(counts).flatMap(([condition, count]) =>
      count ? [`${count} ${condition.replace('_', ' ')}`] : [],
    );
    return found.length > 0 && [counts.orphan_lock ? 'fail' : 'warn', `${code}: ${found.join(', ')}.`];
  });
  return check(findings, { hits: Object.fromEntries(rules.map((rule) => [rule.code, rule.total])), ...figures });
}

/** How long the message that has been due longest has waited. */
export function oldestDueSeconds({ depths, at }: Snapshot): number {
  const waits = depths.filter(({ state }) => isWaiting(state)).map(({ firstDueAt }) => at - firstDueAt);
  return Math.max(0, ...waits) / SECOND;
}

function checkQueue(snapshot: Snapshot): Check {
  const count = (state: string, figure: 'total' | 'acknowledged' = 'total'): number =>
    snapshot.depths.reduce((sum, depth) => sum + (depth.state === state ? depth[figure] : 0), 0);
  const counts = Object.fromEntries(
    STATES.filter((state) => state !== 'Y' && state !== 'X').map((state) => [state, count(state)]),
  );
  return checkRules(
    snapshot.rules.filter(({ code }) => watchesMail(code)),
    {
      counts,
      acknowledged: { D: count('D', 'acknowledged'), H: count('H', 'acknowledged') },
      oldestDueSeconds: Math.round(oldestDueSeconds(snapshot)),
    },
  );
}

function checkRedis(own: RedisState, workers: Snapshot['workers'] = []): Check {
  const redis = own === 'up' && workers.some(({ report }) => report.isRescuing) ? 'not running jobs' : own;
  return check(
    [
      redis === 'away' && [
        'warn',
        'Redis is unavailable or refuses writes. Jobs run inside each worker until it is back.',
      ],
      redis === 'not running jobs' && [
        'warn',
        'BullMQ is not running its jobs, so timers run the overdue ones. Its queue may be paused.',
      ],
    ],
    { configured: redis !== 'unused', runner: redis === 'up' ? 'bullmq' : 'in-process' },
  );
}

export function judgeHealth(
  core: Needs<'config' | 'store'>,
  snapshot: Snapshot | undefined,
  redis: RedisState,
  now: number,
): Health {
  const unknown = check([['fail', 'Unknown while the database is unavailable.']]);
  const checks = {
    database: checkDatabase(core, snapshot),
    redis: checkRedis(redis, snapshot?.workers),
    sender: snapshot ? checkSender(core, snapshot) : unknown,
    accounts: snapshot ? checkAccounts(core, snapshot) : unknown,
    queue: snapshot ? checkQueue(snapshot) : unknown,
    runs: snapshot ? checkRules(snapshot.rules.filter(({ code }) => !watchesMail(code))) : unknown,
  };
  return {
    status: worst(Object.values(checks).map(({ status }) => status)),
    checkedAt: iso(snapshot?.at ?? now),
    checks,
  };
}

export async function readHealth(
  core: Needs<'config' | 'store' | 'log'>,
  snapshots: Snapshots,
  redis: RedisState,
  now: number,
): Promise<Health> {
  const snapshot = await snapshots
    .read()
    .catch((error) => core.log.debug({ reason: reasonOf(error) }, 'No figures for health'));
  return judgeHealth(core, snapshot ?? undefined, redis, now);
}
