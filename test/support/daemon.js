import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { until } from './net.js';

function listensOn(port) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect').then(
    () => socket.destroy(),
    () => false,
  );
}

/** Runs a mail server in a folder and a process group of its own. `prepare` returns `{ port, command }`. */
export async function startDaemon(prepare) {
  const folder = mkdtempSync(join(tmpdir(), 'outbox-daemon-'));
  const { command, ...server } = await prepare(folder);
  const child = spawn(...command, { detached: true, stdio: ['ignore', 'ignore', 'inherit'] });
  const close = async () => {
    if (child.kill()) await once(child, 'exit');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  await until(() => listensOn(server.port)).catch((error) => close().then(() => Promise.reject(error)));
  return { ...server, folder, close };
}
