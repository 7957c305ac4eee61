import { type Dispatcher, EnvHttpProxyAgent, fetch, type RequestInit, type Response } from 'undici';

/** Follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY, which Node's own fetch ignores. */
export const newDispatcher = (): Dispatcher => new EnvHttpProxyAgent();

let shared: Dispatcher | undefined;

export function fetchOutside(url: string, request: RequestInit): Promise<Response> {
  shared ??= newDispatcher();
  return fetch(url, { ...request, dispatcher: shared });
}
