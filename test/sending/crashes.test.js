import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { latch, owned, prepare } from '../support/harness.js';
import { sleep, until } from '../support/net.js';
import { findProgram } from '../support/programs.js';
import { prepareRedis } from '../support/redis.js';
import { at, STALL } from '../support/smtp-server.js';

describe.each(ENGINES)('a worker on %s', (engine) => {
  const leaseSeconds = engine === 'mssql' ? 10 : 3;

  test('that is killed while the server stalls loses its lease, and the history shows it', async () => {
    const { spawn, smtp } = await prepare(engine, { smtp: at('message', STALL), config: { leaseSeconds } });
    const first = await spawn();
    const id = await first.api.enqueue();
    await expect.poll(() => smtp.count('message')).toBe(1);
    await first.stop('SIGKILL');
    smtp.script = () => {};
    const message = await (await spawn()).api.reaches(id, 'Y');
    expect(message).toMatchObject({
      repeat: 2,
      possibleDuplicate: true,
      history: [{ event: 'lease_expired' }, { event: 'sent' }],
    });
  });

  test('that is told to stop claims no more, records what is under way, and exits 0', async () => {
    const reply = latch();
    const { spawn, smtp, database } = await prepare(engine, { smtp: at('message', reply) });
    const service = await spawn();
    await service.api.enqueueMany(10);
    await expect.poll(() => smtp.count('message')).toBe(3);
    const stopped = service.stop();
    await until(() => service.stdout.includes('Stopping'));
    reply.open();
    expect(await stopped).toBe(0);
    expect(
      await database.query('select state, count(*) as total from outbox_mailqueue group by state order by state'),
    ).toEqual([
      { state: 'N', total: 7 },
      { state: 'Y', total: 3 },
    ]);
    for (const line of service.stdout.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('msg');
  });
});

test('a worker that was frozen past its lease does not send what has since been cancelled', async () => {
  const goOn = latch();
  const { spawn, smtp } = await prepare('sqlite', { smtp: at('data', goOn), config: { leaseSeconds: 3 } });
  const [{ api }, frozen] = await Promise.all([spawn('api'), spawn('worker')]);
  const id = await api.enqueue();
  await expect.poll(() => smtp.count('data')).toBe(1);
  await api.ok(api.post('/v1/accounts/SYS/pause'));
  frozen.child.kill('SIGSTOP');
  goOn.open();
  await spawn('worker');
  await api.reaches(id, 'N');
  await api.ok(api.post(`/v1/messages/${id}/cancel`));
  frozen.child.kill('SIGCONT');
  await expect.poll(() => smtp.open).toBe(0);
  await sleep(300);
  expect([smtp.messages, (await api.message(id)).state]).toEqual([[], 'X']);
});

test.for(['in-process', ...(findProgram('redis-server') ? ['BullMQ'] : [])])(
  'kill -9 amid 10,000 messages, %s: none lost, few repeated, and the rest flow before any lease ends',
  { timeout: 150_000 },
  async (runner) => {
    const env = runner === 'BullMQ' ? { OUTBOX_REDIS_URL: (await (await owned(prepareRedis())).start()).url } : {};
    const { spawn, smtp, database } = await prepare('sqlite', {
      env,
      account: { connections: 10 },
      config: { pollSeconds: 1 },
    });
    const first = await spawn();
    await first.api.ok(first.api.post('/v1/accounts/SYS/pause'));
    await first.api.enqueueMany(10_000, { refnoGroup: 1 });
    await first.api.ok(first.api.post('/v1/accounts/SYS/resume'));
    await until(() => smtp.messages.length > 4000, 60_000);
    await first.stop('SIGKILL');
    const killedAt = Date.now();

    const { api } = await spawn();
    const counts = async () => (await api.read('/v1/status?refnoGroup=1')).counts;
    await until(() => smtp.messages.at(-1).at > killedAt + 1000, 20_000 - (Date.now() - killedAt));
    await until(async () => (await sleep(300).then(counts)).N === 0, 60_000);
    await database.query(`update outbox_message set leasedAt = 0 where state = 'R' and leasedAt <= ${killedAt}`);
    await until(async () => (await counts()).Y === 10_000);

    expect(new Set(smtp.recipients()).size).toBe(10_000);
    const [{ flagged }] = await database.query(
      'select count(*) as flagged from outbox_message where possibleDuplicate = 1',
    );
    expect(smtp.messages.length - 10_000).toBeLessThanOrEqual(flagged);
    expect(flagged).toBeLessThanOrEqual(10);
  },
);
