import {
  BEFORE_FIRST_ID,
  type Expectations,
  highestId,
  scanOpen,
  scanOwed,
  scanRange,
  scanWaiting,
} from '../../store/disagreements.js';
import { readRecords } from '../../store/records.js';
import type { Core } from '../core.js';
import { follow } from './follow.js';

/** Rows a stretch. At one stretch every `SWEEP_EVERY` ms, 100,000 rows are walked in 40 s. */
const STRETCH = 1000;
export const SWEEP_EVERY = 400;
/** Ids commit out of order, so this many below the highest are looked at again. */
const LOOK_BACK = 1000;
const NEW_ROWS_A_PASS = 20_000;
const SCANS = { waiting: scanWaiting, open: scanOpen };

/** Notices what the ERP does to `_send`. The cost of a pass does not depend on how much is waiting. */
export class PickUp {
  private seenUpTo?: number;
  private readonly cursors = { waiting: BEFORE_FIRST_ID, open: BEFORE_FIRST_ID, owed: BEFORE_FIRST_ID };

  constructor(private readonly core: Core) {}

  private expectations(now: number): Expectations {
    const { accounts, defaultAccount } = this.core.config;
    return { accounts: [...accounts.keys()], defaultAccount: defaultAccount.code, now };
  }

  /** The newest rows. Returns how many were picked up or changed. */
  async recent(now: number): Promise<number> {
    const { own } = this.core.store;
    const highest = await highestId(own);
    const after = Math.max(Math.min(this.seenUpTo ?? highest, highest), highest - NEW_ROWS_A_PASS * 50) - LOOK_BACK;
    const last = Math.min(highest, after + NEW_ROWS_A_PASS);
    const ids = await scanRange(own, this.expectations(now), after, last);
    // After a bulk insert or a jump of the identity, a row written now does not wait for the catching up.
    if (last < highest)
      ids.push(...(await scanRange(own, this.expectations(now), Math.max(last, highest - LOOK_BACK), highest)));
    const changed = await follow(this.core, ids, now);
    this.seenUpTo = last;
    return changed;
  }

  private async walk(cursor: keyof typeof SCANS, now: number): Promise<number> {
    const { ids, next } = await SCANS[cursor](
      this.core.store.own,
      this.expectations(now),
      this.cursors[cursor],
      STRETCH,
    );
    this.cursors[cursor] = next;
    return follow(this.core, ids, now);
  }

  /** One more stretch of the older rows, and of the unfinished records. */
  async sweep(now: number): Promise<number> {
    return (await this.walk('waiting', now)) + (await this.walk('open', now));
  }

  /** Writes ACH and REPEAT to rows that were locked when their message changed. */
  async payOwed(now: number): Promise<void> {
    const { own } = this.core.store;
    const { ids, next } = await scanOwed(own, this.cursors.owed, STRETCH);
    this.cursors.owed = next;
    await follow(this.core, ids, now);
    if (ids.length < 2) return;
    // A row whose trigger fails takes the whole statement with it, so the rest are tried alone, for a while.
    const left = [...(await readRecords(own, ids)).values()]
      .filter((record) => record.owed)
      .sort((a, b) => a.id - b.id);
    const stopAt = Date.now() + 1000;
    for (const { id } of left) {
      await follow(this.core, [id], now);
      if (Date.now() > stopAt) {
        this.cursors.owed = id;
        return;
      }
    }
  }

  /** Walks everything once. */
  async all(now: number): Promise<number> {
    let changed = await this.recent(now);
    for (const cursor of ['waiting', 'open'] as const) {
      do changed += await this.walk(cursor, now);
      while (this.cursors[cursor] !== BEFORE_FIRST_ID);
    }
    await this.payOwed(now);
    return changed;
  }
}
