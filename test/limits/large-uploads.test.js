import { describe, expect, onTestFinished, test } from 'vitest';
import { sleep, until } from '../support/net.js';
import { attachmentsOf, isLinux, MB, openUpload, paddedTo, postPieces, startCapped, textOf } from './capped.js';

/** An upload of 40 MB that has sent its beginning. One is enough to keep another of its size waiting. */
function begin(api, { chunked = false, length = 40 * MB, sent = 2 * MB } = {}) {
  const upload = openUpload(api, { length: chunked ? undefined : length });
  onTestFinished(() => upload.destroy());
  const written = new Promise((resolve) => upload.write(Buffer.alloc(sent, ' '), resolve));
  return Object.assign(upload, { written });
}

/** More than the sockets can buffer, so once it is written the service is known to be reading it. */
async function takeTheRoom(api, chunked) {
  const upload = begin(api, { chunked, sent: 30 * MB });
  await upload.written;
  return upload;
}

const postLargest = (api) => postPieces(api, paddedTo(40 * MB));

describe.runIf(isLinux)('large uploads', () => {
  test('twenty 20 MB messages at once are sent within 1 GB, and /health answers meanwhile', async () => {
    const sizes = new Map();
    const { api, peakMb } = await startCapped({
      role: 'all',
      account: { connections: 5 },
      smtp: { keep: ({ to, raw }) => sizes.set(to[0], raw.length) },
    });
    const message = attachmentsOf(20 * MB);
    // On a slow machine the last in line may be asked to come again.
    const posting = Array.from({ length: 20 }, (_, number) =>
      until(async () => {
        const answer = await postPieces(api, message(number), { chunked: number % 4 === 0 });
        return answer.status !== 503 && answer;
      }, 100_000),
    );
    const healthAnswers = new Set();
    await until(async () => {
      const { status, text } = await api.get('/health');
      healthAnswers.add(status === 200 ? status : text);
      await sleep(200);
      return sizes.size === 20;
    }, 150_000);

    expect((await Promise.all(posting)).map(({ status }) => status)).toEqual(Array(20).fill(202));
    expect(Math.min(...sizes.values())).toBeGreaterThan((20 * MB * 4) / 3);
    expect([...healthAnswers]).toEqual([200]);
    expect(peakMb()).toBeLessThan(1024);
  }, 180_000);

  test('past the line of waiting uploads the answer is 503 with Retry-After, and smaller mail still passes', async () => {
    const { api, stored } = await startCapped();
    const uploads = [await takeTheRoom(api), ...Array.from({ length: 40 }, () => begin(api))];

    const refusal = await Promise.race(uploads.slice(1).map(({ answer }) => answer));
    expect(refusal).toMatchObject({ status: 503, headers: { 'retry-after': '5' } });
    expect(refusal.body.detail).toMatch(/Nothing was stored/);
    await api.enqueue();
    expect(await postPieces(api, textOf(MB / 2), { chunked: true })).toMatchObject({ status: 202 });

    for (const upload of uploads) upload.destroy();
    await until(async () => (await postLargest(api)).status === 202);
    expect(await stored()).toBe(3);
  });

  test('hundreds of uploads just under 1 MB are bounded too', async () => {
    const { api, peakMb } = await startCapped();
    const uploads = Array.from({ length: 340 }, () => begin(api, { length: MB, sent: MB - 1 }));
    expect(await Promise.race(uploads.map(({ answer }) => answer))).toMatchObject({ status: 503 });
    await api.enqueue();
    expect(peakMb()).toBeLessThan(400);
  });

  test.each([false, true])(
    'an upload that is hung up, or refused, gives back its room (chunked: %s)',
    async (chunked) => {
      const { api, stored } = await startCapped();
      const reading = await takeTheRoom(api, chunked);
      const waiting = begin(api, { chunked, sent: 1.1 * MB });
      await waiting.written;
      waiting.destroy();
      reading.destroy();
      expect(await postPieces(api, [...paddedTo(30 * MB), '}'], { chunked })).toMatchObject({ status: 400 });
      expect(await postPieces(api, paddedTo(41 * MB), { chunked })).toMatchObject({ status: 413 });
      expect(await postLargest(api)).toMatchObject({ status: 202 });
      expect(await stored()).toBe(1);
    },
  );

  test('an upload that only trickles loses its room once another is waiting, and no sooner', async () => {
    const { api, stored } = await startCapped();
    const slow = await takeTheRoom(api, true);
    const trickle = setInterval(() => slow.write(' '), 100);
    onTestFinished(() => clearInterval(trickle));
    expect(await Promise.race([slow.answer, sleep(6500, 'still open')])).toBe('still open');

    expect(await postLargest(api)).toMatchObject({ status: 202 });
    expect(await slow.answer).toMatchObject({ status: 408, body: { detail: expect.stringMatching(/stalled/) } });
    expect(await stored()).toBe(1);
  });
});
