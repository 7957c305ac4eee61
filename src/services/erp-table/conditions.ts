// What the scans look for, as SQL over a row `s` and its record `m`. They only choose the rows to read: reconcile.ts decides.
import { sql } from 'kysely';
import type { Condition } from '../../store/scan.js';
import { kiedyOf } from '../../store/send-rows.js';
import type { Syntax } from '../../store/store.js';
import { CLOCK_SKEW } from '../../time.js';

// Of these two spellings only the second can use the index on ACH: right for the whole table, wrong for a range of ids.
export const UNFINISHED: Condition = sql`upper(coalesce(s.ACH, '')) not in ('1', 'X')`;
export const UNFINISHED_BY_INDEX: Condition = sql`(s.ACH is null or s.ACH not in ('1', 'X'))`;

export const NOT_PICKED_UP: Condition = sql`m.id is null`;

/** A waiting row that is new, or was set back to waiting. The index on ACH answers this without the wide rows. */
export const NEWLY_WAITING: Condition = sql`s.ACH = '0' and (m.id is null or (m.state in ('Y', 'X') and m.owed = 0))`;

export const ROW_IS_MISSING: Condition = sql`(s.ID_SEND is null and m.archived = 0)`;

export const ANY: Condition = sql`1 = 1`;

/** The row and its record may no longer agree. */
export function outOfStep(syntax: Syntax, defaultAccount: string, now: number): Condition {
  const { integer, text, ownCollation } = syntax;
  return sql`(m.id is null or (m.state <> 'R' and (
    s.ID_SEND is null
    or upper(coalesce(s.ACH, '')) <> m.ach
    or ${kiedyOf(syntax)} <> m.kiedy
    or (m.owed = 0 and ((m.state = 'X' and m.ach = '0') or (m.state = 'D' and ${sql.raw(integer('s.[REPEAT]'))} = 0)))
    or (m.state in ('N', 'F') and (
      m.expiresAt <= ${now}
      or m.changedAt > ${now + CLOCK_SKEW}
      or not exists (select 1 from outbox_account as a where a.code = m.account ${sql.raw(ownCollation)})
      or m.account <> coalesce(nullif(upper(ltrim(rtrim(${sql.raw(text('s.KONTO_MAIL'))}))), ''), ${defaultAccount}))))))`;
}

/** Sent, cancelled or acknowledged before a time, with nothing under way. `table` names the row. */
export function isArchivable({ timeValue }: Syntax, table: 's' | '_send', before: string): Condition {
  const row = sql.raw(table);
  const hasRecord = (condition: Condition) =>
    sql`exists (select 1 from outbox_message as r where r.id = ${row}.ID_SEND and ${condition})`;
  return sql`(${row}.KIEDY < ${timeValue(before)} and (
    (upper(${row}.ACH) in ('1', 'X') and not ${hasRecord(sql`(r.owed = 1 or r.state not in ('Y', 'X'))`)})
    or ${hasRecord(sql`r.owed = 0 and r.acknowledged = 1 and r.ach = upper(${row}.ACH)
      and (r.state = 'H' or (r.state = 'D' and coalesce(${row}.[REPEAT], 1) <> 0))`)}))`;
}
