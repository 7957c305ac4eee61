import { Pool } from 'undici';
import { KEY } from '../../test/support/process.js';
import { owned } from './cleanup.js';

export const CLIENTS = 20;
export const CONNECTIONS = 20;
export const BATCH = 500;

const HEADERS = { authorization: `Bearer ${KEY}`, 'content-type': 'application/json' };

export const json = (value) => Buffer.from(JSON.stringify(value));

export const inBatches = (items) =>
  Array.from({ length: Math.ceil(items.length / BATCH) }, (_, index) =>
    items.slice(index * BATCH, (index + 1) * BATCH),
  );

/** Calls resolve with the answer's text, and fail on anything but success. Bodies are bytes, made beforehand. */
export function httpClient(port, connections = CLIENTS) {
  const pool = new Pool(`http://127.0.0.1:${port}`, { connections });
  // Without the stream that `request` makes for each answer, the generator leaves more of the machine to the others.
  const call = (method) => (path, body) =>
    new Promise((resolve, reject) => {
      const chunks = [];
      let status;
      pool.dispatch(
        { method, path, body, headers: HEADERS },
        {
          onRequestStart() {},
          onResponseStart(_, code) {
            status = code;
          },
          onResponseData: (_, chunk) => chunks.push(chunk),
          onResponseEnd() {
            const text = Buffer.concat(chunks).toString();
            if (status < 300) resolve(text);
            else reject(Object.assign(new Error(`${method} ${path}: ${status} ${text.slice(0, 500)}`), { status }));
          },
          onResponseError: (_, error) => reject(error),
        },
      );
    });
  return owned({ pool, get: call('GET'), post: call('POST'), put: call('PUT'), close: () => pool.destroy() });
}

/** The two ways into a contender that speaks HTTP. */
export function httpWays(http) {
  const request = (path, value) => {
    const body = json(value);
    return () => http.post(path, body);
  };
  return {
    single: (messages) => messages.map((message) => request('/v1/messages', message)),
    batch: (all) => inBatches(all).map((messages) => request('/v1/messages/batch', { messages })),
  };
}

/** Each client makes its next request as soon as its last is answered. */
export async function drive(requests, clients = CLIENTS) {
  const remaining = requests.values();
  const client = async (_, index) => {
    for (const request of remaining) await request(index);
  };
  await Promise.all(Array.from({ length: clients }, client));
}
