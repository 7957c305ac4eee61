import { useLayoutEffect, useState } from 'preact/hooks';
import { get, getIfExists, hasStatus } from './api.js';

export interface Load<Data> {
  /** The latest answer. It stays while a newer one is on its way, or has failed. */
  data?: Data;
  error?: Error;
  reload(): void;
  /** Shows what a change has answered, so that the older data does not come back while it reloads. */
  replace(data: Data): void;
}

interface Options<Data> {
  /** How long an answer stands before it is asked for again. Without a time, it stands for good. */
  refreshMs?: (data?: Data) => number | undefined;
  /** Waits first, so that a run of keystrokes costs one call. */
  delayMs?: number;
}

/** One pace for all parts of a page, so that they agree. */
export const LIVE = { refreshMs: () => 3000 };

/** Calls `read` whenever `identity` changes, and drops the answer to any earlier call. */
export function useAnswer<Data>(
  identity: string,
  read: (signal: AbortSignal) => Promise<Data>,
  { refreshMs, delayMs = 0 }: Options<Data> = {},
): Load<Data> {
  const [state, setState] = useState<{ data?: Data; error?: Error }>({});
  const [round, setRound] = useState(0);

  useLayoutEffect(() => {
    const calls = new AbortController();
    let timer = setTimeout(load, delayMs);

    async function load(): Promise<void> {
      const outcome: typeof state = await read(calls.signal).then(
        (data) => ({ data }),
        (error: Error) => ({ error }),
      );
      if (calls.signal.aborted) return;
      setState(({ data }) => ({ data, ...outcome }));
      const wait = refreshMs?.(outcome.data);
      if (wait && !hasStatus(outcome.error, 403)) timer = setTimeout(loadWhenSeen, wait);
    }

    function loadWhenSeen(): void {
      if (document.hidden) document.addEventListener('visibilitychange', load, { once: true, signal: calls.signal });
      else load();
    }

    return () => {
      calls.abort();
      clearTimeout(timer);
    };
  }, [identity, round]);

  const reload = () => setRound((count) => count + 1);
  return {
    ...state,
    reload,
    replace(data) {
      setState({ data });
      reload();
    },
  };
}

export const useLoad = <Data>(url: string, options?: Options<Data>): Load<Data> =>
  useAnswer(url, (signal) => get<Data>(url, { signal }), options);

/** For an editor, where a thing that does not exist is one to be made: it comes as null. */
export const useLoadIfExists = <Data>(url: string, options?: Options<Data | null>): Load<Data | null> =>
  useAnswer(url, (signal) => getIfExists<Data>(url, { signal }), options);
