import * as conditions from '../../store/mail-hits.js';
import { readParts } from '../../store/parts.js';
import { readRecords } from '../../store/records.js';
import { readSendRows } from '../../store/send-rows.js';
import { readStandings, type Standing } from '../../store/standings.js';
import { sha256 } from '../../text.js';
import { HOUR, iso, MINUTE } from '../../time.js';
import type { Core } from '../core.js';
import { withExactText } from '../messages/exact-text.js';
import { isAtRateLimit } from '../sending/limits.js';
import { type Findings, type Hit, MAX_HITS } from './hits.js';
import type { Rule } from './rules.js';

export const ORPHAN_AFTER = HOUR;
/** An account that has sent nothing for this long, with mail due, is stuck. */
export const STUCK_AFTER = 15 * MINUTE;

export const isSending = (standing: Standing, now: number): boolean =>
  !standing.pausedBy &&
  !standing.fault &&
  (now - (standing.lastSentAt ?? 0) < STUCK_AFTER || isAtRateLimit(standing, now));

async function conditionsOf(
  { store }: Core,
  { code, thresholds }: Rule,
  now: number,
): Promise<conditions.MailCondition[]> {
  const { stuckHours = 0, lookbackHours = 0, maxRepeat = 0, waitingMinutes = 0 } = thresholds;
  const ago = (time: number): number => Math.round(now - time);
  if (code === 'MAIL_REFUSED')
    return (['refused', 'bounced'] as const).map((name) => conditions.refused(ago(lookbackHours * HOUR), name));
  const sending = [...(await readStandings(store.own))].flatMap(([account, standing]) =>
    isSending(standing, now) ? [account] : [],
  );
  if (code === 'SEND_REPEAT')
    return [conditions.repeating(maxRepeat), conditions.waiting(ago(waitingMinutes * MINUTE), sending, maxRepeat)];
  return [
    conditions.orphanLock(ago(ORPHAN_AFTER)),
    conditions.stale(ago(stuckHours * HOUR), sending),
    conditions.dead(),
  ];
}

async function describe({ config, store }: Core, found: { id: number; condition: string }[]): Promise<Hit[]> {
  const ids = found.map(({ id }) => id);
  const records = await readRecords(store.own, ids);
  // A lock on `_send` costs the notice its addresses and subjects, not the notice itself.
  const rows = await readSendRows(store.own, ids, 'none').catch(() => undefined);
  const parts = await readParts(store.own, store.hasCodePage ? ids : [], { kinds: ['EMAIL', 'SUBJECT'] });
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
        retries: Math.min(record.failures, config.retry.limit),
        retryLimit: config.retry.limit,
        repeat: record.attempts,
        createdAt: iso(Math.min(record.createdAt, record.sinceAt)),
        lastError: record.lastError,
      },
    ];
  });
}

export async function findInMail(core: Core, rule: Rule, now: number): Promise<Findings> {
  const { own } = core.store;
  const counts: Findings['counts'] = {};
  const met: conditions.MailCondition[] = [];
  for (const condition of await conditionsOf(core, rule, now)) {
    counts[condition.name] = await conditions.countHits(own, condition);
    if (counts[condition.name]) met.push(condition);
  }
  return {
    counts,
    async hits() {
      const found: { id: number; condition: string }[] = [];
      for (const condition of met)
        for (const id of await conditions.firstHits(own, condition, MAX_HITS))
          found.push({ id, condition: condition.name });
      const hits = await describe(core, found.sort((a, b) => a.id - b.id).slice(0, MAX_HITS));
      return hits.sort((a, b) => (a.createdAt ?? '').localeCompare(b.createdAt ?? ''));
    },
    async fingerprint() {
      const byState = new Map<string, number[]>();
      for (const condition of met) {
        for (const { state, total, ids, mixed, remixed } of await conditions.digestHits(own, condition)) {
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
