import { type AccountState, pauseReason } from '../../domain/account-state.js';
import { isAtRateLimit } from '../../domain/limits.js';
import { readAccountStates } from '../../store/accounts.js';
import * as conditions from '../../store/mail-hits.js';
import { readParts } from '../../store/parts.js';
import { readRecords } from '../../store/records.js';
import { readSendRows } from '../../store/send-rows.js';
import { sha256 } from '../../text.js';
import { HOUR, iso, MINUTE } from '../../time.js';
import type { Needs } from '../core.js';
import { withExactText } from '../erp-table/exact-text.js';
import { type Findings, type Hit, MAX_HITS } from './hits.js';
import type { Rule } from './rules.js';

export const ORPHAN_AFTER = HOUR;

/** It has sent lately, or waits only for room in a rate window. */
export const isSending = (state: AccountState, lately: number, now: number): boolean =>
  !pauseReason(state) && (now - (state.lastSentAt ?? 0) < lately || isAtRateLimit(state, now));

async function conditionsOf(
  { config, store }: Needs<'config' | 'store'>,
  { code, thresholds }: Rule,
  now: number,
): Promise<conditions.MailCondition[]> {
  const { stuckHours = 0, lookbackHours = 0, maxRepeat = 0, waitingMinutes = 0 } = thresholds;
  const ago = (time: number): number => Math.round(now - time);
  if (code === 'MAIL_REFUSED')
    return (['refused', 'bounced'] as const).map((name) => conditions.refused(ago(lookbackHours * HOUR), name));
  const sending = [...(await readAccountStates(store.internal))].flatMap(([account, state]) =>
    isSending(state, config.alerts.stalledAfter, now) ? [account] : [],
  );
  if (code === 'SEND_REPEAT')
    return [conditions.repeating(maxRepeat), conditions.waiting(ago(waitingMinutes * MINUTE), sending, maxRepeat)];
  return [
    conditions.orphanLock(ago(ORPHAN_AFTER)),
    conditions.stale(ago(stuckHours * HOUR), sending),
    conditions.dead(),
  ];
}

async function describe(
  { config, store }: Needs<'config' | 'store'>,
  found: { id: number; condition: string }[],
): Promise<Hit[]> {
  const ids = found.map(({ id }) => id);
  const records = await readRecords(store.internal, ids);
  // A lock on `_send` costs the notice its addresses and subjects, not the notice itself.
  const rows = await readSendRows(store.internal, ids, 'none').catch(() => undefined);
  const parts = await readParts(store.internal, store.hasCodePage ? ids : [], { kinds: ['EMAIL', 'SUBJECT'] });
  return found.flatMap(({ id, condition }): Hit[] => {
    const record = records.get(id);
    const stored = rows?.get(id);
    const row = stored && withExactText(stored, parts.get(id) ?? []).row;
    if (!record) return [];
    return [
      {
        id,
        condition,
        state: record.state,
        to: row ? row.EMAIL || row.DW || row.UDW : null,
        subject: row?.SUBJECT ?? null,
        retries: record.failures,
        retryLimit: config.retry.limit,
        repeat: record.attempts,
        createdAt: iso(Math.min(record.createdAt, record.sinceAt)),
        lastError: record.lastError,
      },
    ];
  });
}

export async function findInMail(core: Needs<'config' | 'store'>, rule: Rule, now: number): Promise<Findings> {
  const { internal } = core.store;
  const all = await conditionsOf(core, rule, now);
  const totals = await Promise.all(all.map((condition) => conditions.countHits(internal, condition)));
  const counts = Object.fromEntries(all.map(({ name }, index) => [name, totals[index] ?? 0]));
  const met = all.filter(({ name }) => counts[name]);
  return {
    counts,
    async hits() {
      const found: { id: number; condition: string }[] = [];
      for (const condition of met)
        for (const id of await conditions.firstHits(internal, condition, MAX_HITS))
          found.push({ id, condition: condition.name });
      const hits = await describe(core, found.sort((a, b) => a.id - b.id).slice(0, MAX_HITS));
      return hits.sort((a, b) => (a.createdAt ?? '').localeCompare(b.createdAt ?? ''));
    },
    async fingerprint() {
      const byState = new Map<string, number[]>();
      for (const condition of met) {
        for (const { state, total, ids, mixed, remixed } of await conditions.digestHits(internal, condition)) {
          const sums = byState.get(state) ?? [];
          byState.set(
            state,
            [total, ids, mixed, remixed].map((sum, index) => sum + (sums[index] ?? 0)),
          );
        }
      }
      return sha256(JSON.stringify([...byState].sort()));
    },
  };
}
