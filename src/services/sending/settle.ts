import type { RetryPolicy } from '../../config.js';
import type { Outcome } from '../../mail/transport.js';
import type { Change } from '../../store/records.js';
import type { MessageRecord } from '../../store/tables.js';
import { type Fate, fatesOf, keyOf, withKnown } from '../messages/fates.js';
import { amend, backoff, conclude, unchanged } from '../messages/transitions.js';
import type { Attempt } from './deliver.js';

export interface Terms {
  account: string;
  retry: RetryPolicy;
  /** False when the account is at fault: the message then keeps its retries and its place in line. */
  spendsRetry: boolean;
  now: number;
}

function applyOutcome(fates: Fate[], { accepted, refused, failure }: Outcome): Fate[] {
  const replies = new Map<string, Omit<Fate, 'address'>>();
  for (const answer of accepted) replies.set(keyOf(answer), { status: 'sent', reply: answer.reply });
  for (const answer of refused)
    replies.set(keyOf(answer), { status: answer.final ? 'refused' : 'pending', reply: answer.reply });
  // A failure of the whole message is not laid to its recipients.
  const rest = failure && { reply: failure.reply };
  // A webhook may have told of a recipient before the send was recorded.
  return fates.map((fate) => {
    const answer = replies.get(keyOf(fate));
    const isOpen = fate.status === 'pending' || (fate.status === 'refused' && answer?.status === 'sent');
    return isOpen ? { ...fate, ...(answer ?? rest) } : fate;
  });
}

/** A send that outlived its lease. Its failures no longer count, but whoever it served has been served. */
function settleLate(
  record: MessageRecord,
  { addressed, diverted }: Attempt,
  accepted: Outcome['accepted'],
  { account, now }: Terms,
): Change {
  const detail = `${accepted[0]?.reply} (reported after the lease had ended)`;
  if (record.state === 'Y')
    return amend(unchanged(record), { possibleDuplicate: 1 }, now, { event: 'sent', account, detail });
  const fates = applyOutcome(withKnown(addressed, fatesOf(record)), { accepted, refused: [] });
  // The attempt that another worker has on the wire will not be counted when it ends.
  const attempts = record.attempts + (record.state === 'R' ? 1 : 0);
  const change = amend(unchanged(record), { diverted, recipients: JSON.stringify(fates) }, now);
  if (record.state === 'D' || !fates.some((fate) => fate.status === 'pending')) {
    return conclude(amend(change, { attempts }, now), fates, record.lastError, now, account);
  }
  return amend(change, {}, now, { event: 'failed', account, detail: `Only some recipients were served: ${detail}` });
}

/** What an attempt means for its message. Nothing, if it was recorded already or no longer counts. */
export function settle(record: MessageRecord | undefined, attempt: Attempt, terms: Terms): Change | undefined {
  const { outcome, addressed, diverted } = attempt;
  const { account, retry, spendsRetry, now } = terms;
  if (record?.messageId !== attempt.record.messageId) return undefined;
  if (record.lease !== attempt.record.lease)
    return outcome?.accepted.length ? settleLate(record, attempt, outcome.accepted, terms) : undefined;
  if (record.state !== 'R') {
    // Another worker's late success ended the message while this copy was on the wire.
    const repeated = record.state === 'Y' && record.leasedAt !== null && outcome?.accepted.length;
    return repeated ? settleLate({ ...record, leasedAt: null }, attempt, outcome.accepted, terms) : undefined;
  }
  if (!outcome) return amend(unchanged(record), { state: record.attempts ? 'F' : 'N', leasedAt: null }, now);

  const fates = applyOutcome(withKnown(addressed, fatesOf(record)), outcome);
  const pending = fates.find((fate) => fate.status === 'pending');
  const unfinished = outcome.failure
    ? !outcome.failure.final && (pending !== undefined || !fates.length)
    : pending !== undefined;
  const reason = outcome.failure?.reply ?? pending?.reply ?? outcome.refused[0]?.reply ?? null;
  const failures = record.failures + (unfinished && spendsRetry ? 1 : 0);
  const unknown = outcome.failure?.scope === 'unknown';
  const tried = unchanged({
    ...record,
    attempts: record.attempts + 1,
    failures,
    leasedAt: null,
    possibleDuplicate: unknown ? 1 : record.possibleDuplicate,
    diverted: outcome.accepted.length ? diverted : record.diverted,
  });
  if (!unfinished || failures > retry.limit) return conclude(tried, fates, reason, now, account);
  return amend(
    tried,
    {
      state: 'F',
      owed: 1,
      lastError: reason,
      recipients: JSON.stringify(fates),
      dueAt: spendsRetry ? now + backoff(retry, failures) : record.dueAt,
    },
    now,
    {
      event: 'failed',
      account,
      detail: unknown ? `${reason}. The server may have the message, so a retry may repeat it` : reason,
    },
  );
}
