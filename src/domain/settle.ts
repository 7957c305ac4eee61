// What the outcome of an attempt means for its message.
import { plural } from '../text.js';
import { HOUR } from '../time.js';
import { afterDoubt, type Ruling } from './doubt.js';
import { amend, type Change, type MessageRecord, unchanged } from './message.js';
import type { Outcome } from './outcome.js';
import { addressKey, domainOf, isPending, type Recipient, recipientsOf, withKnown } from './recipients.js';
import { backoff, type RetryPolicy } from './retry.js';
import { conclude, returnLease, withoutLastRetry } from './transitions.js';

/** One attempt, waiting to be recorded. It holds no body, so that it costs little while the database is unavailable. */
export interface Attempt {
  /** The record as it was claimed. */
  record: MessageRecord;
  addressed: Recipient[];
  /** Absent if the attempt could not begin. */
  outcome?: Outcome;
  diverted: MessageRecord['diverted'];
  /** Of the copy that was written. */
  proof?: string;
}

export interface Terms {
  account: string;
  retry: RetryPolicy;
  /** Absent unless the failure is doubtful or unknown and the server had a part in it. */
  ruling?: Ruling;
  now: number;
}

function applyOutcome(recipients: Recipient[], { accepted, refused, failure }: Outcome): Recipient[] {
  const replies = new Map<string, Omit<Recipient, 'address'>>();
  for (const answer of accepted) replies.set(addressKey(answer), { status: 'sent', reply: answer.reply });
  for (const answer of refused)
    replies.set(addressKey(answer), { status: answer.blame === 'final' ? 'refused' : 'pending', reply: answer.reply });
  // A failure of the whole message is not laid to its recipients.
  const rest = failure && { reply: failure.reply };
  // A webhook may have told of a recipient before the send was recorded.
  return recipients.map((recipient) => {
    const answer = replies.get(addressKey(recipient));
    const isOpen = isPending(recipient) || (recipient.status === 'refused' && answer?.status === 'sent');
    return isOpen ? { ...recipient, ...(answer ?? rest) } : recipient;
  });
}

/** A send that outlived its lease. Its failures no longer count, but whoever it served has been served. */
function settleLate(
  change: Change,
  { addressed, diverted, proof }: Attempt,
  accepted: Outcome['accepted'],
  { account, now }: Terms,
): Change {
  const { record } = change;
  const detail = `${accepted[0]?.reply} (reported after the lease had ended)`;
  const by = { account, served: accepted.map(({ address }) => address) };
  if (record.state === 'Y') return amend(change, { possibleDuplicate: 1 }, now, { event: 'sent', ...by, detail });
  const recipients = applyOutcome(withKnown(addressed, recipientsOf(record)), { accepted, refused: [] });
  const noted = amend(change, { diverted, proof: proof ?? null, recipients: JSON.stringify(recipients) }, now);
  if (record.state !== 'D' && recipients.some(isPending))
    return amend(noted, {}, now, { event: 'failed', ...by, detail: `Only some recipients were served: ${detail}` });
  // The attempt that another worker has on the wire will not be counted when it ends.
  const attempts = record.attempts + (record.state === 'R' ? 1 : 0);
  return conclude(amend(noted, { attempts }, now), recipients, record.lastError, now, by);
}

/** What an attempt that left someone waiting does to the message's retries and due time. */
function costOf(record: MessageRecord, { failure }: Outcome, terms: Terms): ReturnType<typeof afterDoubt> {
  const { ruling, account, retry, now } = terms;
  if (ruling) return afterDoubt(record, ruling, account, retry, now);
  // The message keeps its retries and its place in line.
  if (failure?.blame === 'account') return { values: {}, isTooOld: false };
  // The message could not be prepared, which no server had a part in.
  const failures = record.failures + 1;
  return { values: { failures, dueAt: now + backoff(retry, failures) }, isTooOld: false };
}

function settleInTime(record: MessageRecord, attempt: Attempt, outcome: Outcome, terms: Terms): Change {
  const { account, retry, now } = terms;
  const { failure, accepted, refused } = outcome;
  const recipients = applyOutcome(withKnown(attempt.addressed, recipientsOf(record)), outcome);
  const pending = recipients.find(isPending);
  const reason = failure?.reply ?? pending?.reply ?? refused[0]?.reply ?? null;
  const isUnknown = failure?.blame === 'unknown';
  const by = { account, served: accepted.map(({ address }) => address) };
  const tried = amend(
    unchanged(record),
    {
      attempts: record.attempts + 1,
      leasedAt: null,
      possibleDuplicate: isUnknown ? 1 : record.possibleDuplicate,
      diverted: accepted.length ? (attempt.diverted ?? record.diverted) : record.diverted,
      proof: accepted.length ? (attempt.proof ?? null) : record.proof,
    },
    now,
  );
  const isUnfinished = failure ? failure.blame !== 'final' && (pending || !recipients.length) : pending;
  if (!isUnfinished) return conclude(tried, recipients, reason, now, by);

  const { values, isTooOld } = costOf(record, outcome, terms);
  const charged = amend(tried, values, now);
  if (charged.record.failures > retry.limit)
    return conclude(withoutLastRetry(charged, now), recipients, reason, now, by);
  if (isTooOld)
    return conclude(charged, recipients, `Not sent within ${plural(retry.giveUp / HOUR, 'hour')}: ${reason}`, now, by);
  const detail = isUnknown ? `${reason}. The server may have the message, so a retry may repeat it` : reason;
  return amend(
    charged,
    {
      state: 'F',
      writeBackPending: 1,
      lastError: reason,
      recipients: JSON.stringify(recipients),
      domain: domainOf(recipients),
    },
    now,
    { event: 'failed', ...by, detail },
  );
}

/** An attempt is reported again if the answer to its commit was lost. */
export const wasRecorded = (record: MessageRecord | undefined, attempt: Attempt): boolean =>
  record?.lease === attempt.record.lease && record.leasedAt === null;

/** Nothing, if the attempt was recorded already or no longer counts. */
export function settle(record: MessageRecord | undefined, attempt: Attempt, terms: Terms): Change | undefined {
  const { outcome } = attempt;
  if (record?.messageId !== attempt.record.messageId) return undefined;
  if (record.lease === attempt.record.lease && record.state === 'R')
    return outcome ? settleInTime(record, attempt, outcome, terms) : returnLease(record, terms.now);
  if (!outcome?.accepted.length) return undefined;
  if (record.lease !== attempt.record.lease) return settleLate(unchanged(record), attempt, outcome.accepted, terms);
  // Another worker's late success ended the message while this copy was on the wire.
  if (record.state !== 'Y' || record.leasedAt === null) return undefined;
  return settleLate(amend(unchanged(record), { leasedAt: null }, terms.now), attempt, outcome.accepted, terms);
}
