// Posts the feed to the endpoints of the setting `webhooks`.

import { Webhook } from 'standardwebhooks';
import type { Endpoint } from '../../config/webhooks.js';
import {
  afterPosts,
  duePosts,
  isResting,
  MOST_PENDING,
  type Pending,
  type PostResult,
  type WebhookProgress,
} from '../../domain/webhook-progress.js';
import { readCursor } from '../../store/cursors.js';
import { type FeedRow, readFeed, readFeedAt, readFeedEnd } from '../../store/feed.js';
import { companyOf } from '../../store/keys.js';
import type { Session } from '../../store/store.js';
import { SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { createCursor, holdCursor, readProgress } from '../cursors.js';
import { showFeedEvent } from '../ledger/feed.js';
import { type CallFailure, postJson } from './call.js';

const POSTS_AT_ONCE = 16;
/** A step takes no further message after this time, so that its results are saved. */
const STEP_TIME = 5 * SECOND;
const GONE = 'HTTP 410';

const cursorOf = ({ name }: Endpoint): string => `webhook ${name}`;

export const readEndpointProgress = (session: Session, endpoint: Endpoint): Promise<WebhookProgress | undefined> =>
  readProgress(session, cursorOf(endpoint));

/** A new endpoint gets what happens from now on. */
export async function registerEndpoints({ config, store }: Needs<'config' | 'store'>): Promise<void> {
  await store.change(async (batch) => {
    for (const endpoint of config.webhooks)
      await createCursor(batch, cursorOf(endpoint), {
        upTo: await readFeedEnd(batch),
        pending: [],
      } satisfies WebhookProgress);
  });
}

/** The position up to which no endpoint waits for an event. */
export async function readPostedPosition({ config, store }: Needs<'config' | 'store'>): Promise<number> {
  const all = await Promise.all(config.webhooks.map((endpoint) => readEndpointProgress(store.internal, endpoint)));
  const positions = all.flatMap((progress) =>
    progress ? (progress.pending[0]?.position ?? progress.upTo + 1) - 1 : [],
  );
  return Math.min(await readFeedEnd(store.internal), ...positions);
}

/** One endpoint's way through the feed, in one process. */
export class Poster {
  private readonly signer: Webhook;
  /** By the specification, a 410 means that the endpoint wants no more. A restart tries again. */
  private isGone = false;

  constructor(
    private readonly core: Needs<'store' | 'log' | 'id'>,
    readonly endpoint: Endpoint,
  ) {
    this.signer = new Webhook(endpoint.secret);
  }

  private hasWork(progress: WebhookProgress, end: number): boolean {
    const now = Date.now();
    if (this.isGone || isResting(progress, now)) return false;
    return (progress.upTo < end && progress.pending.length < MOST_PENDING) || duePosts(progress, now).length > 0;
  }

  /** Posts what is due, until the endpoint has it all or takes nothing. */
  async pass(session: Session, signal?: AbortSignal): Promise<void> {
    const [cursor, end] = await Promise.all([readCursor(session, cursorOf(this.endpoint)), readFeedEnd(session)]);
    if (!cursor || !this.hasWork(JSON.parse(cursor.progress), end)) return;
    const held = await holdCursor<WebhookProgress>(this.core, session, cursor);
    if (!held) return;

    for (let { progress } = held; this.hasWork(progress, end) && !signal?.aborted;) {
      const { taken, rows } = await this.take(progress, end);
      const results = await this.postAll(taken, rows, signal);
      progress = afterPosts(taken, results, Date.now());
      this.logTrouble(taken, progress);
      const tookNothing = results.length > 0 && results.every(({ failure }) => failure);
      if (!(await held.save(progress)) || tookNothing) return;
    }
  }

  /** Adds the next events to the pending ones, and reads all that may be posted now. */
  private async take(
    progress: WebhookProgress,
    end: number,
  ): Promise<{ taken: WebhookProgress; rows: Map<number, FeedRow> }> {
    const { internal } = this.core.store;
    const { events: types, firma } = this.endpoint;
    const range = { after: progress.upTo, end, limit: MOST_PENDING - progress.pending.length };
    const { rows, upTo } =
      range.limit > 0 && range.after < end
        ? await readFeed(internal, { types, companies: firma?.map(companyOf) }, range)
        : { rows: [], upTo: progress.upTo };
    const fresh = rows.map(({ feedPosition: position, sendId, happenedAt }) => ({
      position,
      sendId,
      happenedAt,
      failures: 0,
      dueAt: 0,
    }));
    const earlier = await readFeedAt(
      internal,
      progress.pending.map(({ position }) => position),
    );
    const byPosition = new Map([...earlier, ...rows].map((row) => [row.feedPosition, row]));
    // An entry may have been trimmed while the endpoint was not configured.
    const pending = [...progress.pending, ...fresh].filter(({ position }) => byPosition.has(position));
    return { taken: { ...progress, upTo, pending }, rows: byPosition };
  }

  /** Messages go side by side, and the events of one message one after another. A failure ends its worker's turn. */
  private async postAll(
    progress: WebhookProgress,
    rows: Map<number, FeedRow>,
    signal?: AbortSignal,
  ): Promise<PostResult[]> {
    const lines = duePosts(progress, Date.now()).values();
    const results: PostResult[] = [];
    const stopAt = performance.now() + STEP_TIME;
    const mustStop = (): boolean => this.isGone || Boolean(signal?.aborted) || performance.now() > stopAt;
    let isAskedToWait = false;
    const work = async (): Promise<void> => {
      for (const line of lines) {
        for (const { position } of line) {
          if (mustStop() || isAskedToWait) return;
          const failure = await this.post(rows.get(position) as FeedRow);
          results.push({ position, failure });
          isAskedToWait ||= Boolean(failure?.retryAfter);
          if (failure) return;
        }
      }
    };
    await Promise.all(Array.from({ length: POSTS_AT_ONCE }, work));
    return results;
  }

  private async post(row: FeedRow): Promise<CallFailure | undefined> {
    const event = showFeedEvent(row);
    const body = JSON.stringify(event);
    const now = new Date();
    const failure = await postJson(this.endpoint.url, body, {
      'webhook-id': event.id,
      'webhook-timestamp': String(Math.floor(now.getTime() / SECOND)),
      'webhook-signature': this.signer.sign(event.id, now, body),
    });
    if (failure?.reason !== GONE) return failure;
    this.isGone = true;
    return { ...failure, reason: `${GONE}, so nothing is posted until the service is restarted` };
  }

  private logTrouble(before: WebhookProgress, { pending, reason, givenUp }: WebhookProgress): void {
    const facts = { webhook: this.endpoint.name, reason };
    const isFailing = (events: Pending[]): boolean => events.some(({ failures }) => failures);
    if (isFailing(pending) && !isFailing(before.pending))
      this.core.log.warn(facts, 'A webhook is failing; its events are kept');
    if (givenUp !== before.givenUp) this.core.log.error(facts, 'Events were given up after three days');
  }
}
