import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { reasonOf, SetupError } from '../errors.js';
import { fetchApi } from './client.js';
import { type FilterOptions, filterOf } from './filters.js';

/** Writes under another name first, so that a download which breaks off leaves no file that looks whole. */
async function save(content: AsyncIterable<Uint8Array>, file: string): Promise<void> {
  const draft = `${file}.part`;
  try {
    await pipeline(content, createWriteStream(draft, { mode: 0o600 }));
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw new SetupError(`Cannot write ${file}: ${reasonOf(error)}`);
  }
}

export async function exportToFile(
  file: string | undefined,
  { format: asked, ...filters }: FilterOptions & { format?: string },
): Promise<number> {
  const format = asked ?? (/\.xlsx$/i.test(file ?? '') ? 'xlsx' : 'csv');
  const { body } = await fetchApi('/v1/messages/export', { query: { ...filterOf(filters), format } });
  if (!body) throw new SetupError('The service sent no file.');
  await (file && file !== '-' ? save(body, file) : pipeline(body, process.stdout, { end: false }));
  return 0;
}
