// A service with something on every page.
import { until } from '../support/net.js';
import { enqueueDead, refusing, setUpConsole } from './browser.js';

const HOUR = 3_600_000;
const SENT_BY_HOUR = [31, 44, 38, 25, 17, 9, 5, 3, 2, 2, 1, 1, 2, 14, 52, 11, 6, 12, 27, 41, 55, 48, 36, 19];
const INVOICE = `<h2>Invoice {{ number }}</h2>
<p>Dear {{ name }},</p>
<p>Your invoice is attached. You can also <a href="https://example.com/pay">pay online</a>.</p>`;

export async function setUpExampleDay() {
  const script = refusing({
    'acounts@example.com': '550 5.1.1 Recipient address rejected: user unknown',
    'orders@old.example.com': '550 5.1.6 The mailbox has moved',
  });
  const accounts = { NEWS: { from: 'news@example.com', capture: true } };
  const world = await setUpConsole({ smtp: { script }, account: { from: 'erp@example.com' }, config: { accounts } });
  const { api, database } = world;

  const total = SENT_BY_HOUR.reduce((sum, count) => sum + count);
  const ids = await api.enqueueMany(total, { subject: 'Order confirmation', firma: 'NORTH', refnoGroup: 1 });
  await until(async () => (await api.read('/v1/status?refnoGroup=1')).done);
  for (const [hour, count] of SENT_BY_HOUR.entries()) {
    const moved = ids.splice(0, count);
    await database.query(`update outbox_message set dueAt = dueAt - ${(23 - hour) * HOUR} where id in (${moved})`);
  }

  await api.ok(api.put('/v1/templates/10', { subject: 'Invoice {{ number }}', html: INVOICE }));
  const invoice = (refno, to) => ({
    to,
    refno,
    subject: null,
    text: null,
    refnoTemplate: 10,
    data: { number: `FV/${refno}/2027`, name: 'customer' },
    firma: 'NORTH',
    login: 'billing',
    attachments: [{ filename: `FV-${refno}.pdf`, content: Buffer.alloc(48_000).toString('base64') }],
  });
  await enqueueDead(api, invoice(1039, 'orders@old.example.com'));
  await enqueueDead(api, invoice(1040, 'acounts@example.com'));
  await api.reaches(await api.enqueue(invoice(1041, 'office@example.com; acounts@example.com')), 'Y');
  const dead = await enqueueDead(api, invoice(1042, 'acounts@example.com'));
  await api.ok(api.post('/v1/accounts/NEWS/pause'));
  await api.enqueueMany(3, { account: 'NEWS', subject: 'New price list', firma: 'SOUTH' });

  await api.ok(api.put('/v1/monitors/MAILQ_STUCK', { enabled: true, recipients: 'it@example.com' }));
  await api.ok(api.post('/v1/monitors/MAILQ_STUCK/run'));
  await api.ok(api.put('/v1/schedules/archive', { cron: '0 3 * * *', task: 'archive', params: { olderThanDays: 90 } }));
  await api.ok(api.post('/v1/schedules/archive/run'), 202);
  await api.ok(api.put('/v1/schedules/exchange-rates', { cron: '30 6 * * 1-5' }));
  await api.ok(
    api.post('/v1/runs', { method: 'exchange-rates', source: 'erp', error: 'The bank did not answer' }),
    201,
  );
  await api.ok(api.post('/v1/runs', { method: 'stock-count', source: 'warehouse' }), 201);
  await api.ok(api.put('/v1/suppressions/jan@example.com', { list: 'offers', detail: 'Asked by phone' }));
  return { ...world, dead };
}
