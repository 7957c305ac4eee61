import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { Redis } from 'ioredis';
import { freePort } from './net.js';

/** A Redis of the test's own, on loopback. It is not running until `start` is called. */
export async function prepareRedis(settings = ['--save', '']) {
  const port = await freePort();
  let child;
  const redis = {
    url: `redis://127.0.0.1:${port}`,
    async start() {
      child = spawn('redis-server', ['--port', port, '--bind', '127.0.0.1', '--dir', tmpdir(), ...settings], {
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      await new Promise((resolve, reject) => {
        child.stdout.on('data', (chunk) => String(chunk).includes('Ready to accept') && resolve());
        child.once('error', reject).once('exit', () => reject(new Error('redis-server did not start')));
      });
      return redis;
    },
    signal: (name) => child.kill(name),
    async command(...words) {
      const client = new Redis(redis.url);
      return client.call(...words).finally(() => client.disconnect());
    },
    async close() {
      if (child?.kill('SIGKILL')) await once(child, 'exit');
      child = undefined;
    },
  };
  return redis;
}
