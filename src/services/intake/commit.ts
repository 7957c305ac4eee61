import { setImmediate as nextTurn } from 'node:timers/promises';
import { Problem, StoreUnavailable } from '../../errors.js';
import { insertKeys, readKeys } from '../../store/keys.js';
import type { Transaction } from '../../store/store.js';
import type { KeyRow } from '../../store/tables.js';
import type { Core } from '../core.js';
import type { Draft } from './draft.js';
import { type Claim, keyReused } from './idempotency.js';
import { insertDrafts, wakeFor } from './insert.js';

/** Past this many rows, requests go in the next transaction, which keeps SQL Server from locking the whole table. */
const ROWS_A_COMMIT = 1000;

export interface Item {
  /** Absent if the message was refused, or is known to be a repeat. */
  draft?: Draft;
  claim?: Claim;
  error?: { status: number; detail: string };
}

export interface Submission {
  items: Item[];
  /** Covers the whole request. */
  claim?: Claim;
  /** Take the good items even if others are bad. */
  partial: boolean;
}

export type Placed = { id: number; repeated?: boolean } | { error: NonNullable<Item['error']> };
export type Receipt = { placed: Placed[]; repeated: boolean };

/** Stands in for an id until the rows are inserted. */
type Place = Placed | { draft: Draft; repeated?: boolean };
type Taken = Claim & { places: Place[] };

const takenFrom = ({ keyHash, bodyHash, sendId, answer }: KeyRow): Taken => ({
  keyHash,
  bodyHash,
  places: answer ? JSON.parse(answer) : [{ id: sendId }],
});

/** Decides what one request adds, given the keys taken so far, and takes its own. */
function plan(
  { items, claim, partial }: Submission,
  taken: Map<string, Taken>,
): { places: Place[]; repeated: boolean; claims: Taken[] } | Problem {
  const earlier = claim && taken.get(claim.keyHash);
  if (earlier)
    return earlier.bodyHash === claim.bodyHash ? { places: earlier.places, repeated: true, claims: [] } : keyReused();
  const own = new Map<string, Taken>();
  const places = items.map(({ draft, claim: itemClaim, error }): Place => {
    const first = itemClaim && (own.get(itemClaim.keyHash) ?? taken.get(itemClaim.keyHash));
    if (first?.places[0] && first.bodyHash === itemClaim?.bodyHash) return { ...first.places[0], repeated: true };
    if (first || !draft) return { error: (!first && error) || { status: 409, detail: keyReused().message } };
    if (itemClaim) own.set(itemClaim.keyHash, { ...itemClaim, places: [{ draft }] });
    return { draft };
  });
  const errors = places.flatMap((place, index) => ('error' in place ? [{ index, ...place.error }] : []));
  if (errors.length && !partial) return refusal(errors);
  if (claim) own.set(claim.keyHash, { ...claim, places });
  for (const [hash, entry] of own) taken.set(hash, entry);
  return { places, repeated: false, claims: [...own.values()] };
}

/** One problem that lists every bad message. */
export function refusal(errors: { index: number; status: number; detail: string }[]): Problem {
  const status = errors.every((error) => error.status === errors[0]?.status) ? (errors[0]?.status ?? 400) : 400;
  return new Problem(status, errors.map(({ index, detail }) => `messages[${index}]: ${detail}`).join('; '), { errors });
}

async function commitAll(
  core: Core,
  tx: Transaction,
  submissions: Submission[],
  now: number,
): Promise<(Receipt | Problem)[]> {
  const hashes = submissions
    .flatMap(({ claim, items }) => [claim, ...items.map((item) => item.claim)])
    .flatMap((claim) => claim?.keyHash ?? []);
  const taken = new Map([...(await readKeys(tx, hashes))].map(([hash, row]) => [hash, takenFrom(row)]));
  const plans = submissions.map((submission) => plan(submission, taken));
  const accepted = plans.flatMap((planned) => (planned instanceof Problem ? [] : [planned]));
  const drafts = [
    ...new Set(accepted.flatMap(({ places }) => places.flatMap((place) => ('draft' in place ? [place.draft] : [])))),
  ];
  const inserted = await insertDrafts(core, tx, drafts, now);
  const ids = new Map(drafts.map((draft, index) => [draft, inserted[index] as number]));
  const resolve = (places: Place[]): Placed[] =>
    places.map((place) =>
      'draft' in place ? { id: ids.get(place.draft) as number, repeated: place.repeated } : place,
    );

  const keys = accepted
    .flatMap(({ claims }) => claims)
    .flatMap(({ keyHash, bodyHash, places }): KeyRow[] => {
      const placed = resolve(places);
      const first = placed.find((place) => 'id' in place);
      return first
        ? [{ keyHash, bodyHash, sendId: first.id, answer: placed.length > 1 ? JSON.stringify(placed) : null }]
        : [];
    });
  await insertKeys(tx, keys);
  return plans.map((planned) =>
    planned instanceof Problem ? planned : { placed: resolve(planned.places), repeated: planned.repeated },
  );
}

interface Waiting {
  submission: Submission;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
}

/** Requests that arrive together share one transaction. Each is answered only after its commit. */
export class SharedCommit {
  private readonly waiting: Waiting[] = [];
  private draining = false;

  constructor(private readonly core: Core) {}

  submit(submission: Submission): Promise<Receipt> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ submission, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.waiting.length) {
      await nextTurn();
      let rows = 0;
      const overflow = this.waiting.findIndex(({ submission }) => {
        rows += submission.items.length;
        return rows > ROWS_A_COMMIT;
      });
      await this.commit(this.waiting.splice(0, overflow < 0 ? this.waiting.length : Math.max(overflow, 1)));
    }
    this.draining = false;
  }

  private async commit(group: Waiting[]): Promise<void> {
    const now = Date.now();
    const submissions = group.map(({ submission }) => submission);
    try {
      const answers = await this.core.store.write((tx) => commitAll(this.core, tx, submissions, now));
      wakeFor(
        this.core,
        submissions.flatMap(({ items }) => items.flatMap((item) => item.draft ?? [])),
        now,
      );
      for (const [index, answer] of answers.entries()) {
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
