import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { until } from '../../test/support/net.js';
import { cleanEnv } from '../../test/support/process.js';
import { owned, tempFolder } from './cleanup.js';

const PATIENCE_AT_STOP = 10_000;

async function answers(port) {
  const socket = connect(port, '127.0.0.1');
  const connected = await once(socket, 'connect').catch(() => false);
  socket.destroy();
  return connected;
}

/** Starts a server and waits for its port. Its output goes to a file, since a pipe would wake the load generator. */
export async function startProgram(command, args, { port, env, detached }) {
  const output = openSync(join(tempFolder(), 'output.log'), 'a+');
  const child = spawn(command, args, { env: { ...cleanEnv(), ...env }, stdio: ['ignore', output, output], detached });
  const ended = once(child, 'exit');
  const program = owned({
    pid: child.pid,
    signal: (name) => child.kill(name),
    tail(length = 2000) {
      const bytes = Buffer.alloc(length);
      const from = Math.max(0, fstatSync(output).size - length);
      return bytes.toString('utf8', 0, readSync(output, bytes, 0, length, from));
    },
    peakMegabytes: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024,
    async close() {
      // A profile is written only by a process that ends in good order.
      child.kill('SIGTERM');
      child.kill('SIGCONT');
      const timer = setTimeout(() => child.kill('SIGKILL'), PATIENCE_AT_STOP);
      await ended;
      clearTimeout(timer);
      closeSync(output);
    },
  });
  await until(() => child.exitCode !== null || answers(port), 60_000);
  if (child.exitCode !== null) throw new Error(`${command} ended at start: ${program.tail()}`);
  return program;
}
