import { createHmac, randomUUID } from 'node:crypto';
import { startHttp } from './net.js';

export const MAILGUN = { domain: 'mg.example.test', apiKey: 'key-123', webhookKey: 'signing-456' };

/** A stand-in for POST /v3/{domain}/messages.mime, as Mailgun documents it. `script` may answer in its place. */
export async function startMailgun() {
  const mailgun = await startHttp(async ({ url, headers, body }) => {
    if (headers.authorization !== `Basic ${btoa(`api:${MAILGUN.apiKey}`)}`) return [401, 'Forbidden'];
    if (url !== `/v3/${MAILGUN.domain}/messages.mime`) return [404, { message: 'Domain not found' }];
    const form = await new Response(body, { headers }).formData().catch(() => new FormData());
    const file = form.get('message');
    if (!form.has('to')) return [400, { message: "'to' parameter is missing" }];
    if (!(file instanceof Blob)) return [400, { message: "'message' parameter is not a file" }];
    const scripted = await mailgun.script();
    if (scripted) return scripted;
    mailgun.messages.push({ to: form.getAll('to'), raw: Buffer.from(await file.arrayBuffer()) });
    return [200, { id: `<${randomUUID()}@${MAILGUN.domain}>`, message: 'Queued. Thank you.' }];
  });
  return Object.assign(mailgun, { messages: [], script: () => {} });
}

export function signedEvent(messageId, event, webhookKey = MAILGUN.webhookKey) {
  const [timestamp, token] = [String(Math.floor(Date.now() / 1000)), randomUUID()];
  const signature = createHmac('sha256', webhookKey)
    .update(timestamp + token)
    .digest('hex');
  return {
    signature: { timestamp, token, signature },
    'event-data': { ...event, message: { headers: { 'message-id': messageId.slice(1, -1) } } },
  };
}
