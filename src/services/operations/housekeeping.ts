import { setTimeout as sleep } from 'node:timers/promises';
import { trimAudit } from '../../store/audit.js';
import { dropForgottenRecipients, readFeedStart, trimFeed } from '../../store/feed.js';
import { trimTokens } from '../../store/keys.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import { trimResults } from '../../store/results.js';
import { trimRuns } from '../../store/runs.js';
import { trimWorkers } from '../../store/workers.js';
import { DAY, HOUR } from '../../time.js';
import type { Needs } from '../core.js';
import { forgetDeletedRows } from '../erp-table/deleted-rows.js';
import { SIGNATURE_LASTS } from '../feedback/mailgun-events.js';
import { readPostedPosition } from '../webhooks/endpoints.js';

const RETENTIONS = [
  [trimRuns, 45 * DAY],
  [trimResults, 45 * DAY],
  [trimFeed, 30 * DAY],
  [trimTokens, SIGNATURE_LASTS],
  [trimAudit, 3653 * DAY],
] as const;
const STEP = 500;
/** Looking for deleted rows reads the id of every message, so the instances together do it only this often. */
const SEEK_DELETED_EVERY = 8 * HOUR;
/** On SQLite a stretch of the feed holds up the process for some milliseconds. Without a rest, every request would wait for one. */
const REST_BETWEEN_STRETCHES = 50;

/** What a webhook has still to post keeps its recipients until then. */
async function forgetInFeed(core: Needs<'config' | 'store'>, signal?: AbortSignal): Promise<void> {
  const { store } = core;
  const last = await readPostedPosition(core);
  const stretch = 10 * STEP;
  for (
    let from = (await readFeedStart(store.internal)) ?? Infinity;
    from <= last && !signal?.aborted;
    from += stretch
  ) {
    await store.change((batch) => dropForgottenRecipients(batch, from - 1, Math.min(from - 1 + stretch, last)));
    await sleep(REST_BETWEEN_STRETCHES);
  }
}

/** Trims what is past its retention, and what is kept about rows that the ERP has deleted. */
export async function trimOldData(
  core: Needs<'config' | 'store'>,
  now: number,
  { atOnce = false, signal }: { atOnce?: boolean; signal?: AbortSignal } = {},
): Promise<void> {
  const { store } = core;
  await store.change((batch) => trimWorkers(batch, now - DAY));
  for (const [trim, keptFor] of RETENTIONS)
    while ((await store.change((batch) => trim(batch, now - keptFor, STEP))) === STEP && !signal?.aborted);

  const soughtAt = Number((await readMeta(store.internal, 'deletedRowsSoughtAt')) ?? 0);
  if (!atOnce && Math.abs(now - soughtAt) < SEEK_DELETED_EVERY) return;
  const isComplete = await forgetDeletedRows(store, signal);
  await forgetInFeed(core, signal);
  if (isComplete) await store.change((batch) => writeMeta(batch, 'deletedRowsSoughtAt', String(now)));
}
