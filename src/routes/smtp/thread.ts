import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { ApiKey } from '../../config/schema.js';
import type { SmtpServerSettings } from '../../config/smtp-server.js';
import type { Submitted } from '../../services/intake/submitted.js';
import { type Service, SmtpServer, type Verdict } from './server.js';

export interface ThreadData {
  settings: SmtpServerSettings;
  keys: ApiKey[];
}

export type FromThread =
  { port: number } | { number: number; submitted: Submitted } | { log: Parameters<Service['log']> };
export type ToThread = { number: number; verdict: Verdict } | 'close';

const parent = parentPort as MessagePort;
const { settings, keys } = workerData as ThreadData;
const waiting = new Map<number, (verdict: Verdict) => void>();
let submissions = 0;

const tell = (message: FromThread, handedOver: ArrayBuffer[] = []): void => parent.postMessage(message, handedOver);

function submit(submitted: Submitted): Promise<Verdict> {
  const { raw } = submitted;
  const number = ++submissions;
  // A small message shares its memory with others, and is copied.
  tell({ number, submitted }, raw.length === raw.buffer.byteLength ? [raw.buffer as ArrayBuffer] : []);
  return new Promise((resolve) => waiting.set(number, resolve));
}

const server = new SmtpServer({ submit, log: (...log) => tell({ log }) }, settings, keys);
tell({ port: await server.listen() });

parent.on('message', async (message: ToThread) => {
  if (message === 'close') {
    await server.close();
    // This ends the thread alone.
    process.exit();
  }
  waiting.get(message.number)?.(message.verdict);
  waiting.delete(message.number);
});
