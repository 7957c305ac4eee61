// RFC 9110 section 13: a change that was made to an old reading must not undo what someone else has saved since.
import { Problem } from '../errors.js';
import { sha256 } from '../text.js';
import type { Deed } from './audit.js';

export interface Edit extends Deed {
  ifMatch?: string;
  ifNoneMatch?: string;
}

export const etagOf = (value: unknown): string => `"${sha256(JSON.stringify(value)).slice(0, 24)}"`;

/** Proxies weaken an ETag, and people leave its quotes off. */
export const namesEtag = (header: string | undefined, etag: string): boolean =>
  header?.includes(etag.slice(1, -1)) ?? false;

/** `etag` is absent if the thing does not exist. Call inside the change, so that the check and the write are one. */
export function refuseIfStale({ ifMatch, ifNoneMatch }: Edit, what: string, etag: string | undefined): void {
  const fits = (header: string): boolean => etag !== undefined && (header.trim() === '*' || namesEtag(header, etag));
  if (ifMatch !== undefined && !fits(ifMatch))
    throw new Problem(
      412,
      `${what} was ${etag ? 'changed' : 'deleted'} after you read it. Read it again, and repeat your change`,
    );
  if (ifNoneMatch !== undefined && fits(ifNoneMatch)) throw new Problem(412, `${what} exists already`);
}
