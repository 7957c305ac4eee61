import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { reasonOf } from '../errors.js';
import { classify } from './failures.js';
import { type Connection, type Failure, failed, served } from './transport.js';

/** Writes each message to an .eml file in place of sending it. */
export function captureConnection(folder: string): Connection {
  const inFolder = async (work?: () => Promise<void>): Promise<Failure | undefined> => {
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await work?.();
      return undefined;
    } catch (error) {
      return classify({ stage: 'connect', text: reasonOf(error) });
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
      return failure ? failed(failure) : served(parcel.to, `Captured as ${name}`);
    },
    verify: () => inFolder(),
    close: async () => {},
  };
}
