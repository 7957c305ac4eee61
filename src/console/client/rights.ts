// What the key may do, so that the console offers nothing else. The service still checks every call.
import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { get } from './api.js';
import type { Me, Message } from './types.js';
import { LIVE, useAnswer } from './use-load.js';

export function rightsOf({ scopes, firma }: Me) {
  const isAdmin = scopes.includes('admin');
  const readsAll = isAdmin || scopes.includes('read');
  const seesOwnMailOnly = !readsAll && scopes.includes('send');
  return {
    seesOwnMailOnly,
    seesMail: readsAll || seesOwnMailOnly,
    /** Accounts, monitors, schedules and the like, which span companies. */
    seesService: readsAll && !firma,
    managesService: isAdmin && !firma,
    operatesMail: isAdmin,
    endsRuns: (isAdmin || scopes.includes('runs')) && !firma,
  };
}

export type Rights = ReturnType<typeof rightsOf>;

/** A copy of a message goes from the same account, and in the same person's name. */
export const maySendAs = ({ scopes, accounts }: Me, { account, sendAsUser }: Message): boolean =>
  (accounts?.includes(account) ?? true) && (!sendAsUser || scopes.includes('admin') || scopes.includes('send-as'));

export const SignedIn = createContext<Me | null>(null);

export function useMe(): Me {
  const me = useContext(SignedIn);
  if (!me) throw new Error('A page was shown before signing in');
  return me;
}

export const useRights = (): Rights => rightsOf(useMe());

/** The scope `send` reaches only the key's own mail. With `read` the key sees other mail too, so the service is asked. */
export function useMayCancelAndResend({ id }: Message): boolean {
  const { operatesMail, seesOwnMailOnly } = useRights();
  const isSure = operatesMail || seesOwnMailOnly;
  const mustAsk = useMe().scopes.includes('send') && !isSure;
  const { data: isOwn } = useAnswer(
    String(id),
    async (signal) => mustAsk && Boolean((await get<Me>(`v1/me?message=${id}`, { signal })).ownsMessage),
    { refreshMs: (answer) => (answer === undefined ? LIVE.refreshMs() : undefined) },
  );
  return isSure || Boolean(isOwn);
}

/** In words, the mail that the key is limited to, if it is. */
export function describeReach(me: Me): string | undefined {
  const limits = [
    me.firma && `of ${me.firma.length > 1 ? 'the companies' : 'company'} ${me.firma.join(', ')}`,
    rightsOf(me).seesOwnMailOnly && 'that it sent itself',
  ].filter(Boolean);
  return limits.length ? `This key sees only the messages ${limits.join(' ')}.` : undefined;
}
