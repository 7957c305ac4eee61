// What the webhook is told without a rule being enabled.
import { type AccountState, pauseReason } from '../../domain/account-state.js';
import { newsOf, noteTold } from '../../domain/news.js';
import type { Batch } from '../../store/batch.js';
import { countDeaths, readFeedEnd } from '../../store/feed.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import type { Session } from '../../store/store.js';
import { plural, withoutAddresses } from '../../text.js';
import { DAY } from '../../time.js';
import type { Needs } from '../core.js';
import { queueAlert } from './alerts.js';

/** Tells of a pause or a recovery if there is one to tell, and notes that in the account's state. */
export function announceNews(
  core: Needs<'config'>,
  batch: Batch,
  account: string,
  state: AccountState,
  now: number,
): void {
  const { retry } = core.config;
  const news = newsOf(state, retry, now);
  if (!news) return;
  noteTold(state, news === 'paused', retry, now);
  const reason = withoutAddresses(pauseReason(state) ?? '');
  const alert =
    news === 'paused'
      ? {
          event: 'account_paused',
          account,
          reason,
          text: `account ${account} is paused, and its mail waits. ${reason}`,
        }
      : { event: 'account_recovered', account, text: `account ${account} is sending again.` };
  queueAlert(core, batch, alert, now);
}

export async function announceDeadLetters(
  core: Needs<'config' | 'store'>,
  now: number,
  session: Session = core.store.internal,
): Promise<void> {
  if (!core.config.alerts.webhook) return;
  const readRange = (from: Session) => Promise.all([readMeta(from, 'deathsToldUpTo'), readFeedEnd(from)]);
  const [told = '0', end] = await readRange(session);
  if (Number(told) === end) return;
  await core.store.change(async (batch) => {
    const [after, last] = await readRange(batch);
    // A webhook that has just been configured is not told of the distant past.
    const groups = await countDeaths(batch, Number(after ?? 0), last, after ? 0 : now - DAY);
    writeMeta(batch, 'deathsToldUpTo', String(last), { value: after });
    if (!groups.length) return;
    const count = groups.reduce((sum, group) => sum + group.total, 0);
    const accounts = Object.fromEntries(groups.map(({ account, total }) => [account, total]));
    const text = `${plural(count, 'new dead letter')} (${groups.map(({ account, total }) => `${account}: ${total}`).join(', ')}).`;
    queueAlert(core, batch, { event: 'dead_letters', count, accounts, text }, now);
  });
}

/** One cause of stopped mail. `key` stays the same for as long as the cause lasts. */
export interface Stall {
  key: string;
  text: string;
}

/**
 * Tells of each new cause once, over all instances, and says when none is left.
 * `toldBefore` is the entry `stallsTold` as it was when the causes were looked for.
 */
export async function announceStalls(
  core: Needs<'config' | 'store'>,
  stalls: Stall[],
  toldBefore: string | undefined,
): Promise<void> {
  const keys = stalls.map(({ key }) => key).sort();
  const told: string[] = JSON.parse(toldBefore ?? '{}').keys ?? [];
  if (!core.config.alerts.webhook || String(told) === String(keys)) return;
  await core.store.change(async (batch) => {
    // Another instance has told of newer figures meanwhile.
    if ((await readMeta(batch, 'stallsTold')) !== toldBefore) return;
    writeMeta(batch, 'stallsTold', JSON.stringify({ keys, at: Date.now() }), { value: toldBefore });
    for (const { text } of stalls.filter(({ key }) => !told.includes(key)))
      queueAlert(core, batch, { event: 'mail_stalled', reason: text, text: `mail has stopped. ${text}` }, Date.now());
    if (!keys.length)
      queueAlert(core, batch, { event: 'mail_flowing', text: 'mail is no longer stalled.' }, Date.now());
  });
}
