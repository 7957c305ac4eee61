// Who may call what. Every route passes through here, and one that does not say is refused at start.
import { hash, timingSafeEqual } from 'node:crypto';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { ApiKey, Scope } from '../config/schema.js';
import { Problem } from '../errors.js';
import { type Caller, hasScope, type Reach } from '../services/permissions.js';

export interface Access {
  /** Besides `admin`, and `read` for a GET. */
  scopes: Scope[];
  /** The route confines itself to the key's companies. Any other spans them, and is closed to a key with `firma`. */
  perCompany?: boolean;
  /** The scope `read` does not admit this GET. */
  hiddenFromReaders?: boolean;
}

export const PUBLIC = { access: 'public' } as const;
export const ADMIN = { access: { scopes: [] } };
export const perCompany = (...scopes: Scope[]): { access: Access } => ({ access: { scopes, perCompany: true } });

declare module 'fastify' {
  interface FastifyContextConfig {
    access?: Access | 'public';
  }
  interface FastifyRequest {
    reach: Reach;
  }
}

export const scopesFor = (method: string, { scopes, hiddenFromReaders }: Access): Scope[] => [
  ...scopes,
  ...((method === 'GET' || method === 'HEAD') && !hiddenFromReaders ? ['read' as const] : []),
  'admin',
];

/** Finds whose key a text is. Digests have one length and every key is compared, so the time taken tells nothing. */
export function keyring(keys: ApiKey[]): (given: string) => Caller | undefined {
  const known = keys.map(({ key, ...caller }) => ({ caller, digest: hash('sha256', key, 'buffer') }));
  return (given) => {
    const digest = hash('sha256', given, 'buffer');
    return known.filter((key) => timingSafeEqual(key.digest, digest))[0]?.caller;
  };
}

function identify({ headers }: FastifyRequest, ownerOf: ReturnType<typeof keyring>): Caller {
  const given = /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1] ?? headers['x-api-key'];
  if (!given) throw new Problem(401, 'An API key is required, as Authorization: Bearer KEY or X-API-Key');
  const caller = ownerOf(String(given));
  if (!caller) throw new Problem(401, 'The API key is not known');
  return caller;
}

function admit(caller: Caller, method: string, access: Access): Reach {
  const scopes = scopesFor(method, access);
  const held = scopes.filter((scope) => hasScope(caller, scope));
  if (!held.length) throw new Problem(403, `This call needs a key with the scope ${scopes.join(' or ')}`);
  if (caller.firma && !access.perCompany)
    throw new Problem(403, 'This call spans companies, and the key is confined to some');
  return { caller, ownOnly: held.length === 1 && held[0] === 'send' };
}

export function guardRoutes(server: FastifyInstance, keys: ApiKey[]): void {
  const ownerOf = keyring(keys);
  server.decorateRequest('reach', null as never);
  server.addHook('onRoute', ({ url, config }) => {
    if (!config?.access && !/^\/docs(\/|$)/.test(url)) throw new Error(`The route ${url} does not say who may call it`);
  });
  server.addHook('onRequest', (request, _reply, done) => {
    const { access } = request.routeOptions.config;
    if (access && access !== 'public') request.reach = admit(identify(request, ownerOf), request.method, access);
    done();
  });
}
