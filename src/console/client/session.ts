// The API key lives in sessionStorage: it survives a reload, and ends with the tab.
import { createStore } from './store.js';

const ITEM = 'outbox.key';

interface Session {
  key: string | null;
  /** The service stopped accepting the key while it was in use. */
  revoked?: boolean;
}

export const currentKey = (): string | null => sessionStorage.getItem(ITEM);

export const session = createStore<Session>({ key: currentKey() });

export function setSession(next: Session): void {
  if (next.key) sessionStorage.setItem(ITEM, next.key);
  else sessionStorage.removeItem(ITEM);
  session.set(next);
}

/** Loads the page afresh, so that the next person finds neither the last search nor a draft. */
export function signOut(): void {
  sessionStorage.removeItem(ITEM);
  location.replace(location.pathname);
}
