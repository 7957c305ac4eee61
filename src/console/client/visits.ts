// Each step in the browser's history is one visit. Back and Forward return to a visit as it was left. A link or a
// search begins a new one, even to the same address, and so never shows an old answer.
import { useState } from 'preact/hooks';
import { createStore } from './store.js';

const VISITS_KEPT = 30;

export interface Visit {
  id: number;
  hash: string;
  memory: Map<string, unknown>;
  /** Where the operator was on leaving, and the link that had the focus. */
  left?: { scrollY: number; link?: string | null };
}

const kept = new Map<number, Visit>();

function arrive(id: number = Math.random()): Visit {
  const arrived = kept.get(id) ?? { id, hash: location.hash, memory: new Map() };
  history.replaceState(id, '');
  kept.delete(id);
  kept.set(id, arrived);
  for (const old of [...kept.keys()].slice(0, -VISITS_KEPT)) kept.delete(old);
  return arrived;
}

export const visit = createStore(arrive());

function leaveFor(id?: number): void {
  visit.get().left = { scrollY, link: document.activeElement?.closest('main a')?.getAttribute('href') };
  visit.set(arrive(id));
}

export function go(link: string): void {
  if (link !== location.hash) history.pushState(null, '', link);
  leaveFor();
}

/** What one key has found must not be shown to the next. */
export function forgetVisits(): void {
  kept.clear();
  visit.set(arrive());
}

export function followHistory(): void {
  history.scrollRestoration = 'manual';
  addEventListener('hashchange', () => history.state !== visit.get().id && leaveFor(history.state ?? undefined));
  addEventListener(
    'popstate',
    () => history.state !== null && history.state !== visit.get().id && leaveFor(history.state),
  );
  // The browser says nothing of a link to the address that is open already.
  addEventListener('click', (event) => {
    const isPlainClick = !event.ctrlKey && !event.metaKey && !event.shiftKey;
    if (!isPlainClick || (event.target as Element).closest('a')?.getAttribute('href') !== location.hash) return;
    event.preventDefault();
    go(location.hash);
  });
}

/** State that is still there when Back returns to the page. */
export function useRemembered<Value>(name: string, initial: Value) {
  const [{ memory }] = useState(visit.get);
  const [value, setValue] = useState(memory.has(name) ? (memory.get(name) as Value) : initial);
  memory.set(name, value);
  return [value, setValue] as const;
}
