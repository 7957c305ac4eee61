import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const opened = [];
let closing = Promise.resolve();
let isStopping = false;

/** Closes a thing when the enclosing `scoped` ends or the run is stopped, last opened first. */
export function owned(opening) {
  opened.push(opening);
  return opening;
}

function closeDownTo(depth) {
  closing = closing.then(async () => {
    while (opened.length > depth) {
      const thing = await Promise.resolve(opened.pop()).catch(() => undefined);
      await Promise.resolve(thing?.close()).catch((error) => console.error(`Could not clean up: ${error.message}`));
    }
  });
  return closing;
}

export async function scoped(work) {
  const depth = opened.length;
  try {
    return await work();
  } finally {
    await closeDownTo(depth);
    // The process is about to exit, and nothing more may be started.
    if (isStopping) await new Promise(() => {});
  }
}

export function tempFolder() {
  const path = mkdtempSync(join(tmpdir(), 'outbox-bench-'));
  owned({ close: () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }) });
  return path;
}

export function cleanUpWhenStopped() {
  async function stop(code, reason) {
    // npm passes on a Ctrl+C that the terminal has sent already, and closing things makes their users fail.
    if (isStopping) return;
    isStopping = true;
    console.error(reason);
    await closeDownTo(0);
    process.exit(code);
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop(130, 'Stopping and cleaning up'));
  process.on('uncaughtException', (error) => stop(1, error));
}
