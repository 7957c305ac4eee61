// The entries that changes add to the feed. Each holds all that it says, since its message may change or go.

import { type FeedType, feedTypesOf, type References, referencesIn } from '../../domain/feed.js';
import type { Change, MessageRecord, State } from '../../domain/message.js';
import { assumedSent, type Recipient, recipientsOf, withKnown } from '../../domain/recipients.js';
import type { FeedRow } from '../../store/feed.js';
import { companyOf } from '../../store/keys.js';
import type { FeedEntry } from '../../store/tables.js';
import { iso } from '../../time.js';

export interface FeedEvent {
  id: string;
  type: FeedType;
  timestamp: string;
  data: References & {
    id: number;
    state: State;
    list: string | null;
    resendOf: number | null;
    recipients: Recipient[];
  };
}

type Told = Pick<MessageRecord, 'id' | 'account' | 'origin' | 'state' | 'refs' | 'list' | 'resendOf'>;

export function feedEntry(eventType: FeedType, message: Told, recipients: string, happenedAt: number): FeedEntry {
  const { id: sendId, account, origin, state, refs, list, resendOf } = message;
  const references = referencesIn(refs);
  const facts = JSON.stringify({ state, ...references, list: list ?? undefined, resendOf: resendOf ?? undefined });
  return { eventType, happenedAt, sendId, account, origin, company: companyOf(references.firma), facts, recipients };
}

function recipientsAfter({ record, addressed }: Change): string {
  if (!addressed) return record.recipients ?? '[]';
  const recipients = withKnown(addressed, recipientsOf(record));
  return JSON.stringify(record.state === 'Y' ? recipients.map(assumedSent) : recipients);
}

export const feedEntriesOf = (change: Change): FeedEntry[] =>
  feedTypesOf(change.events).map((type) =>
    feedEntry(type, change.record, recipientsAfter(change), change.record.changedAt),
  );

/** The time is part of the id, because a restored database gives out the same positions again. */
export const showFeedEvent = ({
  feedPosition,
  eventType,
  happenedAt,
  sendId,
  facts,
  recipients,
}: FeedRow): FeedEvent => ({
  id: `${feedPosition}-${happenedAt.toString(36)}`,
  type: eventType,
  timestamp: iso(happenedAt),
  data: { id: sendId, list: null, resendOf: null, ...JSON.parse(facts), recipients: JSON.parse(recipients) },
});
