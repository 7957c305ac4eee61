import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { setUp } from '../support/harness.js';
import { refusingGone } from '../support/smtp-server.js';
import { databaseTime } from '../support/watching.js';

describe.each(ENGINES)('what an operator sees, on %s', (engine) => {
  async function start(options) {
    const world = await setUp(engine, { smtp: { script: refusingGone }, ...options });
    const ids = async (query) =>
      (await world.api.read(`/v1/messages?${new URLSearchParams(query)}`)).items.map(({ id }) => id);
    return { ...world, ids };
  }

  test('a recipient is found in any letter case, by digits, and under the address before a correction', async () => {
    const { api, ids } = await start();
    await api.enqueue({ to: 'Łukasz Żak <k1042@example.test>' });
    await api.enqueue({ to: '"100% [林*]" <a_b@example.test>' });
    await api.reaches(await api.enqueue({ to: 'gone.typo@example.test' }), 'D');
    await api.ok(api.post('/v1/messages/3/requeue', { to: 'axb@example.test' }));
    await api.reaches(3, 'Y');
    const searches = {
      łukasz: [1],
      'ŁUKASZ żak': [1],
      1042: [1],
      a_b: [2],
      '% [林*': [2],
      'GONE.typo@': [3],
      typo: [3],
      'ż*': [],
    };
    for (const [recipient, found] of Object.entries(searches))
      expect(await ids({ recipient }), recipient).toEqual(found);
  });

  test("dates count in the service's zone, and a period that ends before it begins says so", async () => {
    const world = await start({ config: { timezone: 'Asia/Taipei' } });
    const { api, database, ids } = world;
    for (const time of ['2026-03-01T15:59:59Z', '2026-03-01T16:00:00Z'])
      await database.query(
        `insert into _send (ACH, KIEDY, EMAIL, SUBJECT, MAIL_CONTENT) values ('1', ${await databaseTime(world, Date.parse(time))}, 'a', 'b', 'c')`,
      );
    expect([await ids({ until: '2026-03-01' }), await ids({ since: '2026-03-02', until: '2026-03-02' })]).toEqual([
      [1],
      [2],
    ]);
    expect((await api.ok(api.get('/v1/messages?since=2026-03-02&until=2026-03-01'), 400)).detail).toMatch(
      /later than until/,
    );
  });

  test('a message that is cancelled after someone has got it says so', async () => {
    const script = (step, { address }) => (step === 'rcpt' && address[0] === 'b' ? '450 4.2.1 Later' : undefined);
    const { api } = await start({ smtp: { script }, config: { retry: { baseSeconds: 600 } } });
    const { id } = await api.reaches(await api.enqueue({ cc: 'b@example.test' }), 'F');
    await api.ok(api.post(`/v1/messages/${id}/cancel`));
    expect(await api.message(id)).toMatchObject({
      partial: true,
      diagnosis: { code: 'cancelled', summary: expect.stringContaining('after some recipients had got it') },
      recipients: [{ status: 'sent' }, { status: 'pending' }],
    });
  });

  test('health counts acknowledged dead letters apart', async () => {
    const { api } = await start();
    for (const _ of [1, 2]) await api.reaches(await api.enqueue({ to: 'gone@example.test' }), 'D');
    await api.ok(api.post('/v1/messages/1/acknowledge'));
    await expect
      .poll(async () => (await api.health()).checks.queue)
      .toMatchObject({ counts: { D: 2 }, acknowledged: { D: 1, H: 0 } });
  });
});
