// Paths are relative, so the console also works behind a proxy that adds a prefix.
import { currentKey, setSession } from './session.js';

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

/** A template tag that keeps each value within its own segment of the path. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

export type Query = Record<string, string | undefined>;

/** Leaves out what is blank, which the API would refuse. */
export function withQuery(base: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]?.trim()));
  return given.length ? `${base}?${new URLSearchParams(given)}` : base;
}

interface Options {
  body?: unknown;
  signal?: AbortSignal;
  key?: string | null;
}

export async function request(method: string, url: string, options: Options = {}): Promise<Response> {
  const { body, signal, key = currentKey() } = options;
  const response = await fetch(url, {
    method,
    signal,
    // Mail must not stay behind in the browser's cache.
    cache: 'no-store',
    headers: { authorization: `Bearer ${key}`, ...(body !== undefined && { 'content-type': 'application/json' }) },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, 'The service does not answer. Check that it is running, and your connection to it.');
  });
  // A failing /health is a 503 with a report, where every refusal is a problem document or a proxy's page.
  const type = response.headers.get('content-type') ?? '';
  if (response.ok || (url === 'health' && type.startsWith('application/json'))) return response;
  if (response.status === 401 && key === currentKey()) setSession({ key: null, revoked: true });
  const problem: { detail?: string } = type.includes('json') ? await response.json() : {};
  throw new ApiError(response.status, problem.detail ?? `The service answered with status ${response.status}.`);
}

const withJson =
  (method: string) =>
  async <Answer>(url: string, options?: Options): Promise<Answer> =>
    (await request(method, url, options)).json();

export const get = withJson('GET');
export const post = withJson('POST');
export const put = withJson('PUT');

/** A plain link could not carry the key. */
export async function download(url: string, filename: string): Promise<void> {
  const href = URL.createObjectURL(await (await request('GET', url)).blob());
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
