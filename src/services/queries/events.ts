// The feed, for callers who poll it.

import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '../../errors.js';
import { readFeed, readFeedEnd, readFeedStart } from '../../store/feed.js';
import { companyOf } from '../../store/keys.js';
import type { Needs } from '../core.js';
import { type FeedEvent, showFeedEvent } from '../ledger/feed.js';
import type { Reach } from '../permissions.js';

const LOOK_EVERY = 200;

export interface FeedPage {
  items: FeedEvent[];
  nextCursor: string;
}

export class FeedReader {
  private looking?: Promise<number>;
  private isClosed = false;

  constructor(private readonly core: Needs<'store'>) {}

  /** A cursor that points outside the feed would skip events in silence. */
  private async startAfter(cursor: string | undefined): Promise<{ after: number; end: number }> {
    const { reader } = this.core.store;
    const end = await readFeedEnd(reader);
    const beforeOldest = Math.min(((await readFeedStart(reader)) ?? Infinity) - 1, end);
    const after = cursor === 'now' ? end : cursor === undefined ? beforeOldest : Number.parseInt(cursor, 10);
    if (after < beforeOldest)
      throw new Problem(
        410,
        'after: events since this cursor have been deleted. Leave it out to begin with the oldest that is kept',
      );
    if (after > end)
      throw new Problem(
        410,
        'after: this cursor is ahead of the feed, so the database may have been restored. Leave it out to begin again',
      );
    return { after, end };
  }

  /** All who wait share one look. While the database is unavailable, nothing has happened. */
  private nextEnd(): Promise<number> {
    this.looking ??= sleep(LOOK_EVERY)
      .then(() => readFeedEnd(this.core.store.reader))
      .catch(() => 0)
      .finally(() => {
        this.looking = undefined;
      });
    return this.looking;
  }

  /** Waits for an event for as long as `mayWait` says so. */
  async read(
    cursor: string | undefined,
    limit: number,
    { caller, ownOnly }: Reach,
    mayWait: () => boolean,
  ): Promise<FeedPage> {
    const filter = { companies: caller.firma?.map(companyOf), origin: ownOnly ? caller.name : undefined };
    let { after, end } = await this.startAfter(cursor);
    while (after < end || (mayWait() && !this.isClosed)) {
      if (after >= end) end = await this.nextEnd();
      if (after >= end) continue;
      const { rows, upTo } = await readFeed(this.core.store.reader, filter, { after, end, limit });
      if (rows.length) return { items: rows.map(showFeedEvent), nextCursor: String(upTo) };
      after = upTo;
    }
    return { items: [], nextCursor: String(after) };
  }

  /** Answers everyone who is waiting, so that the server can close. */
  close(): void {
    this.isClosed = true;
  }
}
