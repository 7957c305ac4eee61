import { reasonOf } from '../errors.js';
import { freshStanding } from '../store/standings.js';
import { STATES } from '../store/tables.js';
import { plural, withoutAddresses } from '../text.js';
import { DAY, iso, SECOND } from '../time.js';
import { describeAccounts, waitingOn } from './accounts.js';
import type { Core } from './core.js';
import { isSending, STUCK_AFTER } from './monitors/mail-findings.js';
import { watchesMail } from './monitors/rules.js';
import type { Snapshot, Snapshots } from './snapshot.js';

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

export type RedisState = 'unused' | 'up' | 'away';

type Finding = [Level, string] | false | undefined | '' | 0;

const worst = (levels: Level[]): Level => LEVELS.findLast((level) => levels.includes(level)) ?? 'pass';

function check(findings: Finding[], figures: object = {}): Check {
  const found = findings.filter((finding) => typeof finding === 'object');
  return { status: worst(found.map(([level]) => level)), problems: found.map(([, text]) => text), ...figures };
}

function checkDatabase({ store }: Core, snapshot: Snapshot | undefined): Check {
  const trouble = snapshot ? !snapshot.isWritable && 'has taken no write for 20 s' : 'is away';
  return check([trouble && ['fail', `The database ${trouble}. No mail is taken or sent; the log has the cause.`]], {
    engine: store.engine,
  });
}

function checkSender({ config }: Core, { senders, lock, secondSenderAt, failingAlerts, at }: Snapshot): Check {
  const secondSender = secondSenderAt !== undefined && at - secondSenderAt < DAY;
  return check(
    [
      lock && ['fail', `Sending is locked. ${lock}`],
      !senders && ['fail', 'No worker has been alive for 20 s. Start one with `outbox serve`.'],
      secondSender && [
        'warn',
        'A waiting row was marked sent by someone else. A second sender may be running; stop it.',
      ],
      config.redirectTo && ['warn', 'redirectTo is set: no message reaches its real recipients.'],
      failingAlerts && ['warn', `The alert webhook is failing, with ${plural(failingAlerts, 'alert')} waiting.`],
    ],
    { workers: senders, locked: Boolean(lock), secondSender, redirecting: Boolean(config.redirectTo) },
  );
}

function checkAccounts(core: Core, { standings, depths, at }: Snapshot): Check {
  // Health needs no key, so it gives neither the name of the key that paused an account nor any address.
  const accounts = describeAccounts(core, standings, depths).map(
    ({ code, paused, manual, reason, waiting, carriedBy }) => ({
      code,
      paused,
      manual,
      waiting,
      carriedBy,
      reason: manual ? 'Paused by hand' : reason && withoutAddresses(reason),
    }),
  );
  const findings = accounts.map(({ code, paused, manual, reason, carriedBy }): Finding => {
    const waitedLong = (since: 'firstDueAt' | 'firstSinceAt'): boolean =>
      waitingOn(depths, code).some((depth) => at - depth[since] >= STUCK_AFTER);
    if (carriedBy) return ['warn', `Account ${code} is paused, and ${carriedBy} takes its mail: ${reason}`];
    if (paused)
      return [!manual && waitedLong('firstSinceAt') ? 'fail' : 'warn', `Account ${code} is paused: ${reason}`];
    const isStuck = waitedLong('firstDueAt') && !isSending(standings.get(code) ?? freshStanding(), at);
    return isStuck && ['fail', `Account ${code} has had mail due for 15 minutes and is not sending.`];
  });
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
  const waits = depths.filter(({ state }) => state === 'N' || state === 'F').map(({ firstDueAt }) => at - firstDueAt);
  return Math.max(0, ...waits) / SECOND;
}

function checkQueue(snapshot: Snapshot): Check {
  const count = (state: string): number =>
    snapshot.depths.reduce((sum, depth) => sum + (depth.state === state ? depth.total : 0), 0);
  const counts = Object.fromEntries(
    STATES.filter((state) => state !== 'Y' && state !== 'X').map((state) => [state, count(state)]),
  );
  return checkRules(
    snapshot.rules.filter(({ code }) => watchesMail(code)),
    { counts, oldestDueSeconds: Math.round(oldestDueSeconds(snapshot)) },
  );
}

export function judgeHealth(core: Core, snapshot: Snapshot | undefined, redis: RedisState, now: number): Health {
  const unknown = check([['fail', 'Unknown while the database is away.']]);
  const checks = {
    database: checkDatabase(core, snapshot),
    redis: check([redis === 'away' && ['warn', 'Redis is away. Jobs run inside each worker until it is back.']], {
      configured: redis !== 'unused',
      runner: redis === 'up' ? 'bullmq' : 'in-process',
    }),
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

export async function readHealth(core: Core, snapshots: Snapshots, redis: RedisState, now: number): Promise<Health> {
  const snapshot = await snapshots
    .read(now)
    .catch((error) => core.log.debug({ reason: reasonOf(error) }, 'No figures for health'));
  return judgeHealth(core, snapshot ?? undefined, redis, now);
}
