// What a key may do with messages. Which routes it may call is decided in routes/access.ts.
import type { ApiKey, Scope } from '../config/schema.js';
import { Problem } from '../errors.js';
import type { Filter } from '../store/search.js';
import { quote } from '../text.js';

export type Caller = Omit<ApiKey, 'key'>;

/** The service's own mail, such as notices and reports. */
export const serviceCaller = (name: string): Caller => ({ name, scopes: ['admin'] });

export const hasScope = ({ scopes }: Caller, scope: Scope): boolean =>
  scopes.includes(scope) || scopes.includes('admin');

export function allowAccount(caller: Caller, account: string): void {
  if (caller.accounts && !caller.accounts.includes(account))
    throw new Problem(403, `account: this key may not send from ${account}`);
}

export function allowSendAs(caller: Caller): void {
  if (!hasScope(caller, 'send-as')) throw new Problem(403, 'sendAsUser: this key lacks the scope send-as');
}

const ownFirma = (caller: Caller, firma: string): string | undefined =>
  caller.firma?.find((own) => own.toLowerCase() === firma.toLowerCase());

/** The company that a new message belongs to. A key with just one need not name it. */
export function firmaFor(caller: Caller, given: string | null): string | null {
  if (!caller.firma) return given;
  const firma = given ? ownFirma(caller, given) : caller.firma.length === 1 ? caller.firma[0] : undefined;
  if (!firma)
    throw new Problem(
      403,
      given ? `firma: this key may not send for ${quote(given)}` : `firma: must be one of ${caller.firma.join(', ')}`,
    );
  return firma;
}

/** The messages that a call may see or change. */
export interface Reach {
  caller: Caller;
  /** Set when only the scope `send` admits the call. */
  ownOnly: boolean;
}

export function confine(filter: Filter, { caller, ownOnly }: Reach): Filter {
  const foreign = caller.firma && filter.firma?.find((firma) => !ownFirma(caller, firma));
  if (foreign) throw new Problem(403, `firma: this key may not see ${quote(foreign)}`);
  const asked = filter.firma?.map((firma) => ownFirma(caller, firma) ?? firma);
  return { ...filter, firma: asked ?? caller.firma, origin: ownOnly ? caller.name : undefined };
}
