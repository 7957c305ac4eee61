// Paths are relative, so the console also works behind a proxy that adds a prefix.
import { currentKey, setSession } from './session.js';
import { whileServiceAnswers } from './watchdog.js';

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

/** No answer came, or only a server's or proxy's failure, so the call may have had its effect. */
export const isUnanswered = (error: unknown): boolean =>
  error instanceof ApiError && (error.status === 0 || error.status >= 500);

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
  headers?: Record<string, string>;
  signal?: AbortSignal;
  key?: string | null;
  /** Set for a POST that only reads. */
  changesNothing?: boolean;
}

/** A connection can be lost while the service is alive. Without a limit, a page would then never refresh again. */
const LONGEST_READ_MS = 60_000;

const NO_ANSWER = 'The service does not answer. Check that it is running, and your connection to it.';
const MAY_BE_DONE = 'It may still do what you asked, so check before you try again.';

async function call<Answer>(
  method: string,
  url: string,
  read: (response: Response) => Promise<Answer>,
  { body, headers, signal, key = currentKey(), changesNothing = method === 'GET' }: Options = {},
): Promise<Answer> {
  async function exchange(silence: AbortSignal): Promise<Answer> {
    const response = await fetch(url, {
      method,
      signal: signal ? AbortSignal.any([signal, silence]) : silence,
      // Mail must not stay behind in the browser's cache.
      cache: 'no-store',
      headers: {
        authorization: `Bearer ${key}`,
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: JSON.stringify(body),
    });
    // A failing /health is a 503 with a report, where every refusal is a problem document or a proxy's page.
    const type = response.headers.get('content-type') ?? '';
    if (response.ok || (url === 'health' && type.startsWith('application/json'))) return read(response);
    if (response.status === 401 && key === currentKey()) setSession({ key: null, revoked: true });
    const problem: { detail?: string } = type.includes('json') ? await response.json() : {};
    throw new ApiError(response.status, problem.detail ?? `The service answered with status ${response.status}.`);
  }

  return whileServiceAnswers(exchange).catch((error) => {
    throw error instanceof ApiError
      ? error
      : new ApiError(0, changesNothing ? NO_ANSWER : `${NO_ANSWER} ${MAY_BE_DONE}`);
  });
}

const withJson =
  (method: string) =>
  <Answer>(url: string, options?: Options): Promise<Answer> =>
    call(method, url, async (response) => (response.status === 204 ? undefined : response.json()), options);

export const post = withJson('POST');
export const put = withJson('PUT');
export const patch = withJson('PATCH');
export const remove = withJson('DELETE');

export function get<Answer>(url: string, { signal, ...options }: Options = {}): Promise<Answer> {
  const limit = AbortSignal.timeout(LONGEST_READ_MS);
  return withJson('GET')(url, { ...options, signal: signal ? AbortSignal.any([signal, limit]) : limit });
}

export const getIfExists = <Answer>(url: string, options?: Options): Promise<Answer | null> =>
  get<Answer>(url, options).catch((error) => (hasStatus(error, 404) ? null : Promise.reject(error)));

export const getFile = (url: string, options?: Options): Promise<Blob> =>
  call('GET', url, (response) => response.blob(), options);

/** Saves only over the version with this ETag. Without one, it saves only if nothing is there yet. */
export const putOver = <Answer>(etag: string | undefined, url: string, body: unknown): Promise<Answer> =>
  put(url, { body, headers: etag ? { 'if-match': etag } : { 'if-none-match': '*' } });
