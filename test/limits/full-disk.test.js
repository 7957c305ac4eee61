import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { MESSAGE } from '../support/client.js';
import { latch, prepare } from '../support/harness.js';
import { sleep, until } from '../support/net.js';
import { findProgram } from '../support/programs.js';

const ROOM = 600_000;

/** Each prepares a folder, and returns how to leave a process only `ROOM` in it and how to give it more again. */
const DISKS = {
  'a full file system'(folder) {
    if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', folder]).status !== 0) return undefined;
    onTestFinished(() => execFileSync('umount', [folder]));
    const ballast = join(folder, 'ballast');
    return {
      fill() {
        const { bavail, bsize } = statfsSync(folder);
        writeFileSync(ballast, Buffer.alloc(bavail * bsize - ROOM));
      },
      free: () => rmSync(ballast),
    };
  },
  'a limit on the size of files'() {
    const limit = (pid, bytes) => execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]);
    return findProgram('prlimit') && { fill: (pid) => limit(pid, 2 * ROOM), free: (pid) => limit(pid, 'unlimited') };
  },
};

test.for(Object.keys(DISKS))(
  '%s gives 503 and no false 202, and the service recovers alone',
  async (kind, { skip }) => {
    const folder = mkdtempSync(join(tmpdir(), 'outbox-disk-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const disk = DISKS[kind](folder);
    skip(!disk, 'needs the right to mount a tmpfs, or prlimit');
    const { smtp, spawn } = await prepare('sqlite', { env: { OUTBOX_DATA_DIR: folder } });
    const service = await spawn();
    const { api } = service;
    const post = (number, text) =>
      api.post('/v1/messages', { ...MESSAGE, to: `n${number}@example.test`, text, idempotencyKey: `key-${number}` });

    // The first sends end only when the disk is full, so that their results cannot be recorded.
    const full = latch();
    smtp.script = (step) => (step === 'message' ? full : undefined);
    disk.fill(service.child.pid);
    const requests = [];
    for (const text of ['x'.repeat(20_000), 'x']) {
      do requests.push({ text, answer: await post(requests.length, text) });
      while (requests.at(-1).answer.status === 202 && requests.length < 500);
      expect(requests.at(-1).answer).toMatchObject({ status: 503, headers: { 'retry-after': '5' } });
    }
    const accepted = requests.filter(({ answer }) => answer.status === 202);
    expect(accepted.length).toBeGreaterThan(0);
    full.open();
    await until(() => /Cannot record|Could not use _send/.test(service.stdout));
    await sleep(1000);
    expect((await api.get('/health/live')).status).toBe(200);
    for (const { answer, text } of accepted) expect((await api.message(answer.body.id)).text).toBe(text);

    disk.free(service.child.pid);
    for (const [number, { text, answer }] of requests.entries()) {
      const again = await api.ok(post(number, text), answer.status === 202 ? 200 : 202);
      await expect
        .poll(() => api.message(again.id))
        .toMatchObject({ state: 'Y', ach: '1', repeat: 1, possibleDuplicate: false });
    }
    expect(smtp.recipients().sort()).toEqual(requests.map((_, number) => `n${number}@example.test`).sort());
    expect(await service.stop()).toBe(0);
    const database = new Database(join(folder, 'outbox.db'));
    onTestFinished(() => database.close());
    expect(database.pragma('integrity_check', { simple: true })).toBe('ok');
  },
);
