import { invalid, Problem } from '../../errors.js';
import { companyOf } from '../../store/keys.js';
import type { KeyRow } from '../../store/tables.js';
import { sha256 } from '../../text.js';
import { isRecord } from '../../validation.js';
import type { Caller } from '../permissions.js';

export interface IdempotencyClaim extends Pick<KeyRow, 'keyHash' | 'bodyHash'> {
  /** The companies whose earlier use of the key counts. All, if the caller may see all. */
  companies?: string[];
  /** An earlier use counts only for this long, and only while its message is neither dead nor cancelled. */
  lastsFor?: number;
}

/** Makes the idempotency claims of one request. What a batch's messages share is hashed once. */
export class IdempotencyClaims {
  private readonly hashes = new Map<unknown, string>();

  constructor(private readonly caller: Caller) {}

  of(idempotencyKey: string, body: object): IdempotencyClaim {
    return {
      keyHash: sha256(JSON.stringify(['key', this.caller.name, idempotencyKey])),
      bodyHash: this.digest({ ...body, idempotencyKey: undefined }),
      companies: this.caller.firma?.map(companyOf),
    };
  }

  /** The same for the same values, in whatever order their fields were written. */
  private digest(value: unknown): string {
    if (value === null || (typeof value !== 'object' && String(value).length < 1000)) return JSON.stringify(value);
    let digest = this.hashes.get(value);
    if (!digest) {
      const fields = isRecord(value) ? Object.keys(value).filter((name) => value[name] !== undefined) : [];
      if (isRecord(value))
        digest = sha256(`{${fields.sort().map((name) => `${JSON.stringify(name)}:${this.digest(value[name])}`)}}`);
      else digest = sha256(Array.isArray(value) ? `[${value.map((item) => this.digest(item))}]` : `"${value}`);
      this.hashes.set(value, digest);
    }
    return digest;
  }
}

export function oneKey(header: string | undefined, field: string | undefined): string | undefined {
  if (header && field && header !== field) throw invalid('idempotencyKey', 'differs from the header Idempotency-Key');
  return header || field;
}

export const keyReused = (): Problem => new Problem(409, 'idempotencyKey: this key was already used for another body');
