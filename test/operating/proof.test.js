import { describe, expect, test } from 'vitest';
import { ENGINES } from '../support/database.js';
import { countRows, insertRow, updateRow } from '../support/erp-rows.js';
import { owned, setUp, smtpAccount } from '../support/harness.js';
import { KEY } from '../support/process.js';
import { at, startSmtp } from '../support/smtp-server.js';
import { runOnce } from '../support/watching.js';

async function raw({ url }, id, query = '') {
  const response = await fetch(`${url}/v1/messages/${id}/raw${query}`, { headers: { 'x-api-key': KEY } });
  return response.ok ? (await response.text()).trimEnd() : response.status;
}
const arrived = (smtp) => smtp.messages.at(-1).raw.toString().trimEnd();

describe.each(ENGINES)('/raw, on %s', (engine) => {
  test("gives what was sent, under the fallback's From and the user's name of that day", async () => {
    const spare = await owned(startSmtp());
    const accounts = { SPARE: smtpAccount(spare, { from: 'spare@example.test' }) };
    const { api } = await setUp(engine, {
      account: { fallback: 'SPARE' },
      config: { accounts },
      smtp: at('connect', '421 Closed'),
    });
    await api.ok(api.put('/v1/users/ewa', { name: 'Ewa Nowak', email: 'ewa@example.test' }));
    const attachments = [{ filename: 'a.pdf', content: 'JVBERg==' }];
    const { id } = await api.reaches(await api.enqueue({ sendAsUser: true, login: 'ewa', attachments }), 'Y');
    await api.ok(api.delete('/v1/users/ewa'), 204);
    expect(arrived(spare)).toContain('From: Ewa Nowak <spare@example.test>');
    expect(await raw(api, id)).toBe(arrived(spare));
  });

  test('is a 409 after any edit that would show, and says so when it cannot be sure', async () => {
    const { api, smtp, database } = await setUp(engine);
    const body = 'Total: '.padStart(3000, '-');
    const { id } = await api.reaches(await insertRow(database, { MAIL_CONTENT: `${body}100` }), 'Y');
    await updateRow(database, id, `MAIL_CONTENT = '${body}900'`);
    expect([await raw(api, id), await raw(api, id, '?unverified=true')]).toEqual([
      409,
      expect.stringMatching(/^X-Outbox-Unverified:/),
    ]);
    await updateRow(database, id, `MAIL_CONTENT = '${body}100', REFNO = 5`);
    expect(await raw(api, id)).toBe(arrived(smtp));
    expect(await raw(api, await insertRow(database, { ACH: '1' }))).toMatch(/^X-Outbox-Unverified:/);
  });

  test('works from the archive, is a 410 after the purge, and deleteAfterDays leaves nothing', async () => {
    const world = await setUp(engine);
    const { api, smtp, database } = world;
    await api.ok(api.put('/v1/templates/7', { subject: 'Order {{ REFNO }}', text: 'First words' }));
    const { id } = await api.reaches(
      await insertRow(database, { SUBJECT: '', MAIL_CONTENT: '', REFNO: 5, REFNO_TEMPLATE: 7 }),
      'Y',
    );
    await api.ok(api.put('/v1/templates/7', { subject: 'Changed', text: 'Other words' }));
    const archive = (params) => runOnce(world, 'tidy', { task: 'archive', params: { olderThanDays: 0, ...params } });
    await archive({ deleteAfterDays: 1 });
    expect(await raw(api, id)).toBe(arrived(smtp));
    expect([await api.message(id), (await api.read('/v1/messages')).items[0]]).toMatchObject([
      { subject: 'Order 5', text: 'First words' },
      { subject: 'Order 5' },
    ]);
    await archive({ purgeAfterDays: 0 });
    expect(await raw(api, id)).toBe(410);

    await api.reaches(
      await api.enqueue({ attachments: [{ filename: 'a', content: 'YQ==' }], idempotencyKey: 'a' }),
      'Y',
    );
    expect(await archive({ deleteAfterDays: 0 })).toMatchObject({ status: 'OK' });
    for (const table of ['archive', 'message', 'event', 'recipient', 'part', 'blob', 'key'])
      expect(await countRows(database, `outbox_${table}`), table).toBe(0);
  });
});
