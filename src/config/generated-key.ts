import { randomBytes } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SetupError } from '../errors.js';

export const keyFile = (dataDir: string): string => join(dataDir, 'api-key');

/** The admin key of a service that has none configured. Processes that start together agree on one. */
export function generatedKey(dataDir: string): { key: string; isNew: boolean } {
  const path = keyFile(dataDir);
  const fresh = randomBytes(24).toString('hex');
  const draft = `${path}.${randomBytes(4).toString('hex')}`;
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  writeFileSync(draft, `${fresh}\n`, { mode: 0o600, flush: true });
  try {
    linkSync(draft, path); // Unlike a rename, this fails if another process was first.
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
  const key = readFileSync(path, 'utf8').trim();
  if (key.length < 16)
    throw new SetupError(`${path} holds no key of 16 characters or more; delete it to get a new one`);
  return { key, isNew: key === fresh };
}
