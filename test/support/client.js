import supertest from 'supertest';
import { until } from './net.js';
import { KEY } from './process.js';

export const MESSAGE = { to: 'a@example.test', subject: 'Hello', text: 'Body' };

/** The API at a URL, as one key sees it. */
export function clientOf(url, key = KEY) {
  const call = (method) => (path, body) => {
    const request = supertest(url)[method](path);
    if (key) request.set('authorization', `Bearer ${key}`);
    return body === undefined ? request : request.send(body);
  };
  const client = {
    url,
    ...Object.fromEntries(['get', 'post', 'put', 'patch', 'delete'].map((method) => [method, call(method)])),
    as: (other) => clientOf(url, other),
    async ok(request, status = 200) {
      const response = await request;
      if (response.status !== status) throw new Error(`Expected ${status}, got ${response.status}: ${response.text}`);
      return response.body;
    },
    read: (path) => client.ok(client.get(path)),
    enqueue: async (fields) => (await client.ok(client.post('/v1/messages', { ...MESSAGE, ...fields }), 202)).id,
    /** One message each to n0@example.test, n1@example.test and so on. */
    async enqueueMany(count, defaults, from = 0) {
      const ids = [];
      for (let done = 0; done < count; done += 1000) {
        const messages = Array.from({ length: Math.min(1000, count - done) }, (_, index) => ({
          to: `n${from + done + index}@example.test`,
        }));
        const { results } = await client.ok(
          client.post('/v1/messages/batch', { defaults: { ...MESSAGE, ...defaults }, messages }),
          202,
        );
        ids.push(...results.map(({ id }) => id));
      }
      return ids;
    },
    message: (id) => client.read(`/v1/messages/${id}`),
    /** Waits for a message to be in a state, and returns it. */
    async reaches(id, state, timeout) {
      let last;
      const isThere = async () => {
        last = await client.message(id);
        return last.state === state && last;
      };
      return until(isThere, timeout).catch((error) => {
        throw last ? new Error(`Message ${id} did not reach ${state}: ${JSON.stringify(last)}`) : error;
      });
    },
    health: async () => (await client.get('/health')).body,
    account: async (code = 'SYS') => (await client.read('/v1/accounts')).items.find((account) => account.code === code),
  };
  return client;
}
