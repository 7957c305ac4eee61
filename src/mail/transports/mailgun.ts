import { createHmac, timingSafeEqual } from 'node:crypto';
import { FormData } from 'undici';
import { failed, served } from '../../domain/outcome.js';
import { reasonOf } from '../../errors.js';
import { newDispatcher } from '../../outbound-http.js';
import type { Countdown } from '../../time.js';
import { classify, type Refusal } from '../replies.js';
import type { Connection, MailgunSettings } from './transport.js';

function readAnswer(body: string): { id?: unknown; message?: unknown } {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return { message: body };
  }
}

export function mailgunConnection({ url, domain, apiKey }: MailgunSettings): Connection {
  const endpoint = new URL(`${url}/v3/${encodeURIComponent(domain)}/messages.mime`);
  const { origin, pathname: path } = endpoint;
  const headers = { authorization: `Basic ${Buffer.from(`api:${apiKey}`).toString('base64')}` };
  const dispatcher = newDispatcher();
  // A request starts only on an open connection, which tells "not sent" from "unknown", through a proxy too.
  let hasStarted = false;
  const client = dispatcher.compose((dispatch) => (options, handler) => {
    const { onRequestStart } = handler;
    handler.onRequestStart = (...started) => {
      hasStarted = true;
      onRequestStart?.apply(handler, started);
    };
    return dispatch(options, handler);
  });

  async function post(body: FormData, timeLeft: Countdown): Promise<Refusal & { id?: string }> {
    hasStarted = false;
    try {
      if (timeLeft() < 0) return { stage: 'connect', text: 'The send ran out of time before it began' };
      const signal = AbortSignal.timeout(Math.max(Math.ceil(timeLeft()), 0));
      const response = await client.request({ method: 'POST', origin, path, headers, body, signal });
      const { id, message } = readAnswer(await response.body.text());
      const code = response.statusCode;
      return {
        stage: 'mailgun',
        code,
        text: `Mailgun ${code}: ${message ?? ''}`,
        id: code === 200 && typeof id === 'string' ? id : undefined,
      };
    } catch (error) {
      return { stage: hasStarted ? 'mailgun' : 'connect', text: `Mailgun: ${reasonOf(error)}` };
    }
  }

  return {
    async send(parcel) {
      const form = new FormData();
      for (const address of parcel.to) form.append('to', address);
      form.append('message', new Blob([(await parcel.write(false)) as Buffer<ArrayBuffer>]), 'message.eml');
      const answer = await post(form, parcel.timeLeft);
      return answer.id ? served(parcel.to, answer.text) : failed(classify(answer));
    },
    // A domain's sending key may call nothing else, so the login is tried with a request that has no message.
    async verify(timeLeft) {
      const answer = await post(new FormData(), timeLeft);
      const lacksOnlyTheMessage = answer.code === 400 && !/\b(domain|plan)\b/i.test(answer.text);
      return lacksOnlyTheMessage ? undefined : { blame: 'account', reply: classify(answer).reply };
    },
    close: () => dispatcher.destroy(),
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
