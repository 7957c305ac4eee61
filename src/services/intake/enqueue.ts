import { setImmediate as nextTurn } from 'node:timers/promises';
import type { State } from '../../domain/message.js';
import { invalid, Problem } from '../../errors.js';
import { readKeys } from '../../store/keys.js';
import { chunks } from '../../store/lists.js';
import { readRecords } from '../../store/records.js';
import type { Needs } from '../core.js';
import { Gate } from '../gate.js';
import { MEGABYTE } from '../ledger/content.js';
import type { Caller } from '../permissions.js';
import { type Receipt, SharedCommit } from './commit.js';
import { Drafter } from './draft.js';
import { type IdempotencyClaim, IdempotencyClaims, oneKey } from './idempotency.js';
import { type NewMessage, overDefaults } from './message.js';
import { type Item, type Refusal, refusal, type Submission } from './plan.js';
import { draftSubmission } from './submission.js';
import type { Submitted } from './submitted.js';

export const MAX_BATCH_SIZE = 200 * MEGABYTE;
/** Templates can make a small request large. Past this size, batches are expanded one at a time. */
const LARGE_BATCH = 32 * MEGABYTE;
/** A batch of more than this is a mailing, which a notice must not wait behind. */
const MAILING_FROM = 100;
/** Their templates are then rendered together. Each may come to 5 MB before the size of the batch is checked. */
const CHECKED_AT_ONCE = 10;

/** A message that was refused and kept has both an id and an error. */
export interface Result {
  id?: number;
  state?: State;
  error?: Refusal;
}

export interface Batch {
  defaults?: NewMessage;
  /** A message that did not fit the schema stands here as its problem. */
  messages: (NewMessage | Problem)[];
  partial?: boolean;
  keepRejected?: boolean;
}

export interface Answer {
  results: Result[];
  /** Nothing was added: all of it had been taken before. */
  repeated: boolean;
}

const asError = ({ status, message }: Problem): Item['error'] => ({ status, detail: message });

/** Takes messages in. An answer means that they are committed. */
export class Intake {
  private readonly commits: SharedCommit;
  private readonly largeBatches = new Gate(1);

  constructor(private readonly core: Needs<'config' | 'store' | 'wake'>) {
    this.commits = new SharedCommit(core);
  }

  async enqueue(
    caller: Caller,
    message: NewMessage,
    headerKey: string | undefined,
    now: number,
  ): Promise<{ id: number; state: State; repeated: boolean }> {
    const keyed = headerKey ? { ...message, idempotencyKey: oneKey(headerKey, message.idempotencyKey) } : message;
    const { results, repeated } = await this.take(caller, [keyed], { partial: true }, now);
    const { error, id = 0, state = 'N' } = results[0] as Result;
    if (error) throw new Problem(error.status, error.detail);
    return { id, state, repeated };
  }

  /** Takes a finished message, and returns its id. */
  async submit(submitted: Submitted, now: number): Promise<number> {
    const item = await draftSubmission(this.core, submitted, now);
    const { placed } = await this.commits.submit({ items: [item], partial: false });
    return (placed[0] as { id: number }).id;
  }

  enqueueBatch(caller: Caller, batch: Batch, headerKey: string | undefined, now: number): Promise<Answer> {
    const { defaults = {}, messages, partial = false, keepRejected } = batch;
    if (keepRejected && !partial) throw invalid('keepRejected', 'needs partial: true');
    if (defaults.idempotencyKey)
      throw invalid(
        'defaults.idempotencyKey',
        'each message needs a key of its own; for the whole batch use the header',
      );
    const base: NewMessage = messages.length > MAILING_FROM ? { priority: 'low', ...defaults } : defaults;
    const merged = messages.map((message) => (message instanceof Problem ? message : overDefaults(base, message)));
    const asSent = {
      defaults,
      partial,
      keepRejected: keepRejected || undefined,
      messages: messages.map((message) => (message instanceof Problem ? message.message : message)),
    };
    return this.take(
      caller,
      merged,
      { partial, keepRejected, claim: headerKey ? new IdempotencyClaims(caller).of(headerKey, asSent) : undefined },
      now,
    );
  }

