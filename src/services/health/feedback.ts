// Webhooks and mailboxes delay no mail, so their trouble is a warning.

import type { Config } from '../../config/config.js';
import type { Endpoint } from '../../config/webhooks.js';
import type { WebhookProgress } from '../../domain/webhook-progress.js';
import type { Session } from '../../store/store.js';
import { quote, withoutAddresses } from '../../text.js';
import { DAY, iso } from '../../time.js';
import { accountsWithMailbox, readMailboxProgress } from '../feedback/mailboxes.js';
import { readEndpointProgress } from '../webhooks/endpoints.js';

export interface FeedbackTrouble {
  webhooks: string[];
  mailboxes: string[];
}

function troubleOf(
  { name }: Endpoint,
  { pending = [], reason = '', givenUp }: Partial<WebhookProgress>,
  now: number,
): string[] {
  const oldest = pending.find(({ failures }) => failures);
  return [
    ...(oldest
      ? [
          `The webhook ${quote(name)} is failing: ${withoutAddresses(reason)}. Its oldest waiting event is from ${iso(oldest.happenedAt)}.`,
        ]
      : []),
    ...(givenUp && now - givenUp.lastAt < DAY
      ? [`The webhook ${quote(name)} did not take some events within three days. GET /v1/events still has them.`]
      : []),
  ];
}

export async function readFeedbackTrouble(config: Config, session: Session, now: number): Promise<FeedbackTrouble> {
  const webhooks = config.webhooks.map(async (endpoint) =>
    troubleOf(endpoint, (await readEndpointProgress(session, endpoint)) ?? {}, now),
  );
  const mailboxes = accountsWithMailbox(config).map(async (account) => {
    const failure = (await readMailboxProgress(session, account))?.failure;
    return failure
      ? [`The mailbox of account ${account.code} cannot be read, so its bounces are not seen: ${failure}`]
      : [];
  });
  const [ofWebhooks, ofMailboxes] = await Promise.all([Promise.all(webhooks), Promise.all(mailboxes)]);
  return { webhooks: ofWebhooks.flat(), mailboxes: ofMailboxes.flat() };
}
