import { existsSync, readFileSync } from 'node:fs';
import { DateTime } from 'luxon';
import { keyFile } from '../config/generated-key.js';
import { isLoopback } from '../config/values.js';
import { Problem, reasonOf, SetupError } from '../errors.js';

const { env } = process;
const base = (env.OUTBOX_URL || `http://127.0.0.1:${env.OUTBOX_PORT || 8080}`).replace(/\/+$/, '');

/** The key generated on this machine is offered to this machine only. */
function apiKey(): string {
  if (env.OUTBOX_API_KEY) return env.OUTBOX_API_KEY.trim();
  const file = keyFile(env.OUTBOX_DATA_DIR || 'data');
  if (URL.canParse(base) && isLoopback(new URL(base).hostname) && existsSync(file))
    return readFileSync(file, 'utf8').trim();
  throw new SetupError('Set OUTBOX_API_KEY.');
}

export interface Call {
  method?: 'GET' | 'POST' | 'PUT';
  query?: Record<string, string | boolean | undefined>;
  body?: object;
  etag?: string;
}

const readJson = (response: Response): Promise<unknown> =>
  response.json().catch(() => {
    throw new SetupError(`${base} answered ${response.status}, but not as ERP Outbox does. Check OUTBOX_URL.`);
  });

/** Calls the API. A refusal is thrown as the Problem that it is. */
export async function fetchApi(path: string, { method = 'GET', query = {}, body, etag }: Call = {}): Promise<Response> {
  const search = new URLSearchParams(
    Object.entries(query).flatMap(([name, value]): [string, string][] =>
      value === undefined ? [] : [[name, String(value)]],
    ),
  );
  const headers = {
    authorization: `Bearer ${apiKey()}`,
    ...(body && { 'content-type': 'application/json' }),
    ...(etag && { 'if-none-match': etag }),
  };
  const response = await fetch(`${base}${path}?${search}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
  }).catch((error) => {
    throw new SetupError(`Cannot reach ${base} (${reasonOf(error)}). Start the service, or set OUTBOX_URL.`);
  });
  if (response.ok || response.status === 304) return response;
  throw new Problem(response.status, ((await readJson(response)) as { detail: string }).detail);
}

/** A 304 gives no value. */
export async function request<T>(path: string, options?: Call): Promise<{ value?: T; etag?: string }> {
  const response = await fetchApi(path, options);
  if (response.status === 304) return { etag: options?.etag };
  return { value: (await readJson(response)) as T, etag: response.headers.get('etag') ?? undefined };
}

export const call = async <T>(path: string, options?: Call): Promise<T> => (await request<T>(path, options)).value as T;

/** Returns a function that shows a time in the service's own zone. */
export async function readClock(): Promise<(time: string | null | undefined) => string> {
  const { timezone: zone } = await call<{ timezone: string }>('/v1/me');
  return (time) => (time ? DateTime.fromISO(time, { zone }).toFormat('yyyy-MM-dd HH:mm:ss ZZ') : '');
}
