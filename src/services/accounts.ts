import { accountCode } from '../config/accounts.js';
import { Problem } from '../errors.js';
import { type Depth, readDepths } from '../store/figures.js';
import { freshStanding, readStandings, type Standing, saveStanding } from '../store/standings.js';
import { quote } from '../text.js';
import { isoOrNull } from '../time.js';
import { announcePauseOrRecovery } from './alerts.js';
import type { Core } from './core.js';
import { carrierOf } from './sending/faults.js';

export interface AccountView {
  code: string;
  paused: boolean;
  manual: boolean;
  reason: string | null;
  waiting: number;
  nextProbeAt: string | null;
  /** The account that takes the mail meanwhile. */
  carriedBy: string | null;
  lastSentAt: string | null;
}

export const waitingOn = (depths: Depth[], code: string): Depth[] =>
  depths.filter(({ account, state }) => account === code && (state === 'N' || state === 'F'));

const reasonFor = ({ pausedBy, fault }: Standing): string | null =>
  pausedBy ? `Paused by ${pausedBy}` : (fault?.reason ?? null);

export function describeAccounts({ config }: Core, standings: Map<string, Standing>, depths: Depth[]): AccountView[] {
  return [...config.accounts.keys()].map((code) => {
    const standing = standings.get(code) ?? freshStanding();
    const carrier = carrierOf(code, config.accounts, standings);
    return {
      code,
      paused: Boolean(standing.pausedBy || standing.fault),
      manual: Boolean(standing.pausedBy),
      reason: reasonFor(standing),
      waiting: waitingOn(depths, code).reduce((sum, depth) => sum + depth.total, 0),
      nextProbeAt: isoOrNull(standing.pausedBy ? null : standing.fault?.nextProbeAt),
      carriedBy: carrier && carrier !== code ? carrier : null,
      lastSentAt: isoOrNull(standing.lastSentAt),
    };
  });
}

export async function listAccounts(core: Core): Promise<AccountView[]> {
  return describeAccounts(core, await readStandings(core.store.own), await readDepths(core.store.own));
}

/** Pauses on behalf of `by`, or resumes if there is none. Resuming also ends a pause that failures caused. */
export async function setPause(core: Core, typed: string, by: string | undefined, now: number): Promise<AccountView> {
  const code = accountCode(typed);
  if (!core.config.accounts.has(code)) throw new Problem(404, `There is no account ${quote(typed)}`);
  await core.store.locked(async (tx) => {
    const before = (await readStandings(tx)).get(code) ?? freshStanding();
    const after = by ? { ...before, pausedBy: by } : { ...before, pausedBy: undefined, fault: undefined };
    await saveStanding(tx, code, after);
    const reason = reasonFor(after);
    if (Boolean(reason) !== Boolean(reasonFor(before)))
      await announcePauseOrRecovery(core, tx, code, reason ? { reason } : undefined, now);
  });
  core.wake(code);
  return (await listAccounts(core)).find((account) => account.code === code) as AccountView;
}
