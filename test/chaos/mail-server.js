import { sleep } from '../support/net.js';
import { DROP, KEEP_AND_DROP, startSmtp } from '../support/smtp-server.js';
import { LEASE } from './cluster.js';

/** Longer than a send's deadline, which is half the lease. */
export const stall = () => sleep(LEASE * 0.6);

/** What may befall any one message, even between outages, and how often. */
const MISHAPS = [
  ['smtp: one message put off', 0.004, () => '451 4.3.0 Try again later'],
  ['smtp: one message dropped', 0.002, () => DROP],
  ['smtp: one message kept with no reply', 0.002, () => KEEP_AND_DROP],
  ['smtp: one message stalled', 0.0005, stall],
];

/**
 * A mail server that notes the Message-ID of every copy for each address. An address says by its first word, or
 * its domain, how it is treated. While `outage` is set, it answers first. Until `slowUntil`, the reply to a message is held back.
 */
export async function startMailServer(random, count, bounce) {
  const copies = new Map();
  const greylisted = new Set();

  function recipient(address) {
    if (address.startsWith('unknown')) return '550 5.1.1 No such user';
    if (address.endsWith('@bad.test')) return '450 4.1.2 Domain not found';
    if (!address.startsWith('grey') || greylisted.has(address)) return undefined;
    greylisted.add(address);
    return '450 4.2.0 Greylisted';
  }

  function message(to) {
    if (to[0].startsWith('spam')) return '554 5.7.1 Refused as spam';
    const [name, , reply] = MISHAPS.find(([, share]) => random.chance(share)) ?? [];
    if (name) count(name);
    return reply?.();
  }

  const server = await startSmtp({
    // Neither steps nor bodies are kept, or memory would grow with the run.
    steps: { push() {} },
    keep({ to, raw }) {
      const [, messageId] = /^Message-ID:\s*(<.*?>)/im.exec(raw.toString('latin1'));
      for (const address of to) copies.set(address, [...(copies.get(address) ?? []), messageId]);
      for (const address of to) if (address.startsWith('returned')) bounce(messageId, address);
    },
    async script(step, { address, to }) {
      if (step === 'message' && server.slowUntil > Date.now()) await sleep(server.slowUntil - Date.now());
      const reply = await server.outage?.(step, to);
      if (reply) return reply;
      if (step === 'rcpt') return recipient(address);
      return step === 'message' ? message(to) : undefined;
    },
  });
  return Object.assign(server, { copies });
}
