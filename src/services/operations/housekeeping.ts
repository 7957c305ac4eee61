import { dropForgottenRecipients, readFeedStart, trimFeed } from '../../store/feed.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import { trimResults } from '../../store/results.js';
import { trimRuns } from '../../store/runs.js';
import { trimWorkers } from '../../store/workers.js';
import { DAY, HOUR } from '../../time.js';
import type { Needs } from '../core.js';
import { forgetDeletedRows } from '../erp-table/deleted-rows.js';
import { readPostedPosition } from '../webhooks/endpoints.js';

const KEPT_FOR = 45 * DAY;
const FEED_KEPT_FOR = 30 * DAY;
const STEP = 500;
/** Looking for deleted rows reads the id of every message, so the instances together do it only this often. */
const SEEK_DELETED_EVERY = 8 * HOUR;

/** What a webhook has still to post keeps its recipients until then. */
async function forgetInFeed(core: Needs<'config' | 'store'>, signal?: AbortSignal): Promise<void> {
  const { store } = core;
  const last = await readPostedPosition(core);
  const stretch = 10 * STEP;
  for (let from = (await readFeedStart(store.internal)) ?? Infinity; from <= last && !signal?.aborted; from += stretch)
    await store.change((batch) => dropForgottenRecipients(batch, from - 1, Math.min(from - 1 + stretch, last)));
}

/** Trims the feed, the service's own old OK runs and monitor results, and what it keeps about rows that the ERP has deleted. */
export async function trimOldData(
  core: Needs<'config' | 'store'>,
  now: number,
  { atOnce = false, signal }: { atOnce?: boolean; signal?: AbortSignal } = {},
): Promise<void> {
  const { store } = core;
  await store.change((batch) => trimWorkers(batch, now - DAY));
  for (const trim of [trimRuns, trimResults])
    while ((await store.change((batch) => trim(batch, now - KEPT_FOR, STEP))) === STEP);
  while ((await store.change((batch) => trimFeed(batch, now - FEED_KEPT_FOR, STEP))) === STEP && !signal?.aborted);

  const soughtAt = Number((await readMeta(store.internal, 'deletedRowsSoughtAt')) ?? 0);
  if (!atOnce && Math.abs(now - soughtAt) < SEEK_DELETED_EVERY) return;
  const isComplete = await forgetDeletedRows(store, signal);
  await forgetInFeed(core, signal);
  if (isComplete) await store.change((batch) => writeMeta(batch, 'deletedRowsSoughtAt', String(now)));
}
