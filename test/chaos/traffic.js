import { sleep } from '../support/net.js';
import { KEY } from '../support/process.js';
import { idIn, smtpDialogue } from '../support/smtp-client.js';

const CLIENTS = 16;
const ANSWER_WITHIN = 8000;
const GIVE_UP_AFTER = 180_000;

/** Shares of the mail, by the first words of its addresses. The rest goes to one ordinary address. */
const KINDS = [
  [0.03, ['ok', 'ok2']],
  [0.02, ['ok', 'grey']],
  [0.02, ['ok', 'unknown']],
  [0.01, ['unknown']],
  [0.01, ['spam']],
  [0.01, ['bad']],
  [0.01, ['returned']],
];

/** Everything that was asked of the service and what it answered, by REFNO. */
export class Ledger {
  entries = new Map();
  /** Answers that no fault excuses. */
  wrongAnswers = [];

  add(random) {
    const refno = this.entries.size + 1;
    const [, words = ['ok']] = KINDS.find(([share]) => random.chance(share)) ?? [];
    const entry = { refno, to: words.map((word) => `${word}.${refno}@${word === 'bad' ? 'bad' : 'example'}.test`) };
    this.entries.set(refno, entry);
    return entry;
  }
}

/** Posts until there is an answer other than 503, changing API at each try, as a client with a key may. */
async function post({ urls, count }, first, path, body, headers) {
  const giveUpAt = Date.now() + GIVE_UP_AFTER;
  for (let turn = first; Date.now() < giveUpAt; turn++) {
    try {
      const response = await fetch(urls[turn % urls.length] + path, {
        method: 'POST',
        headers: { authorization: `Bearer ${KEY}`, ...headers },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(ANSWER_WITHIN),
      });
      const answer = { status: response.status, body: await response.json(), isRetry: turn > first };
      if (answer.status !== 503) return answer;
      count('retried after a 503');
    } catch {
      count('retried after no answer');
    }
    await sleep(200);
  }
  throw new Error(`No API answered ${path} for ${GIVE_UP_AFTER / 1000} s`);
}

/** Submits by SMTP until there is a 250, with the same bytes each time, as a mail program does. */
async function submitBySmtp({ smtpPorts, ledger, count }, entry, first) {
  const { refno, to } = entry;
  const message = `Message-ID: <${refno}@client.test>\r\nDate: Mon, 4 Jan 2027 10:00:00 +0100\r\nX-Outbox-Refno: ${refno}\r\n\r\nZażółć ${refno}`;
  const giveUpAt = Date.now() + GIVE_UP_AFTER;
  for (let turn = first; Date.now() < giveUpAt; turn++) {
    const client = await smtpDialogue(smtpPorts[turn % smtpPorts.length], {
      signal: AbortSignal.timeout(ANSWER_WITHIN),
    }).catch(() => {});
    const reply = (await client?.send(message, to)) ?? '';
    client?.close();
    if (idIn(reply)) return Object.assign(entry, { id: idIn(reply), accepted: true, bySmtp: true });
    if (reply.startsWith('5')) return ledger.wrongAnswers.push(`SMTP: ${reply}`);
    count('submitted by SMTP again');
    await sleep(200);
  }
  throw new Error(`No SMTP listener answered for ${GIVE_UP_AFTER / 1000} s`);
}

function messageOf({ refno, to, delay }) {
  const sendAt = delay ? new Date(Date.now() + delay).toISOString() : undefined;
  return { to, refno, sendAt, subject: `Faktura ${refno}`, text: `Zażółć ${refno}` };
}

/** One request: a message, a batch under one key, or a batch with a key for each message. */
function requestFor(entries, keyEach) {
  const messages = entries.map(messageOf);
  const header = { 'idempotency-key': `request-${entries[0].refno}` };
  if (entries.length === 1) return ['/v1/messages', messages[0], header];
  if (!keyEach) return ['/v1/messages/batch', { messages }, header];
  const keyed = messages.map((message) => ({ ...message, idempotencyKey: `message-${message.refno}` }));
  return ['/v1/messages/batch', { messages: keyed }];
}

async function submit(world, { entries, keyEach, api, isImpatient }) {
  const { ledger, count } = world;
  // The repeat of a submission that has died is rightly a new message, so only good mail goes that way.
  const [{ to, delay, toCancel }] = entries;
  if (entries.length === 1 && keyEach && !delay && !toCancel && to[0].startsWith('ok'))
    return submitBySmtp(world, entries[0], api);
  const request = requestFor(entries, keyEach);
  // An impatient client asks the other API without waiting for the first.
  const answers = await Promise.all((isImpatient ? [0, 1] : [api]).map((first) => post(world, first, ...request)));
  for (const { status, body, isRetry } of answers) {
    if (status === 200 && (isRetry || isImpatient)) count('a repeated request found its first id');
    else if (status !== 202) return ledger.wrongAnswers.push(`enqueue: ${status} ${JSON.stringify(body)}`);
    for (const [index, { id }] of (body.results ?? [body]).entries()) {
      const entry = entries[index];
      if (entry.accepted && entry.id !== id) ledger.wrongAnswers.push(`enqueue: ids ${entry.id} and ${id} for one key`);
      Object.assign(entry, { id, accepted: true });
    }
  }
  for (const entry of entries.filter(({ toCancel }) => toCancel)) {
    const answer = await post(world, api, `/v1/messages/${entry.id}/cancel`, {});
    entry.cancelled = answer.status === 200;
    if (![200, 409].includes(answer.status)) ledger.wrongAnswers.push(`cancel: ${JSON.stringify(answer)}`);
  }
}

/** Draws up the requests, and returns the function that makes them at an even pace. */
export function planTraffic(ledger, random, { messages, seconds }) {
  const largestBatch = Math.min(Math.ceil(messages / seconds / 4) + 1, 100);
  const requests = [];
  for (let planned = 0; planned < messages;) {
    const size = Math.min(random.chance(0.7) ? 1 : random.between(2, largestBatch), messages - planned);
    const entries = Array.from({ length: size }, () =>
      Object.assign(ledger.add(random), {
        delay: random.chance(0.02) ? random.between(100, 3000) : 0,
        toCancel: random.chance(0.01),
      }),
    );
    const at = (planned / messages) * seconds * 1000;
    requests.push({
      entries,
      at,
      keyEach: random.chance(0.5),
      api: random.between(0, 1),
      isImpatient: random.chance(0.05),
    });
    planned += size;
  }
  return async (world) => {
    const startedAt = Date.now();
    const line = requests.values();
    const client = async () => {
      for (const request of line) {
        await sleep(Math.max(startedAt + request.at - Date.now(), 0));
        await submit(world, request);
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
  };
}
