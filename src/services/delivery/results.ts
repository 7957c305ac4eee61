// The first half of a round: what the sends that have ended mean for their messages and for the account.

import type { Account } from '../../config/accounts.js';
import type { AccountState, Load } from '../../domain/account-state.js';
import { observe } from '../../domain/blame.js';
import { applyEvidence } from '../../domain/doubt.js';
import { addLoad, NO_LOAD, noteUsage } from '../../domain/limits.js';
import { type Change, followedBy, type MessageRecord } from '../../domain/message.js';
import { SUPPRESSED } from '../../domain/recipients.js';
import type { RetryPolicy } from '../../domain/retry.js';
import { settle, wasRecorded } from '../../domain/settle.js';
import { countOutcome } from '../../domain/totals.js';
import { saysNoSuchAddress } from '../../mail/bounces/unknown-address.js';
import type { Batch } from '../../store/batch.js';
import { readUndecided } from '../../store/queue.js';
import { readRecords } from '../../store/records.js';
import type { SuppressionRow } from '../../store/tables.js';
import { suppress, suppression } from '../ledger/suppressions.js';
import type { Report } from './deliver.js';

export interface Occasion {
  account: Account;
  state: AccountState;
  retry: RetryPolicy;
  now: number;
}

export const loadOf = (sends: { recipients: number }[]): Load =>
  sends.reduce<Load>((load, { recipients }) => addLoad(load, { messages: 1, recipients }), NO_LOAD);

/** What the server turned away for now was not sent, and uses none of the account's quota. */
function usedQuota({ outcome, reachedOut }: Report): boolean {
  if (!reachedOut || !outcome) return false;
  const { blame = 'final' } = outcome.failure ?? outcome.refused[0] ?? {};
  return outcome.accepted.length > 0 || blame === 'final' || blame === 'unknown';
}

/** A record is almost always as it was claimed, so it is read again only after a conflict. */
async function recordsOf(batch: Batch, reports: Report[]): Promise<Map<number, MessageRecord>> {
  const claimed = new Map(reports.map(({ record }) => [record.id, record]));
  return batch.isRetry || claimed.size < reports.length ? readRecords(batch, [...claimed.keys()]) : claimed;
}

/** The addresses that the server says do not exist. With `redirectTo`, it was asked about another address. */
function unknownAddresses({ outcome, diverted, reachedOut, addressed }: Report, now: number): SuppressionRow[] {
  if (!outcome || diverted || !reachedOut) return [];
  const { refused, failure } = outcome;
  const [only, other] = addressed;
  const refusals = failure && only && !other ? [{ ...failure, address: only.address }] : refused;
  return refusals.flatMap(({ address, blame, reply }) =>
    blame === 'final' && !reply.startsWith(SUPPRESSED) && saysNoSuchAddress(reply)
      ? suppression('unknown_address', address, { detail: reply }, now)
      : [],
  );
}

export async function settleAll(
  batch: Batch,
  reports: Report[],
  { account, state, retry, now }: Occasion,
): Promise<Map<number, Change>> {
  const records = await recordsOf(batch, reports);
  const fresh = reports.filter((report) => !wasRecorded(records.get(report.record.id), report));
  const changes = new Map<number, Change>();
  for (const report of fresh) {
    const { outcome, reachedOut, record } = report;
    const ruling = outcome && reachedOut ? observe(state, report, outcome, now) : undefined;
    const earlier = changes.get(record.id);
    const change = settle(earlier?.record ?? records.get(record.id), report, {
      account: account.code,
      retry,
      ruling,
      now,
    });
    if (!change) continue;
    countOutcome(state.totals, change);
    changes.set(record.id, followedBy(earlier, change));
  }
  noteUsage(state, account, loadOf(fresh.filter(usedQuota)), now);
  await suppress(
    batch,
    fresh.flatMap((report) => unknownAddresses(report, now)),
  );
  return changes;
}

export const hasEvidenceToApply = ({ evidence }: AccountState): boolean => evidence.provenUpTo > evidence.appliedUpTo;

/** Decides up to `limit` of the failures that were waiting for the account to be shown to work. */
export async function applyAllEvidence(
  batch: Batch,
  limit: number,
  { account, state, retry, now }: Occasion,
): Promise<Change[]> {
  if (!hasEvidenceToApply(state) || limit < 1) return [];
  const { evidence } = state;
  const undecided = await readUndecided(batch, account.code, evidence.provenUpTo, limit);
  if (undecided.length < limit) evidence.appliedUpTo = evidence.provenUpTo;
  const changes = undecided.map((record) => applyEvidence(record, evidence, retry, now));
  for (const change of changes) countOutcome(state.totals, change);
  return changes;
}