  private async take(
    caller: Caller,
    messages: (NewMessage | Problem)[],
    { partial, keepRejected, claim }: { partial: boolean; keepRejected?: boolean; claim?: IdempotencyClaim },
    now: number,
  ): Promise<Answer> {
    let leave: (() => void) | undefined;
    try {
      const items = await this.check(caller, messages, { keepRejected }, now, async () => {
        leave ??= await this.largeBatches.enter(1);
      });
      return await this.commit({ items, claim, partial });
    } finally {
      leave?.();
    }
  }

  private async commit({ items, claim, partial }: Submission): Promise<Answer> {
    const errors = items.flatMap(({ error }, index) => (error ? [{ index, ...error }] : []));
    // A repeat gets its first answer even if it would be refused today, as when its expiresAt has passed.
    const doubtful = errors.length
      ? [claim, ...errors.map(({ index }) => items[index]?.claim)].flatMap((known) => known?.keyHash ?? [])
      : [];
    if (errors.length && !(await readKeys(this.core.store.internal, doubtful)).length) {
      if (!partial) throw refusal(errors);
      if (errors.length === items.length)
        return { results: errors.map(({ status, detail }) => ({ error: { status, detail } })), repeated: false };
    }
    return this.answer(await this.commits.submit({ items, claim, partial }), items);
  }

  private async check(
    caller: Caller,
    messages: (NewMessage | Problem)[],
    options: { keepRejected?: boolean },
    now: number,
    onLarge: () => Promise<void>,
  ): Promise<Item[]> {
    const drafter = new Drafter(this.core, caller, now);
    const claims = new IdempotencyClaims(caller);
    const itemOf = async (message: NewMessage | Problem, index: number): Promise<Item> => {
      if (message instanceof Problem) return { error: asError(message) };
      const claim = message.idempotencyKey ? claims.of(message.idempotencyKey, message) : undefined;
      try {
        return { draft: await drafter.draft(message, options), claim };
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        if (messages.length > 1 && error.extra.tooSlow) throw refusal([{ index, status: 400, detail: error.message }]);
        return { error: asError(error), claim };
      }
    };
    const counted = new Set<string>();
    const items: Item[] = [];
    let size = 0;
    let yieldedAt = performance.now();
    for (const some of chunks(messages, CHECKED_AT_ONCE)) {
      for (const item of await Promise.all(some.map((message, place) => itemOf(message, items.length + place)))) {
        items.push(item);
        size += item.draft?.textSize ?? 0;
        for (const { hash, content } of item.draft?.files ?? [])
          if (content && !counted.has(hash) && counted.add(hash)) size += content.length;
      }
      if (size > MAX_BATCH_SIZE)
        throw new Problem(413, 'The batch is larger than the limit of 200 MB once expanded; split it');
      if (size > LARGE_BATCH) await onLarge();
      if (performance.now() - yieldedAt > 20) {
        await nextTurn();
        yieldedAt = performance.now();
      }
    }
    return items;
  }

  private async answer({ placed, repeated }: Receipt, items: Item[]): Promise<Answer> {
    const earlier = placed.flatMap((place) => ('id' in place && (repeated || place.repeated) ? [place.id] : []));
    const records = earlier.length ? await readRecords(this.core.store.internal, earlier) : undefined;
    return {
      results: placed.map((place, index) => {
        if (!('id' in place)) return place;
        const detail = items[index]?.draft?.rejection;
        const state = records?.get(place.id)?.state ?? (detail ? 'D' : 'N');
        return { id: place.id, state, error: detail && state === 'D' ? { status: 400, detail } : undefined };
      }),
      repeated: repeated || earlier.length === placed.length,
    };
  }
}
