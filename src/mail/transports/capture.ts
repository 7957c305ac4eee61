import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Failure, failed, served } from '../../domain/outcome.js';
import { CAPTURED } from '../../domain/recipients.js';
import { reasonOf } from '../../errors.js';
import { ownFailure } from '../replies.js';
import type { Connection } from './transport.js';

/** Writes each message to an .eml file in place of sending it. */
export function captureConnection(folder: string): Connection {
  const inFolder = async (work?: () => Promise<void>): Promise<Failure | undefined> => {
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await work?.();
      return undefined;
    } catch (error) {
      return ownFailure('account', reasonOf(error));
    }
  };
  return {
    async send(parcel) {
      const name = `${parcel.name}.eml`;
      const draft = join(folder, `.${parcel.name}.part`);
      const message = await parcel.write(false);
      const failure = await inFolder(async () => {
        await writeFile(draft, message, { flush: true });
        await rename(draft, join(folder, name));
      });
      return failure ? failed(failure) : served(parcel.to, `${CAPTURED} ${name}`);
    },
    verify: () => inFolder(),
    close: async () => {},
  };
}
