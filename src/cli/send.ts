import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { reasonOf, SetupError } from '../errors.js';
import { parseJson } from '../json.js';
import { call } from './client.js';
import { print, printJson } from './output.js';

export interface SendOptions {
  json?: boolean;
  textFile?: string;
  htmlFile?: string;
  attach?: string[];
  data?: string;
  [field: string]: unknown;
}

async function attempt<T>(what: string, read: () => Promise<T> | T): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw new SetupError(`Cannot read ${what}: ${reasonOf(error)}`);
  }
}

const readText = (path: string): Promise<string> =>
  attempt(`${path} as UTF-8 text`, async () =>
    new TextDecoder('utf-8', { fatal: true }).decode(path === '-' ? await buffer(process.stdin) : await readFile(path)),
  );

export async function send({ json, textFile, htmlFile, attach = [], data, ...fields }: SendOptions): Promise<number> {
  const attachments = await Promise.all(
    attach.map(async (path) => ({
      filename: basename(path),
      content: await attempt(path, () => readFile(path, 'base64')),
    })),
  );
  const body = {
    ...fields,
    ...(textFile && { text: await readText(textFile) }),
    ...(htmlFile && { html: await readText(htmlFile) }),
    ...(data && { data: await attempt('--data', () => parseJson(Buffer.from(data), undefined)) }),
    attachments,
  };
  const accepted = await call<{ id: number }>('/v1/messages', { method: 'POST', body });
  if (json) printJson(accepted);
  else print(`Queued as message ${accepted.id}. Follow it with: outbox status ${accepted.id} --wait`);
  return 0;
}
