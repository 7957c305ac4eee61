import { useEffect } from 'preact/hooks';
import { get, type Query, withQuery } from './api.js';
import type { Page } from './types.js';
import { LIVE, useAnswer } from './use-load.js';
import { useRemembered } from './visits.js';

const PAGE_SIZE = 50;
const LARGEST_PAGE = 500;

interface Progress<Item> {
  items: Item[];
  /** Undefined before the first answer, and null at the end. */
  cursor?: string | null;
  firstCursor?: string | null;
  /** It goes on by itself until it has this many items. */
  wanted: number;
  startedAt: number;
  error?: Error;
}

export interface Pages<Item> extends Pick<Progress<Item>, 'items' | 'cursor' | 'error'> {
  busy: boolean;
  more(): void;
  reload(): void;
}

export type Search<Item> = Pages<Item> & Progress<Item> & { stop(): void };

const readPage = <Item>(url: string, query: Query, limit: number, signal: AbortSignal): Promise<Page<Item>> =>
  get(withQuery(url, { ...query, limit: String(Math.min(limit, LARGEST_PAGE)) }), { signal });

/**
 * Follows a list's cursor until a page is full, since a search may answer with few items or none and still have
 * further to go. That can take long, so it is never repeated unasked.
 */
export function useSearch<Item>(url: string, query: Query): Search<Item> {
  const start = (): Progress<Item> => ({ items: [], wanted: PAGE_SIZE, startedAt: Date.now() });
  const [progress, setProgress] = useRemembered(withQuery(url, query), start());
  const { items, cursor, wanted, startedAt, error } = progress;
  const busy = cursor !== null && items.length < wanted && !error;

  useEffect(() => {
    if (!busy) return;
    const call = new AbortController();
    const update = (change: (before: Progress<Item>) => Partial<Progress<Item>>): void => {
      if (call.signal.aborted) return;
      setProgress((before) => (before.startedAt === startedAt ? { ...before, ...change(before) } : before));
    };
    readPage<Item>(url, { ...query, cursor }, wanted - items.length, call.signal).then(
      ({ items: found, nextCursor }) =>
        update((before) => ({
          items: [...before.items, ...found],
          cursor: nextCursor,
          firstCursor: before.firstCursor ?? nextCursor,
        })),
      (error: Error) => update(() => ({ error })),
    );
    return () => call.abort();
  }, [busy, cursor, startedAt]);

  return {
    ...progress,
    busy,
    stop: () => setProgress((before) => ({ ...before, wanted: 0 })),
    more: () => setProgress((before) => ({ ...before, wanted: before.items.length + PAGE_SIZE, error: undefined })),
    reload: () => setProgress(start()),
  };
}

/** A list that is cheap to read, and keeps itself up to date as far down as it has been opened. */
export function usePages<Item>(url: string, query: Query = {}): Pages<Item> {
  const [wanted, setWanted] = useRemembered(withQuery(url, query), PAGE_SIZE);
  async function read(signal: AbortSignal) {
    const items: Item[] = [];
    let cursor: string | null | undefined;
    while (cursor !== null && items.length < wanted) {
      const page: Page<Item> = await readPage(url, { ...query, cursor }, wanted - items.length, signal);
      items.push(...page.items);
      cursor = page.nextCursor;
    }
    return { items, cursor, wanted };
  }
  const { data, error, reload } = useAnswer(String(wanted), read, LIVE);
  return {
    items: data?.items ?? [],
    cursor: data?.cursor,
    busy: data?.wanted !== wanted && !error,
    error,
    reload,
    more: () => setWanted((data?.wanted ?? 0) + PAGE_SIZE),
  };
}
