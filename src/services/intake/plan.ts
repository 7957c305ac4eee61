// Decides what a request adds, given the idempotency keys that have been used.
import { Problem } from '../../errors.js';
import { companyOf } from '../../store/keys.js';
import type { KeyRow } from '../../store/tables.js';
import type { Draft } from '../erp-table/insert.js';
import { type IdempotencyClaim, keyReused } from './idempotency.js';

export interface Refusal {
  status: number;
  detail: string;
}

export interface Item {
  /** Absent if the message was refused, or is known to be a repeat. */
  draft?: Draft;
  claim?: IdempotencyClaim;
  error?: Refusal;
}

export interface Submission {
  items: Item[];
  /** Covers the whole request. */
  claim?: IdempotencyClaim;
  /** Take the good items even if others are bad. */
  partial: boolean;
}

export type Placed = { id: number; repeated?: boolean } | { error: Refusal };

/** A draft stands in for its id until the row is inserted. */
export type Place = Placed | { draft: Draft; repeated?: boolean };

/** One use of a key, with what it was answered. */
export interface KeyUse extends Pick<KeyRow, 'keyHash' | 'company' | 'bodyHash'> {
  places: Place[];
}

export interface Plan {
  places: Place[];
  repeated: boolean;
  uses: KeyUse[];
}

const DELETED: Placed = {
  error: { status: 410, detail: 'This message was taken earlier, and its row has since been deleted' },
};

export class UsedKeys {
  private readonly uses = new Map<string, KeyUse[]>();

  constructor(rows: KeyRow[] = []) {
    for (const { keyHash, company, bodyHash, place, sendId, answer } of rows) {
      const use =
        this.find({ keyHash, bodyHash, companies: [company] }) ?? this.add({ keyHash, company, bodyHash, places: [] });
      const places: Placed[] = answer ? JSON.parse(answer) : [{ id: sendId }];
      for (const [offset, placed] of places.entries()) use.places[place + offset] = placed;
    }
  }

  add(use: KeyUse): KeyUse {
    this.uses.set(use.keyHash, [...(this.uses.get(use.keyHash) ?? []), use]);
    return use;
  }

  find({ keyHash, bodyHash, companies }: IdempotencyClaim): KeyUse | undefined {
    const visible = this.uses.get(keyHash)?.filter(({ company }) => companies?.includes(company) ?? true);
    return visible?.find((use) => use.bodyHash === bodyHash) ?? visible?.[0];
  }
}

/** One problem that lists every bad message. */
export function refusal(errors: ({ index: number } & Refusal)[]): Problem {
  const status = errors.every((error) => error.status === errors[0]?.status) ? (errors[0]?.status ?? 400) : 400;
  return new Problem(status, errors.map(({ index, detail }) => `messages[${index}]: ${detail}`).join('; '), { errors });
}

/** Adds the keys that the request takes to `used`. */
export function plan({ items, claim, partial }: Submission, used: UsedKeys): Plan | Problem {
  const earlier = claim && used.find(claim);
  if (earlier && earlier.bodyHash !== claim.bodyHash) return keyReused();
  if (earlier) return { places: items.map((_, place) => earlier.places[place] ?? DELETED), repeated: true, uses: [] };
  const own = new UsedKeys();
  const uses: KeyUse[] = [];
  const take = (
    { keyHash, bodyHash, companies }: IdempotencyClaim,
    draft: Draft | undefined,
    places: Place[],
  ): void => {
    const company = draft ? companyOf(draft.row.FIRMA) : (companies?.[0] ?? '');
    uses.push(own.add({ keyHash, bodyHash, company, places }));
  };
  const places = items.map(({ draft, claim: itemClaim, error }): Place => {
    const first = itemClaim && (own.find(itemClaim) ?? used.find(itemClaim));
    if (first?.places[0] && first.bodyHash === itemClaim?.bodyHash) return { ...first.places[0], repeated: true };
    if (first || !draft) return { error: (!first && error) || { status: 409, detail: keyReused().message } };
    if (itemClaim) take(itemClaim, draft, [{ draft }]);
    return { draft };
  });
  const errors = places.flatMap((place, index) => ('error' in place ? [{ index, ...place.error }] : []));
  if (errors.length && !partial) return refusal(errors);
  if (claim && own.find(claim)) return keyReused();
  if (claim) take(claim, items.find(({ draft }) => draft)?.draft, places);
  for (const use of uses) used.add(use);
  return { places, repeated: false, uses };
}
