// The mail servers. Each has a `port`, counts what has `arrived`, and can `confirm` that it is what was sent.
import { connect, createServer } from 'node:net';
import { makeCertificate } from '../../test/support/certificate.js';
import { freePort, listen, sleep } from '../../test/support/net.js';
import { startSmtp } from '../../test/support/smtp-server.js';
import { owned } from './cleanup.js';
import { startProgram } from './program.js';

export const SMTP_SINK = '/usr/sbin/smtp-sink';
const GIVE_UP_AFTER = 60_000;

/** Postfix's test server: it costs almost nothing, and only counts. */
export async function countingSink() {
  const port = await freePort();
  const user = process.getuid() === 0 ? ['-u', 'nobody'] : [];
  const program = await startProgram(SMTP_SINK, [...user, '-c', `127.0.0.1:${port}`, '1024'], { port });
  const resume = () => program.signal('SIGCONT');
  let expected = 0;
  const arrived = () => Number(/mesg=(\d+)\r[^\r]*$/.exec(program.tail(100))?.[1] ?? 0);
  return {
    port,
    arrived,
    resume,
    stall() {
      program.signal('SIGSTOP');
      // A send under way would keep the product from stopping.
      owned({ close: resume });
    },
    confirm(messages) {
      expected += messages.length;
      if (arrived() !== expected) throw new Error(`${expected} messages were sent and ${arrived()} arrived`);
    },
  };
}

/** A server in this process, which notes when each recipient's copy came. */
export async function recordingSink(options) {
  const times = new Map();
  let count = 0;
  const keep = ({ to, isSecure }) => {
    count++;
    // A message that should have been encrypted and was not counts as missing.
    if (isSecure || !options?.tls) times.set(to[0], performance.now());
    server.steps.length = 0;
  };
  const server = await owned(startSmtp({ ...options, keep }));
  return {
    port: server.port,
    arrived: () => count,
    arrivalOf: ({ to }) => times.get(to),
    confirm(messages) {
      const missing = messages.filter(({ to }) => !times.has(to));
      if (missing.length) throw new Error(`${missing.length} recipients got nothing, first ${missing[0].to}`);
      if (count !== times.size) throw new Error(`${count - times.size} messages arrived twice`);
    },
  };
}

export async function tlsSink() {
  const certificate = await makeCertificate();
  return { ...(await recordingSink({ tls: 'starttls', certificate })), ca: certificate.cert };
}

/** Delays the bytes and not the replies, so that pipelining gains what it would on a real line. */
export async function distantSink(roundTrip) {
  const sink = await recordingSink();
  const line = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: '127.0.0.1', port: sink.port, noDelay: true });
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.on('data', (chunk) => setTimeout(() => to.write(chunk), roundTrip / 2));
      from.on('close', () => setTimeout(() => to.destroy(), roundTrip / 2)).on('error', () => {});
    }
  });
  return { ...sink, port: (await owned(listen(line))).port };
}

/** Waits until a sink has had this many messages in all, for as long as they keep coming. */
export async function untilArrived(sink, total) {
  let last = { count: -1 };
  for (let count = sink.arrived(); count < total; count = sink.arrived()) {
    if (count > last.count) last = { count, at: Date.now() };
    if (Date.now() - last.at > GIVE_UP_AFTER) throw new Error(`Mail stopped at ${count} of ${total} messages`);
    await sleep(5);
  }
}
