import { Problem } from '../../errors.js';
import type { KeyRow } from '../../store/tables.js';
import { sha256 } from '../../text.js';
import { isRecord } from '../../validation.js';

export type Claim = Pick<KeyRow, 'keyHash' | 'bodyHash'>;

/** Makes the idempotency claims of one request. What a batch's messages share is hashed once. */
export class Claims {
  private readonly hashes = new Map<unknown, string>();

  constructor(private readonly keyName: string) {}

  of(idempotencyKey: string, body: object): Claim {
    return {
      keyHash: sha256(JSON.stringify(['key', this.keyName, idempotencyKey])),
      bodyHash: this.digest({ ...body, idempotencyKey: undefined }),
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

export const keyReused = (): Problem => new Problem(409, 'idempotencyKey: this key was already used for another body');
