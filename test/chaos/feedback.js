// The mailbox that bounces arrive in, and the ERP's webhook endpoint.
import { report } from '../support/bounce-report.js';
import { startDovecot } from '../support/dovecot.js';
import { startHttp } from '../support/net.js';

/** While `outage` is set, the endpoint answers with it. `events` has what arrived, by message, each event once. */
export async function startFeedback() {
  const dovecot = await startDovecot();
  const feedback = { events: new Map() };
  const endpoint = await startHttp(async ({ body }) => {
    if (feedback.outage) return feedback.outage();
    const { id, type, data } = JSON.parse(body);
    const own = feedback.events.get(data.id) ?? [];
    if (!own.some((event) => event.id === id)) feedback.events.set(data.id, [...own, { id, type }]);
    return [200];
  });
  // Requests are not kept, or memory would grow with the run.
  endpoint.requests.push = () => {};
  return Object.assign(feedback, {
    bounces: { imap: dovecot.imap, pollSeconds: 1 },
    webhooks: [{ name: 'erp', url: endpoint.url, secret: `whsec_${Buffer.alloc(32).toString('base64')}` }],
    bounce: (messageId, address) => dovecot.deliver(report(`Message-ID: ${messageId}`, address)),
    close: () => Promise.all([dovecot.close(), endpoint.close()]),
  });
}
