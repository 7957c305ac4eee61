import { reasonOf } from '../../errors.js';
import { fetchOutside } from '../../outbound-http.js';
import { HOUR, SECOND } from '../../time.js';

export const CALL_TIMEOUT = 10 * SECOND;
/** A receiver cannot silence the alerts for longer than this. */
const LONGEST_WAIT = HOUR;

export interface CallFailure {
  /** Never holds the URL, which is a secret. */
  reason: string;
  /** How long the receiver has asked to be left alone. */
  retryAfter: number;
}

/** The header holds seconds or a date. */
function waitIn(header: string | null): number {
  const wait = Number(header ?? 0) * SECOND || Date.parse(header ?? '') - Date.now() || 0;
  return Math.min(Math.max(Math.ceil(wait), 0), LONGEST_WAIT);
}

/** Posts the body, or without one fetches the URL. */
export async function call(url: string, body?: string): Promise<CallFailure | undefined> {
  try {
    // A redirect would turn a POST into a GET, and the alert into nothing.
    const post = { method: 'POST', body, headers: { 'content-type': 'application/json' }, redirect: 'error' } as const;
    const response = await fetchOutside(url, { ...(body && post), signal: AbortSignal.timeout(CALL_TIMEOUT) });
    await response.body?.cancel();
    return response.ok
      ? undefined
      : { reason: `HTTP ${response.status}`, retryAfter: waitIn(response.headers.get('retry-after')) };
  } catch (error) {
    return { reason: reasonOf(error).replaceAll(url, '[url]'), retryAfter: 0 };
  }
}

/** Why nothing answers at the URL, if so. Asks for the site's root, so that no alert shows and no heartbeat counts. */
export async function whyUnreachable(url: string): Promise<string | undefined> {
  try {
    await fetchOutside(new URL(url).origin, {
      method: 'HEAD',
      redirect: 'manual',
      signal: AbortSignal.timeout(CALL_TIMEOUT),
    });
    return undefined;
  } catch (error) {
    return reasonOf(error);
  }
}
