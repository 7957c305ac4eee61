import { createHmac } from 'node:crypto';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { afterPosts, duePosts } from '../../src/domain/webhook-progress.js';
import { DAY, MINUTE } from '../../src/time.js';
import { ENGINES } from '../support/database.js';
import { owned, setUp } from '../support/harness.js';
import { sleep, startHttp } from '../support/net.js';
import { refusingGone } from '../support/smtp-server.js';

const KEY = Buffer.alloc(32, 7);
const endpoint = (name, { url }, more) => ({ name, url, secret: `whsec_${KEY.toString('base64')}`, ...more });
const taken = ({ requests }) => requests.filter(({ status }) => status === 200).map(({ body }) => JSON.parse(body));
const told = (server) => taken(server).map(({ type, data }) => `${data.id} ${type}`);
const problems = async (api) => (await api.health()).checks.sender.problems.join();

describe.each(ENGINES)('webhooks, on %s', (engine) => {
  test("post the feed's own events, signed, to each endpoint that asks for them", async () => {
    const [all, some] = [await owned(startHttp()), await owned(startHttp())];
    const webhooks = [endpoint('all', all), endpoint('some', some, { events: ['message.dead'], firma: 'ACME' })];
    const { api } = await setUp(engine, { config: { webhooks }, smtp: { script: refusingGone } });
    await api.reaches(await api.enqueue({ firma: 'ACME' }), 'Y');
    for (const firma of ['OTHER', 'ACME'])
      await api.reaches(await api.enqueue({ to: 'gone@example.test', firma }), 'D');

    await expect.poll(() => [told(all).length, told(some)]).toEqual([3, ['3 message.dead']]);
    expect(taken(all).sort((a, b) => a.data.id - b.data.id)).toEqual((await api.read('/v1/events')).items);
    for (const { headers, body } of all.requests) {
      const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
      expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', KEY).update(signed).digest('base64')}`);
      expect(headers['webhook-id']).toBe(JSON.parse(body).id);
    }
  });

  test('an event that is refused keeps the later ones of its message waiting, and no other, across a restart', async () => {
    const server = await owned(startHttp(({ body }) => [JSON.parse(body).type === 'message.dead' ? 500 : 200]));
    const world = await setUp(engine, {
      config: { webhooks: [endpoint('erp', server)] },
      smtp: { script: refusingGone },
    });
    const { api } = world;
    await api.reaches(await api.enqueue({ to: 'gone@example.test' }), 'D');
    await api.ok(api.post('/v1/messages/1/requeue', { to: 'a@example.test' }));
    await api.reaches(1, 'Y');
    await api.enqueue();
    await expect.poll(() => told(server)).toEqual(['2 message.sent']);
    await expect.poll(() => problems(api)).toMatch(/webhook "erp" is failing: HTTP 500/);

    await world.close();
    server.respond = () => [200];
    const next = await world.another();
    await expect
      .poll(() => told(server), { timeout: 40_000 })
      .toEqual(['2 message.sent', '1 message.dead', '1 message.sent']);
    await expect.poll(() => problems(next.api)).toBe('');
  });
});

test('an endpoint that hangs delays neither mail nor another endpoint, and two instances post each event once', async () => {
  const good = await owned(startHttp());
  const hanging = await startHttp(() => new Promise(() => {}));
  const { api, another } = await setUp('sqlite', {
    config: { webhooks: [endpoint('hanging', hanging), endpoint('good', good)] },
  });
  await another();
  await owned(hanging);
  const ids = await api.enqueueMany(700);
  await expect.poll(() => taken(good).length, { timeout: 40_000 }).toBe(700);
  await sleep(700);
  expect(
    taken(good)
      .map(({ data }) => data.id)
      .sort((a, b) => a - b),
  ).toEqual(ids);
});

test.each([
  ['Retry-After', [429, {}, { 'retry-after': '600' }], /HTTP 429/],
  ['410', [410], /until the service is restarted/],
])('after %s, nothing is posted, and health says why', async (_, answer, cause) => {
  const server = await owned(startHttp(() => answer));
  const { api } = await setUp('sqlite', { config: { webhooks: [endpoint('erp', server)] } });
  await api.enqueue();
  await expect.poll(() => problems(api)).toMatch(cause);
  await api.reaches(await api.enqueue(), 'Y');
  await sleep(1700);
  expect(server.requests).toHaveLength(1);
});

test('whatever fails, each event arrives in the order of its message, or is given up only after three days', async () => {
  const events = fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 12 });
  await fc.assert(
    fc.property(
      events,
      fc.iterator(fc.integer({ min: 0, max: 9 }), { minLength: Infinity }),
      fc.constantFrom(1, 10),
      (sendIds, dice, odds) => {
        const pending = sendIds.map((sendId, position) => ({ position, sendId, happenedAt: 0, failures: 0, dueAt: 0 }));
        let progress = { upTo: pending.length, pending };
        const arrived = [];
        for (let now = 0; progress.pending.length; now += progress.pending[0]?.failures > 3 ? DAY : MINUTE) {
          const results = duePosts(progress, now).map(([{ position }]) => ({
            position,
            failure: dice.next().value < odds ? { reason: 'no', retryAfter: 0 } : undefined,
          }));
          arrived.push(...results.filter(({ failure }) => !failure).map(({ position }) => position));
          progress = afterPosts(progress, results, now);
        }
        expect(arrived.length + (progress.givenUp?.count ?? 0)).toBe(sendIds.length);
        expect(progress.givenUp?.lastAt ?? Infinity).toBeGreaterThanOrEqual(3 * DAY);
        for (const sendId of sendIds) {
          const own = arrived.filter((position) => sendIds[position] === sendId);
          expect(own).toEqual(own.toSorted((a, b) => a - b));
        }
      },
    ),
  );
});
