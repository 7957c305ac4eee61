import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { until } from './net.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const KEY = 'test-admin-key-0123456789';

/** The environment without the developer's own OUTBOX_* settings. */
export const cleanEnv = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('OUTBOX_')));

export function writeConfig(folder, config) {
  const path = join(folder, `outbox-${randomBytes(4).toString('hex')}.yaml`);
  writeFileSync(path, stringify(config));
  return path;
}

function launch(args, env) {
  const child = spawn(process.execPath, [join(ROOT, 'dist/main.js'), ...args], {
    env: { ...cleanEnv(), ...env },
    cwd: env.OUTBOX_DATA_DIR ?? tmpdir(),
  });
  const run = { child, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      run[name] += text;
    });
  }
  run.ended = once(child, 'close').then(([code]) => code);
  return run;
}

/** Runs a command of the built program to its end. */
export async function runOutbox(args, env = {}, input = '') {
  const run = launch(args, env);
  run.child.stdin.end(input);
  return { code: await run.ended, stdout: run.stdout, stderr: run.stderr };
}

/** Starts `outbox serve` as a process of its own. `stop` resolves with its exit code. */
export async function spawnOutbox(env, role = 'all') {
  const run = launch(['serve', '--role', role], { OUTBOX_PORT: '0', OUTBOX_API_KEY: KEY, ...env });
  await until(() => run.stdout.includes('"Started"') || run.child.exitCode !== null, 60_000).catch((error) => {
    run.child.kill('SIGKILL');
    throw error;
  });
  if (run.child.exitCode !== null) throw new Error(`outbox serve ended: ${run.stderr}`);
  const stop = (signal = 'SIGTERM') => {
    run.child.kill(signal);
    return run.ended;
  };
  return Object.assign(run, {
    smtpPort: Number(/"smtpPort":(\d+)/.exec(run.stdout)?.[1]),
    url: /"url":"(.*?)"/.exec(run.stdout)?.[1],
    stop,
    close: () => stop('SIGKILL'),
  });
}
