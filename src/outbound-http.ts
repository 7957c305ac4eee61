import { type Dispatcher, EnvHttpProxyAgent, fetch, type RequestInit, type Response, request } from 'undici';

/**
 * Follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own fetch ignores by default. With HTTP/1.1, a broken
 * connection puts only one send in doubt.
 */
export const newDispatcher = (): Dispatcher => new EnvHttpProxyAgent({ allowH2: false });

let shared: Dispatcher | undefined;

/** Follows no redirect, and costs a fraction of what `fetch` does. */
export function requestOutside(
  url: string,
  options: Omit<Dispatcher.RequestOptions, 'origin' | 'path'>,
): Promise<Dispatcher.ResponseData> {
  shared ??= newDispatcher();
  return request(url, { ...options, dispatcher: shared });
}

export function fetchOutside(url: string, request: RequestInit): Promise<Response> {
  shared ??= newDispatcher();
  return fetch(url, { ...request, dispatcher: shared });
}
