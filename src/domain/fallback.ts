// Which account sends whose mail while some are in trouble.
import type { AccountState } from './account-state.js';

export interface Accounts {
  settings: Map<string, { fallback?: string }>;
  states: Map<string, AccountState>;
}

/** The account that sends this one's mail now: itself, a fallback, or none. A pause by hand uses no fallback. */
export function carrierOf(code: string | undefined, { settings, states }: Accounts): string | undefined {
  const passed = new Set<string>();
  for (let current = code; current && !passed.has(current); current = settings.get(current)?.fallback) {
    const state = states.get(current);
    if (state?.pausedBy) return undefined;
    if (!state?.fault) return current;
    passed.add(current);
  }
  return undefined;
}

/** The fallback that takes what has failed on a slowed account. Untried mail stays, and so keeps its From. */
export function reliefOf(code: string | undefined, accounts: Accounts): string | undefined {
  if (!code || !accounts.states.get(code)?.slowdown) return undefined;
  const relief = carrierOf(accounts.settings.get(code)?.fallback, accounts);
  return relief === code ? undefined : relief;
}

/** Some of the waiting mail of one account. */
export interface Source {
  account: string;
  onlyFailedOn?: string;
  exceptFailedOn?: string;
}

/** All the mail that an account may try now. */
export function sourcesOf(code: string, accounts: Accounts): Source[] {
  const relief = reliefOf(code, accounts);
  // If the fallback is failing too, both try, so that the mail goes when either one recovers.
  const exceptFailedOn = relief && !accounts.states.get(relief)?.slowdown ? code : undefined;
  return [...accounts.settings.keys()].flatMap((account): Source[] => {
    const carrier = carrierOf(account, accounts);
    if (account === code || carrier === code) return [{ account, exceptFailedOn }];
    return reliefOf(carrier, accounts) === code ? [{ account, onlyFailedOn: carrier }] : [];
  });
}
