import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { latch, setUp } from '../support/harness.js';

import { refusingGone } from '../support/smtp-server.js';

const story = (message) => message.history.map(({ event, actor }) => [event, actor].filter(Boolean).join(' by '));

describe.each(ENGINES)('operating on %s', (engine) => {
  test('a cancelled message never leaves, and its row stays', async () => {
    const { api, smtp } = await setUp(engine);
    await api.ok(api.post('/v1/accounts/sys/pause'));
    const [cancelled, other] = await api.enqueueMany(2);
    expect(await api.ok(api.post(`/v1/messages/${cancelled}/cancel`))).toEqual({ id: cancelled, state: 'X' });
    await api.ok(api.post('/v1/accounts/SYS/resume'));
    await api.reaches(other, 'Y');
    expect(smtp.recipients()).toEqual(['n1@example.test']);
    const message = await api.message(cancelled);
    expect([message.ach, message.diagnosis.code, story(message)]).toEqual(['X', 'cancelled', ['cancelled by admin']]);
    for (const action of ['cancel', 'requeue', 'acknowledge']) {
      for (const id of [cancelled, other]) await api.ok(api.post(`/v1/messages/${id}/${action}`), 409);
    }
  });

  test('while the final reply is held back, cancel and requeue are refused and one copy goes', async () => {
    const reply = latch();
    const { api, smtp } = await setUp(engine, { smtp: { script: (step) => (step === 'message' ? reply : undefined) } });
    const id = await api.enqueue();
    await expect.poll(() => smtp.count('message')).toBe(1);
    expect((await api.ok(api.post(`/v1/messages/${id}/cancel`), 409)).detail).toContain('is sending');
    await api.ok(api.post(`/v1/messages/${id}/requeue`), 409);
    reply.open();
    await api.reaches(id, 'Y');
    expect(smtp.messages).toHaveLength(1);
  });

  test('a dead message is tried each time it is requeued, and goes once its address is corrected', async () => {
    const { api, smtp } = await setUp(engine, { smtp: { script: refusingGone } });
    const id = await api.enqueue({ to: 'gone@example.test' });
    for (const to of [undefined, undefined, 'Łucja <right@example.test>']) {
      expect(await api.reaches(id, 'D')).toMatchObject({ ach: '0', repeat: 1, lastError: '550 5.1.1 No such user' });
      await api.ok(api.post(`/v1/messages/${id}/requeue`, to && { to }));
    }
    const message = await api.reaches(id, 'Y');
    expect(story(message)).toEqual([...Array(3).fill(['dead', 'requeued by admin']).flat(), 'sent']);
    expect(message).toMatchObject({ to: 'Łucja <right@example.test>', partial: false, lastError: null });
    expect([smtp.count('rcpt'), smtp.recipients()]).toEqual([4, ['right@example.test']]);
  });

  test('requeueing a partly refused message skips those who have it', async () => {
    const { api, smtp } = await setUp(engine, { smtp: { script: refusingGone } });
    const id = await api.enqueue({ to: 'a@example.test; gone@example.test' });
    expect(await api.reaches(id, 'Y')).toMatchObject({ partial: true, diagnosis: { code: 'partly_refused' } });
    await api.ok(api.post(`/v1/messages/${id}/requeue`, { to: 'A@example.test; b@example.test' }));
    expect(await api.reaches(id, 'Y')).toMatchObject({ partial: false, ach: '1' });
    expect(smtp.recipients()).toEqual(['a@example.test', 'b@example.test']);
  });

  test('bulk actions count first, keep to their filter, and skip what was acknowledged or has expired', async () => {
    const { api, smtp, database } = await setUp(engine, {
      smtp: { script: refusingGone },
      config: { accounts: { CAP: { from: 'c@example.test', capture: true } } },
    });
    const dead = [];
    for (const refno of [1, 2, 3, 4])
      dead.push(await api.enqueue({ to: `gone${refno}@example.test`, refno, refnoGroup: refno < 4 ? 9 : 8 }));
    for (const id of dead) await api.reaches(id, 'D');
    const bulk = async (action, body) => (await api.ok(api.post(`/v1/messages/${action}`, body))).count;
    expect((await api.read('/v1/dead-letters')).items).toMatchObject([
      { lastError: '550 5.1.1 No such user', count: 4 },
    ]);

    expect(await bulk('acknowledge', { filter: { refno: 1 } })).toBe(1);
    await database.query(`update outbox_message set expiresAt = 1 where id = ${dead[1]}`);
    const filter = { state: 'D', refnoGroup: '9', lastError: '550 5.1.1 No such user' };
    expect(await bulk('requeue', { filter, dryRun: true })).toBe(1);
    expect((await api.message(dead[2])).state).toBe('D');
    expect(await bulk('requeue', { filter, account: 'cap' })).toBe(1);
    expect(await api.reaches(dead[2], 'Y')).toMatchObject({ account: 'CAP', diagnosis: { code: 'captured' } });
    expect(await bulk('cancel', { filter: { refnoGroup: 9 } })).toBe(2);
    expect((await api.read('/v1/messages')).items.map(({ state }) => state)).toEqual(['D', 'Y', 'X', 'X']);
    expect(story(await api.message(dead[0]))).toEqual(['dead', 'acknowledged by admin', 'cancelled by admin']);
    expect(smtp.messages).toEqual([]);
  });

  test('a filter that is empty, or has an empty value, is refused', async () => {
    const { api } = await setUp(engine, { role: 'api' });
    const id = await api.enqueue();
    for (const body of [
      {},
      { filter: {} },
      { filter: { state: 'N', refno: null } },
      { filter: { state: 'N', firma: '' } },
      { filter: { refNo: 1 } },
      { filter: { state: 'R' } },
    ]) {
      await api.ok(api.post('/v1/messages/cancel', body), 400);
    }
    await api.ok(api.post('/v1/messages/requeue', { filter: { refno: 1 } }), 400);
    await api.ok(api.post('/v1/messages/requeue', { filter: { state: 'D' }, to: 'a@example.test' }), 400);
    expect((await api.message(id)).state).toBe('N');
  });
});
