import { useLayoutEffect, useState } from 'preact/hooks';

export interface Store<Value> {
  get(): Value;
  set(value: Value): void;
  listeners: Set<() => void>;
}

/** A value that outlives a page. */
export function createStore<Value>(initial: Value): Store<Value> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    listeners,
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
  };
}

export function useStore<Value>({ get, listeners }: Store<Value>): Value {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const redraw = () => setChanges((count) => count + 1);
    listeners.add(redraw);
    return () => void listeners.delete(redraw);
  }, []);
  return get();
}
