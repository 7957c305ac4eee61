import { accountCode } from '../../config/accounts.js';
import { oneAddress } from '../../config/values.js';
import type { State } from '../../domain/message.js';
import { STATES } from '../../domain/message.js';
import { invalid } from '../../errors.js';
import type { Filter } from '../../store/search.js';
import { DAY, parseTime, toDatabaseTime } from '../../time.js';
import type { Needs } from '../core.js';
import { readReference } from '../intake/fields.js';
import { confine, type Reach } from '../permissions.js';

export interface FilterInput {
  refno?: string | number;
  refnoGroup?: string | number;
  refnoTemplate?: string | number;
  /** One, or several separated by commas. */
  state?: string;
  undelivered?: boolean;
  prx?: string;
  firma?: string;
  login?: string;
  account?: string;
  recipient?: string;
  address?: string;
  since?: string;
  until?: string;
  lastError?: string;
  acknowledged?: boolean;
}

// The range of SQL Server's datetime, less a margin for any zone.
const EARLIEST = Date.UTC(1753, 0, 2);
const LATEST = Date.UTC(9999, 11, 30);

function readStates(typed: string): State[] {
  return [
    ...new Set(
      typed
        .toUpperCase()
        .split(/[\s,]+/)
        .filter(Boolean),
    ),
  ].map((code) => {
    const state = STATES.find((known) => known === code);
    if (!state) throw invalid('state', `must be one of ${STATES.join(', ')}, or several separated by commas`);
    return state;
  });
}

/** The filter that a caller asked for, narrowed to what its key may see. */
export async function readFilter(
  { config, store }: Needs<'config' | 'store'>,
  input: FilterInput,
  reach: Reach,
): Promise<Filter> {
  const [blank] = Object.entries(input).find(([, value]) => typeof value === 'string' && !value.trim()) ?? [];
  if (blank) throw invalid(blank, 'must not be empty');
  const reference = (field: 'refno' | 'refnoGroup' | 'refnoTemplate'): bigint | undefined =>
    input[field] === undefined ? undefined : readReference(field, input[field]);
  const time = async (field: 'since' | 'until'): Promise<string | undefined> => {
    const text = input[field]?.trim();
    if (!text) return undefined;
    // "Until 5 March" includes that day. datetime counts in steps of 3 ms, and would round 59.999 up.
    const restOfDay = field === 'until' && text.length === 10 ? DAY - 3 : 0;
    const at = parseTime(field, text, config.timezone) + restOfDay;
    return toDatabaseTime(Math.min(Math.max(at, EARLIEST), LATEST), await store.zone(config.timezone));
  };
  const account = input.account && accountCode(input.account);
  const filter: Filter = {
    refno: reference('refno'),
    refnoGroup: reference('refnoGroup'),
    refnoTemplate: reference('refnoTemplate'),
    states: input.state ? readStates(input.state) : undefined,
    undelivered: input.undelivered,
    prx: input.prx?.trim(),
    login: input.login?.trim(),
    firma: input.firma ? [input.firma.trim()] : undefined,
    account: account ? { code: account, isDefault: account === config.defaultAccount.code } : undefined,
    recipient: input.recipient?.trim(),
    address: input.address && oneAddress('address', input.address).address.toLowerCase(),
    lastError: input.lastError,
    acknowledged: input.acknowledged,
    since: await time('since'),
    until: await time('until'),
  };
  if (filter.since && filter.until && filter.since > filter.until)
    throw invalid('since', 'is later than until, so nothing can match');
  return confine(filter, reach);
}
