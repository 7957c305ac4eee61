// The API key lives in sessionStorage: it survives a reload, and ends with the tab.
import { useLayoutEffect, useState } from 'preact/hooks';

const ITEM = 'outbox.key';
const changes = new EventTarget();

export interface Session {
  key: string | null;
  /** The service stopped accepting the key while it was in use. */
  revoked?: boolean;
}

export const currentKey = (): string | null => sessionStorage.getItem(ITEM);

export function setSession(session: Session): void {
  if (session.key) sessionStorage.setItem(ITEM, session.key);
  else sessionStorage.removeItem(ITEM);
  changes.dispatchEvent(new CustomEvent('change', { detail: session }));
}

/** Loads the page afresh, so that the next person finds neither the last search nor a draft. */
export function signOut(): void {
  sessionStorage.removeItem(ITEM);
  location.replace(location.pathname);
}

export function useSession(): Session {
  const [session, set] = useState<Session>({ key: currentKey() });
  useLayoutEffect(() => {
    const follow = (event: Event) => set((event as CustomEvent<Session>).detail);
    changes.addEventListener('change', follow);
    return () => changes.removeEventListener('change', follow);
  }, []);
  return session;
}
