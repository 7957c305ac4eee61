import { reasonOf } from '../../errors.js';
import { fetchOutside, requestOutside } from '../../outbound-http.js';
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
function waitIn(header: string | undefined): number {
  const wait = Number(header ?? 0) * SECOND || Date.parse(header ?? '') - Date.now() || 0;
  return Math.min(Math.max(Math.ceil(wait), 0), LONGEST_WAIT);
}

async function failureOf(
  url: string,
  ask: (signal: AbortSignal) => Promise<{ status: number; retryAfter?: string }>,
): Promise<CallFailure | undefined> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error(`No answer within ${CALL_TIMEOUT / SECOND} s`)), CALL_TIMEOUT);
  try {
    const { status, retryAfter } = await ask(late.signal);
    return status >= 200 && status < 300 ? undefined : { reason: `HTTP ${status}`, retryAfter: waitIn(retryAfter) };
  } catch (error) {
    return { reason: reasonOf(error).replaceAll(url, '[url]'), retryAfter: 0 };
  } finally {
    clearTimeout(timer);
  }
}

/** A redirect is a failure: following it would turn the POST into a GET, and the body into nothing. */
export function postJson(
  url: string,
  body: string,
  more: Record<string, string> = {},
): Promise<CallFailure | undefined> {
  return failureOf(url, async (signal) => {
    const headers = { 'content-type': 'application/json', 'user-agent': 'erp-outbox', ...more };
    const response = await requestOutside(url, { method: 'POST', body, headers, signal });
    await response.body.dump();
    return { status: response.statusCode, retryAfter: response.headers['retry-after']?.toString() };
  });
}

export function ping(url: string): Promise<CallFailure | undefined> {
  return failureOf(url, async (signal) => {
    const response = await fetchOutside(url, { signal });
    await response.body?.cancel();
    return response;
  });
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
