import { useEffect, useState } from 'preact/hooks';
import { get, type Query, withQuery } from './api.js';
import type { Page } from './types.js';

const PAGE_SIZE = 50;

interface Progress<Item> {
  items: Item[];
  /** Undefined before the first answer, and null at the end. */
  cursor?: string | null;
  firstCursor?: string | null;
  /** It goes on by itself until it has this many items. */
  wanted: number;
  error?: Error;
}

export interface Pages<Item> extends Progress<Item> {
  busy: boolean;
  stop(): void;
  more(): void;
}

/**
 * Follows a list's cursor until a page is full, since a search may answer with few items or none and still have
 * further to go. For another query, mount the component afresh with a `key`.
 */
export function usePages<Item>(url: string, query: Query = {}): Pages<Item> {
  const [progress, setProgress] = useState<Progress<Item>>({ items: [], wanted: PAGE_SIZE });
  const { items, cursor, wanted, error } = progress;
  const busy = cursor !== null && items.length < wanted && !error;

  useEffect(() => {
    if (!busy) return;
    const call = new AbortController();
    const update = (change: (before: Progress<Item>) => Partial<Progress<Item>>): void => {
      if (!call.signal.aborted) setProgress((before) => ({ ...before, ...change(before) }));
    };
    const page = withQuery(url, { ...query, cursor, limit: String(wanted - items.length) });
    get<Page<Item>>(page, { signal: call.signal }).then(
      ({ items: found, nextCursor }) =>
        update((before) => ({
          items: [...before.items, ...found],
          cursor: nextCursor,
          firstCursor: before.firstCursor ?? nextCursor,
        })),
      (error: Error) => update(() => ({ error })),
    );
    return () => call.abort();
  }, [busy, cursor]);

  return {
    ...progress,
    busy,
    stop: () => setProgress((before) => ({ ...before, wanted: 0 })),
    more: () => setProgress((before) => ({ ...before, wanted: before.items.length + PAGE_SIZE, error: undefined })),
  };
}
