// A copy of each message would double the database. So the hash of what left is kept, with what it takes to write the
// same bytes again from the row.
import { hash } from 'node:crypto';
import type { Author, Variant } from './compose.js';

export type Proof = (Author & Variant & { hash: string }) | { erased: true };

export const hashOfCopy = (message: Buffer): string => hash('sha256', message, 'base64url').slice(0, 22);

export const proofOf = (message: Buffer, author: Author, variant: Variant): string =>
  JSON.stringify({ hash: hashOfCopy(message), ...author, ...variant } satisfies Proof);
