// An account's health is kept apart from the fate of its messages, so that an outage costs them no retries.
import type { Account } from '../../config/accounts.js';
import type { RetryPolicy } from '../../config.js';
import type { Failure, Outcome } from '../../mail/transport.js';
import type { Fault, Standing } from '../../store/standings.js';
import { HOUR } from '../../time.js';
import { backoff } from '../messages/transitions.js';

const SUSPECTS_FOR_OUTAGE = 3;
/** After this long, failures that looked like an outage are laid to the messages again. */
const BENEFIT_OF_DOUBT = 72 * HOUR;

interface Occasion {
  isProbe: boolean;
  retry: RetryPolicy;
  now: number;
}

function noteFault(standing: Standing, kind: Fault['kind'], reason: string, { isProbe, retry, now }: Occasion): Fault {
  const earlier = standing.fault;
  // Sends that were already under way when the account paused are not probes.
  if (earlier && !isProbe) return earlier;
  const probes = earlier ? earlier.probes + 1 : 0;
  const since = earlier?.kind === kind ? earlier.since : now;
  standing.fault = { kind, reason, since, probes, lastProbeAt: now, nextProbeAt: now + backoff(retry, probes + 1) };
  return standing.fault;
}

/** Updates the standing with an attempt's outcome, and says whether the message pays for it with a retry. */
export function observe(
  standing: Standing,
  id: number,
  outcome: Outcome,
  occasion: Occasion,
): { spendsRetry: boolean } {
  const failures = outcome.failure ? [outcome.failure, ...outcome.refused] : outcome.refused;
  // A message that may have gone always pays, which bounds its repeats.
  const unknown = outcome.failure?.scope === 'unknown';
  const accountFailure = failures.find((failure) => failure.scope === 'account');
  if (outcome.accepted.length) {
    standing.suspects = [];
    standing.lastSentAt = occasion.now;
  }
  if (accountFailure) {
    noteFault(standing, 'account', accountFailure.reply, occasion);
    return { spendsRetry: unknown };
  }
  const suspect = outcome.accepted.length ? undefined : failures.find((failure) => failure.suspect);
  if (suspect) {
    standing.suspects = [...standing.suspects.filter((other) => other !== id), id].slice(-SUSPECTS_FOR_OUTAGE);
    if (standing.suspects.length === SUSPECTS_FOR_OUTAGE) {
      const fault = noteFault(standing, 'messages', suspect.reply, occasion);
      return { spendsRetry: unknown || occasion.now - fault.since > BENEFIT_OF_DOUBT };
    }
  }
  // Any other answer to a probe shows that the connection and the login work.
  if (outcome.accepted.length || (occasion.isProbe && standing.fault?.kind === 'account')) standing.fault = undefined;
  return { spendsRetry: true };
}

export function observeLogin(standing: Standing, failure: Failure | undefined, retry: RetryPolicy, now: number): void {
  if (!failure) standing.fault = undefined;
  else if (standing.fault) noteFault(standing, 'account', failure.reply, { isProbe: true, retry, now });
}

/** When a paused account is next tried. An untried message goes sooner if the fault may lie with the tried ones. */
export function nextProbe(fault: Fault, retry: RetryPolicy): { any: number; untried: number } {
  const untried =
    fault.kind === 'messages' ? Math.min(fault.lastProbeAt + retry.base, fault.nextProbeAt) : fault.nextProbeAt;
  return { any: fault.nextProbeAt, untried };
}

/** The account that sends this one's mail now: itself, a fallback, or none. A manual pause uses no fallback. */
export function carrierOf(
  code: string,
  accounts: Map<string, Account>,
  standings: Map<string, Standing>,
): string | undefined {
  const passed = new Set<string>();
  let current: string | undefined = code;
  while (current && !passed.has(current)) {
    const standing = standings.get(current);
    if (standing?.pausedBy) return undefined;
    if (!standing?.fault) return current;
    passed.add(current);
    current = accounts.get(current)?.fallback;
  }
  return undefined;
}
