import { createHmac, timingSafeEqual } from 'node:crypto';
import { Client, FormData } from 'undici';
import { reasonOf } from '../errors.js';
import { classify, type Refusal } from './failures.js';
import { type Connection, failed, type MailgunSettings, served } from './transport.js';

function readAnswer(body: string): { id?: unknown; message?: unknown } {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return { message: body };
  }
}

export function mailgunConnection({ url, domain, apiKey }: MailgunSettings): Connection {
  const endpoint = new URL(`${url}/v3/${encodeURIComponent(domain)}/messages.mime`);
  const client = new Client(endpoint.origin);
  const headers = { authorization: `Basic ${Buffer.from(`api:${apiKey}`).toString('base64')}` };
  let neverConnected = false;
  client.on('connectionError', () => {
    neverConnected = true;
  });

  async function post(body: FormData, deadline: number): Promise<Refusal & { id?: string }> {
    neverConnected = false;
    try {
      if (Date.now() > deadline) return { stage: 'connect', text: 'The send ran out of time before it began' };
      const signal = AbortSignal.timeout(Math.max(Math.ceil(deadline - Date.now()), 0));
      const response = await client.request({ method: 'POST', path: endpoint.pathname, headers, body, signal });
      const { id, message } = readAnswer(await response.body.text());
      const code = response.statusCode;
      return {
        stage: 'mailgun',
        code,
        text: `Mailgun ${code}: ${message ?? ''}`,
        id: code === 200 && typeof id === 'string' ? id : undefined,
      };
    } catch (error) {
      return { stage: neverConnected ? 'connect' : 'mailgun', text: `Mailgun: ${reasonOf(error)}` };
    }
  }

  return {
    async send(parcel) {
      const form = new FormData();
      for (const address of parcel.to) form.append('to', address);
      form.append('message', new Blob([await parcel.write(false)]), 'message.eml');
      const answer = await post(form, parcel.deadline);
      return answer.id ? served(parcel.to, answer.text) : failed(classify(answer));
    },
    // A domain's sending key may call nothing else, so the login is tried with a request that has no message.
    async verify(deadline) {
      const failure = classify(await post(new FormData(), deadline));
      return failure.scope === 'message' ? undefined : { ...failure, scope: 'account' };
    },
    close: () => client.destroy(),
  };
}

export interface WebhookSignature {
  timestamp: string | number;
  token: string;
  signature: string;
}

export function isSignedWith(webhookKey: string, { timestamp, token, signature }: WebhookSignature): boolean {
  const expected = createHmac('sha256', webhookKey).update(`${timestamp}${token}`).digest();
  const given = Buffer.from(signature, 'hex');
  return given.length === expected.length && timingSafeEqual(given, expected);
}
