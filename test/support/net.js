import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Listens on loopback. `close` also ends the connections. */
export async function listen(server, port = 0) {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => {});
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const dropAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  const close = () => {
    dropAll();
    return new Promise((resolve) => server.close(resolve));
  };
  return { port: server.address().port, dropAll, close };
}

export async function freePort() {
  const { port, close } = await listen(createServer());
  await close();
  return port;
}

/** Resolves with the first truthy result. */
export async function until(check, timeout = 20_000) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeout} ms: ${check}`);
    await sleep(25);
  }
}

/** An HTTP server that keeps its requests. `respond` returns [status, JSON body, headers], or 'drop'. */
export async function startHttp(respond = () => [200, {}]) {
  const mock = { requests: [], respond };
  const server = createHttpServer(async (request, response) => {
    const seen = {
      method: request.method,
      url: request.url,
      headers: request.headers,
      body: await buffer(request),
      at: Date.now(),
    };
    const answer = await mock.respond(seen);
    mock.requests.push({ ...seen, status: answer[0] });
    if (answer === 'drop') request.socket.destroy();
    else
      response
        .writeHead(answer[0], { 'content-type': 'application/json', ...answer[2] })
        .end(JSON.stringify(answer[1] ?? {}));
  });
  const { port, close } = await listen(server);
  return Object.assign(mock, { url: `http://127.0.0.1:${port}`, close });
}

/** A TCP relay in front of a server. Its mode is `pass`, `refuse` or `hang`. */
export async function startRelay(host, targetPort) {
  const relay = { mode: 'pass' };
  const server = createServer({ noDelay: true }, (client) => {
    if (relay.mode === 'refuse') return client.destroy();
    const upstream = connect({ host, port: targetPort, noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on('data', (chunk) => relay.mode === 'pass' && to.write(chunk));
      from.on('close', () => to.destroy()).on('error', () => {});
    }
  });
  const { port, dropAll, close } = await listen(server);
  const set = (mode) => {
    // What was swallowed during a hang has left the old connections useless.
    if (mode === 'refuse' || relay.mode === 'hang') dropAll();
    relay.mode = mode;
  };
  return Object.assign(relay, { port, set, close });
}
