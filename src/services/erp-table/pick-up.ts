import { sql } from 'kysely';
import { readRecords } from '../../store/records.js';
import {
  BEFORE_FIRST_ID,
  type Condition,
  highestId,
  scanNewestWaiting,
  scanRange,
  scanRecords,
  scanWaiting,
} from '../../store/scan.js';
import { findStaged } from '../../store/staged.js';
import type { Session } from '../../store/store.js';
import { SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { ANY, NEWLY_WAITING, NOT_PICKED_UP, outOfStep, UNFINISHED } from './conditions.js';
import { sync } from './sync.js';

/** Rows a stretch. At one stretch every `SWEEP_EVERY` ms, 100,000 rows are walked in 40 s. */
const STRETCH = 1250;
export const SWEEP_EVERY = 500;
/** A sweep that has reached the end rests until this many polls have passed since it began, and at most this long. */
const SWEEP_CYCLE = { polls: 10, atMost: 10 * SECOND };
/** Ids commit out of order, so this many below the highest are looked at again. */
const LOOK_BACK = 1000;
const NEW_ROWS_A_PASS = 20_000;

type Walk = 'waiting' | 'open';
const WALKS: Walk[] = ['waiting', 'open'];

/** Notices what the ERP does to `_send`. The cost of a pass does not depend on how much is waiting. */
export class PickUp {
  private seenUpTo?: number;
  private readonly cursors = { waiting: BEFORE_FIRST_ID, open: BEFORE_FIRST_ID, writeBack: BEFORE_FIRST_ID };
  private readonly restsUntil = { waiting: 0, open: 0 };
  private notPickedUp?: number;

  /** Scans go through `background`, which may let them share a request with other reads. */
  constructor(
    private readonly core: Needs<'config' | 'store' | 'log' | 'wake'>,
    private readonly background: Session = core.store.internal,
  ) {}

  private outOfStep(now: number): Condition {
    return outOfStep(this.background.syntax, this.core.config.defaultAccount.code, now);
  }

  private scanUnfinished(after: number, last: number, now: number): Promise<number[]> {
    return scanRange(this.background, sql`${UNFINISHED} and ${this.outOfStep(now)}`, after, last);
  }

  /** The newest rows. Returns how many were picked up or changed. */
  async recent(now: number): Promise<number> {
    const { background } = this;
    const after = this.seenUpTo ?? (await highestId(background)) - LOOK_BACK;
    const last = after + NEW_ROWS_A_PASS;
    const [highest, fresh, late] = await Promise.all([
      highestId(background),
      this.scanUnfinished(after, last, now),
      scanRange(background, NEWLY_WAITING, after - LOOK_BACK, after),
    ]);
    // After a bulk insert, a jump of the identity or a TRUNCATE, a row written now does not wait for the catching up.
    const newest =
      highest > last || highest < after ? await this.scanUnfinished(highest - LOOK_BACK, highest, now) : [];
    const changed = await sync(this.core, [...late, ...fresh, ...newest], now);
    this.seenUpTo = Math.max(Math.min(highest, last), highest - NEW_ROWS_A_PASS * 50);
    return changed;
  }

  private async scan(walk: Walk, now: number): Promise<number[]> {
    const { background, seenUpTo } = this;
    const after = this.cursors[walk];
    const isStart = after === BEFORE_FIRST_ID;
    if (isStart)
      this.restsUntil[walk] =
        performance.now() + Math.min(SWEEP_CYCLE.polls * this.core.config.poll, SWEEP_CYCLE.atMost) - SWEEP_EVERY / 2;
    const [{ ids, next }, held] = await Promise.all([
      walk === 'waiting'
        ? scanWaiting(background, this.outOfStep(now), after, STRETCH)
        : scanRecords(background, 'open', this.outOfStep(now), after, STRETCH),
      // A row that committed late with another ACH than '0' is in neither walk.
      walk === 'waiting' && isStart && seenUpTo !== undefined
        ? this.scanUnfinished(seenUpTo - LOOK_BACK, seenUpTo, now)
        : [],
    ]);
    this.cursors[walk] = next;
    return [...ids, ...held];
  }

  /** One more stretch of the older rows, and of the unfinished records. */
  async sweep(now: number): Promise<number> {
    const due = WALKS.filter(
      (walk) => this.cursors[walk] !== BEFORE_FIRST_ID || performance.now() >= this.restsUntil[walk],
    );
    return sync(this.core, (await Promise.all(due.map((walk) => this.scan(walk, now)))).flat(), now);
  }

  /** Attachments whose row has not changed: they came late, or the row was deleted before it was seen. */
  async staged(now: number): Promise<void> {
    await sync(this.core, await findStaged(this.background, STRETCH), now);
  }

  /** Writes ACH and REPEAT to rows that were locked when their message changed. */
  async writeBack(now: number): Promise<void> {
    const { ids, next } = await scanRecords(
      this.background,
      'write-back pending',
      ANY,
      this.cursors.writeBack,
      STRETCH,
    );
    this.cursors.writeBack = next;
    await sync(this.core, ids, now);
    if (ids.length < 2) return;
    // A row whose trigger fails takes the whole statement with it, so the rest are tried alone, for a while.
    const records = await readRecords(this.background, ids);
    const stopAt = performance.now() + SECOND;
    for (const id of ids.filter((one) => records.get(one)?.writeBackPending)) {
      await sync(this.core, [id], now);
      if (performance.now() > stopAt) {
        this.cursors.writeBack = id;
        return;
      }
    }
  }

  /** Throws for as long as a committed row, which the last call saw too, has no record. That fails health in the end. */
  async checkPickedUp(): Promise<void> {
    const { background, notPickedUp: id } = this;
    if (id !== undefined && (await scanRange(background, sql`s.ACH = '0' and ${NOT_PICKED_UP}`, id - 1, id)).length)
      throw new Error(`Row ${id} of _send is committed and has not been picked up`);
    [this.notPickedUp] = (await scanNewestWaiting(background, NOT_PICKED_UP, STRETCH)).ids;
  }

  /** Walks everything once. */
  async all(now: number): Promise<number> {
    let changed = await this.recent(now);
    for (const walk of WALKS) {
      do changed += await sync(this.core, await this.scan(walk, now), now);
      while (this.cursors[walk] !== BEFORE_FIRST_ID);
    }
    await this.staged(now);
    await this.writeBack(now);
    return changed;
  }
}
