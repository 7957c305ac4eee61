import { accountCode } from '../../config/accounts.js';
import { type AccountState, newAccountState, pauseReason, setPausedBy } from '../../domain/account-state.js';
import { carrierOf, reliefOf } from '../../domain/fallback.js';
import { isWaiting } from '../../domain/message.js';
import { nextTryAt } from '../../domain/pace.js';
import { Problem, SetupError } from '../../errors.js';
import { readAccountStates, readAccounts, saveAccount } from '../../store/accounts.js';
import { type Depth, readDepths } from '../../store/counts.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import { quote } from '../../text.js';
import { isoOrNull } from '../../time.js';
import { audit, type Deed } from '../audit.js';
import type { Needs } from '../core.js';
import { announceNews } from '../webhooks/announcements.js';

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
  depths.filter(({ account, state }) => account === code && isWaiting(state));

export function describeAccounts(
  { config }: Needs<'config'>,
  accountStates: Map<string, AccountState>,
  depths: Depth[],
): AccountView[] {
  const accounts = { settings: config.accounts, states: accountStates };
  return [...config.accounts.keys()].map((code) => {
    const state = accountStates.get(code) ?? newAccountState();
    const carrier = state.fault || state.pausedBy ? carrierOf(code, accounts) : reliefOf(code, accounts);
    return {
      code,
      paused: Boolean(pauseReason(state)),
      manual: Boolean(state.pausedBy),
      reason: pauseReason(state) ?? null,
      waiting: waitingOn(depths, code).reduce((sum, depth) => sum + depth.total, 0),
      nextProbeAt: isoOrNull(state.pausedBy ? null : nextTryAt(state, config.retry)),
      carriedBy: carrier && carrier !== code ? carrier : null,
      lastSentAt: isoOrNull(state.lastSentAt),
    };
  });
}

export async function listAccounts(core: Needs<'config' | 'store'>): Promise<AccountView[]> {
  return describeAccounts(core, await readAccountStates(core.store.internal), await readDepths(core.store.internal));
}

/** Resuming also ends a pause that failures caused. */
export async function setPause(
  core: Needs<'config' | 'store' | 'wake'>,
  typed: string,
  action: 'pause' | 'resume',
  deed: Deed,
): Promise<AccountView> {
  const { actor, now } = deed;
  const code = accountCode(typed);
  if (!core.config.accounts.has(code)) throw new Problem(404, `There is no account ${quote(typed)}`);
  await core.store.change(async (batch) => {
    const { state = newAccountState(), version } = (await readAccounts(batch)).get(code) ?? {};
    const shown = () => ({ paused: Boolean(pauseReason(state)), manual: Boolean(state.pausedBy) });
    const before = shown();
    setPausedBy(state, action === 'pause' ? actor : undefined, now);
    audit(batch, deed, { action: `account.${action}`, target: code, before, after: shown() });
    announceNews(core, batch, code, state, now);
    saveAccount(batch, code, state, version);
  });
  core.wake(code);
  return (await listAccounts(core)).find((account) => account.code === code) as AccountView;
}

/** Why the service must not start without an account on this database, if it must not. */
export async function refusalToCapture({ config, store }: Needs<'config' | 'store'>): Promise<string | undefined> {
  if (!config.lacksAccounts || !(await readMeta(store.internal, 'usedRealAccount'))) return undefined;
  return 'No mail account is configured, but this database has used one, and its mail would be written to files and marked as sent. Check OUTBOX_CONFIG, the working folder, or OUTBOX_SMTP_URL and OUTBOX_FROM. For a test system, give an account with capture: true.';
}

/** Makes the configured accounts known to the database, so that no worker which lacks one takes its mail for a mistake. */
export async function registerAccounts(core: Needs<'config' | 'store'>): Promise<void> {
  const { config, store } = core;
  const refusal = await refusalToCapture(core);
  if (refusal) throw new SetupError(refusal);
  await store.change(async (batch) => {
    const known = await readAccounts(batch);
    for (const code of config.accounts.keys())
      if (!known.has(code)) saveAccount(batch, code, newAccountState(), undefined);
    const hasRealOne = [...config.accounts.values()].some(({ transport }) => transport.kind !== 'capture');
    if (hasRealOne && !(await readMeta(batch, 'usedRealAccount'))) writeMeta(batch, 'usedRealAccount', 'yes');
  });
}
