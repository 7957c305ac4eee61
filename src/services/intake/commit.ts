import { setImmediate as nextTurn } from 'node:timers/promises';
import { Problem, StoreUnavailable } from '../../errors.js';
import type { Batch, NewId } from '../../store/batch.js';
import { deleteKey, insertKeys, type NewKeyRow, readKeys } from '../../store/keys.js';
import { readRecords } from '../../store/records.js';
import type { KeyRow } from '../../store/tables.js';
import type { Needs } from '../core.js';
import { type Draft, insertDrafts, wakeFor } from '../erp-table/insert.js';
import type { IdempotencyClaim } from './idempotency.js';
import { type KeyUse, type Place, type Placed, plan, type Submission, UsedKeys } from './plan.js';

export type Receipt = { placed: Placed[]; repeated: boolean };

/** A row for each message, which goes when that message does. A refused item's row goes with the first message. */
function keyRows({ places, ...key }: KeyUse, ids: Map<Draft, NewId>): NewKeyRow[] {
  const idOf = (place: Place): NewId | number | undefined =>
    'draft' in place ? ids.get(place.draft) : 'id' in place ? place.id : undefined;
  const first = places.map(idOf).find((id) => id !== undefined);
  if (first === undefined) return [];
  return places.map((one, place) => ({
    ...key,
    place,
    sendId: idOf(one) ?? first,
    answer: 'error' in one ? JSON.stringify([one]) : null,
  }));
}

/** Deletes the earlier uses that no longer count, and returns the others. */
async function readLiveKeys(batch: Batch, claims: IdempotencyClaim[], now: number): Promise<KeyRow[]> {
  const rows = await readKeys(
    batch,
    claims.map(({ keyHash }) => keyHash),
  );
  const lifetimes = new Map(claims.map(({ keyHash, lastsFor }) => [keyHash, lastsFor]));
  const limited = rows.filter(({ keyHash }) => lifetimes.get(keyHash));
  const records = await readRecords(
    batch,
    limited.map(({ sendId }) => sendId),
  );
  const lapsed = limited.filter(({ keyHash, sendId }) => {
    const record = records.get(sendId);
    return (
      !record || record.state === 'D' || record.state === 'X' || now - record.createdAt > (lifetimes.get(keyHash) ?? 0)
    );
  });
  for (const row of lapsed) deleteKey(batch, row);
  return rows.filter((row) => !lapsed.includes(row));
}

/** Adds what the requests ask for to a batch. `answers` may be called once that is committed. */
export async function stage(
  core: Needs<'config' | 'store'>,
  batch: Batch,
  submissions: Submission[],
  now: number,
): Promise<{ added: Draft[]; answers(): (Receipt | Problem)[] }> {
  const claims = submissions
    .flatMap(({ claim, items }) => [claim, ...items.map((item) => item.claim)])
    .filter((claim) => claim !== undefined);
  const used = new UsedKeys(await readLiveKeys(batch, claims, now));
  const plans = submissions.map((submission) => plan(submission, used));
  const accepted = plans.flatMap((planned) => (planned instanceof Problem ? [] : [planned]));
  const drafts = [
    ...new Set(accepted.flatMap(({ places }) => places.flatMap((place) => ('draft' in place ? [place.draft] : [])))),
  ];
  const inserted = await insertDrafts(core, batch, drafts, now);
  const ids = new Map(drafts.map((draft, index) => [draft, inserted[index] as NewId]));
  insertKeys(
    batch,
    accepted.flatMap(({ uses }) => uses.flatMap((use) => keyRows(use, ids))),
  );
  const resolve = (place: Place): Placed =>
    'draft' in place ? { id: (ids.get(place.draft) as NewId).value, repeated: place.repeated } : place;
  const answers = () =>
    plans.map((planned) =>
      planned instanceof Problem ? planned : { placed: planned.places.map(resolve), repeated: planned.repeated },
    );
  return { added: drafts, answers };
}

/** A message with many files takes the room of several, so that what shares a commit still fits one request. */
const weightOf = (draft: Draft | undefined): number =>
  Math.max(((draft?.files.length ?? 0) + Number(Boolean(draft?.alternative)) + Number(Boolean(draft?.headers))) / 2, 1);

const MOST_TURNS = 5;

interface Waiting {
  submission: Submission;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
}

/** Requests that arrive together share one transaction. Each is answered only after its commit. */
export class SharedCommit {
  private readonly waiting: Waiting[] = [];
  private draining = false;

  constructor(private readonly core: Needs<'config' | 'store' | 'wake'>) {}

  submit(submission: Submission): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ submission, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  /** Waits for as long as each turn brings more requests. */
  private async gather(): Promise<void> {
    for (let turns = 0, seen = 0; turns < MOST_TURNS && seen < this.waiting.length; turns++) {
      seen = this.waiting.length;
      await nextTurn();
    }
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.waiting.length) {
      await this.gather();
      let rows = 0;
      const overflow = this.waiting.findIndex(({ submission }) => {
        for (const { draft } of submission.items) rows += weightOf(draft);
        return rows > this.core.store.messagesAtOnce;
      });
      await this.commit(this.waiting.splice(0, overflow < 0 ? this.waiting.length : Math.max(overflow, 1)));
    }
    this.draining = false;
  }

  private async commit(group: Waiting[]): Promise<void> {
    const now = Date.now();
    const submissions = group.map(({ submission }) => submission);
    try {
      const { added, answers } = await this.core.store.change((batch) => stage(this.core, batch, submissions, now));
      wakeFor(this.core, added, now);
      for (const [index, answer] of answers().entries()) {
        if (answer instanceof Problem) group[index]?.reject(answer);
        else group[index]?.resolve(answer);
      }
    } catch (error) {
      // Those in line would each wait out the same time-out.
      if (error instanceof StoreUnavailable)
        for (const { reject } of [...group, ...this.waiting.splice(0)]) reject(error);
      else if (group.length === 1) group[0]?.reject(error);
      // A trigger may refuse one caller's row, which must not fail the others.
      else for (const one of group) await this.commit([one]);
    }
  }
}
