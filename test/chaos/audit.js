// Holds what the database says against what the clients were told and what the mail server received.
import { CONNECTIONS, RETRY_LIMIT } from './cluster.js';

const ENDINGS = { Y: 'message.sent', D: 'message.dead', X: 'message.cancelled' };
const ACH = { Y: '1', D: '0', X: 'X' };

/** Every row of `_send`, with its record and history. */
export async function readMessages(database) {
  const rows = await database.query(`
    select s.ID_SEND as id, s.REFNO as refno, s.ACH as ach, s.[REPEAT] as repeats, m.state, m.attempts, m.failures,
      m.messageId, m.clientMessageId, m.lastError, m.recipients, m.possibleDuplicate
    from _send as s left join outbox_message as m on m.id = s.ID_SEND`);
  const byId = new Map(rows.map((row) => [row.id, { ...row, refno: Number(row.refno), history: [] }]));
  for (const { sendId, ...line } of await database.query(
    'select sendId, event, detail from outbox_event order by sendId, seq',
  ))
    byId.get(sendId)?.history.push(line);
  return [...byId.values()];
}

const expiries = ({ history }) => history.filter(({ event }) => event === 'lease_expired').length;
/** Lines of history which say that a copy may have left. */
const doubts = (message) =>
  expiries(message) + message.history.filter(({ detail }) => /may have the message/.test(detail)).length;
/** Failures that the contract lays to the message, unlike those of an outage. */
const ownFailures = (message) =>
  doubts(message) +
  message.history.filter(({ event, detail }) => event === 'failed' && /^45\d (?!.*Storage is down)/.test(detail))
    .length;
const isRefused = (address) => /^(unknown|spam|bad)/.test(address);
const ranOut = (message) => message.failures === RETRY_LIMIT;

/** What must be true of each message. `copies` has the Message-IDs that each of its addresses received. */
const RULES = {
  'every message is sent, dead or cancelled': ({ state }) => state in ACH,
  'a sent message reached everyone whom the server would take': (message) =>
    message.state !== 'Y' ||
    (message.most > 0 &&
      (ranOut(message) ||
        message.entry.to.every((address, index) => isRefused(address) || message.copies[index].length))),
  'a recipient is shown as sent only if a copy arrived': ({ recipients, entry, copies }) =>
    JSON.parse(recipients ?? '[]').every(
      ({ address, status }) => status !== 'sent' || copies[entry.to.indexOf(address)].length,
    ),
  'a dead message has a reason, and was refused or ran out of retries': (message) =>
    message.state !== 'D' || (message.lastError && (message.entry.to.every(isRefused) || ranOut(message))),
  // An outage so short that it meets only one or two messages cannot be told from a fault of their own.
  'no outage spent more than one retry of good mail': (message) =>
    message.entry.to.some(isRefused) || message.failures <= ownFailures(message) + 1,
  // Only sends that may have gone through can use up the retries of good mail.
  'no message died of an outage': (message) =>
    message.state !== 'D' || message.entry.to.every(isRefused) || ownFailures(message) >= RETRY_LIMIT,
  'every final state gave its event': ({ state, events }) =>
    events.findLast(({ type }) => Object.values(ENDINGS).includes(type))?.type === ENDINGS[state],
  "a message's events arrived in their order": ({ events }) =>
    events.every(({ id }, place) => !place || Number.parseInt(id, 10) > Number.parseInt(events[place - 1].id, 10)),
  'sent mail shows as bounced if it came back, and only then': ({ state, entry, recipients, events }) =>
    state !== 'Y' ||
    [recipients?.includes('"bounced"'), events.some(({ type }) => type === 'message.bounced')].every(
      (shown) => Boolean(shown) === entry.to[0].startsWith('returned'),
    ),
  'only what a client cancelled is cancelled': ({ state, entry }) => state !== 'X' || entry.toCancel,
  'a cancel that was answered with 200 held': (message) =>
    !message.entry.cancelled || message.state === 'X' || expiries(message) > 0,
  'a copy of a dead or cancelled message is flagged': ({ state, most, possibleDuplicate, recipients }) =>
    state === 'Y' || !most || possibleDuplicate || recipients?.includes('"sent"'),
  'ACH agrees with the state': ({ state, ach }) => ach === ACH[state],
  'REPEAT is the number of attempts': ({ state, repeats, attempts, most }) =>
    repeats === attempts && repeats >= Math.max(most, state === 'X' ? 0 : 1),
  'every copy has the Message-ID on record': ({ copies, messageId, clientMessageId }) =>
    copies.flat().every((id) => id === (clientMessageId ?? messageId)),
  'every repeat is flagged, and has its own line of history': (message) =>
    message.most < 2 || (message.possibleDuplicate && message.most <= doubts(message) + 1),
  'no message has more copies than attempts allowed': ({ most }) => most <= RETRY_LIMIT + 1,
};

/** Returns the figures of the run, and for each check the cases that break it. */
export function audit({ rows, entries, copies, events, strandings }) {
  const known = rows.filter(({ refno }) => entries.has(refno));
  const messages = known.map((row) => {
    const entry = entries.get(row.refno);
    const received = entry.to.map((address) => copies.get(address) ?? []);
    return {
      ...row,
      entry,
      events: events.get(row.id) ?? [],
      copies: received,
      most: Math.max(...received.map((ids) => ids.length)),
    };
  });
  const byRefno = new Map(messages.map((message) => [message.refno, message]));
  const accepted = [...entries.values()].filter((entry) => entry.accepted);
  const total = (of) => messages.reduce((sum, message) => sum + Number(of(message)), 0);
  const expired = total(expiries);
  const bound = strandings * CONNECTIONS;
  return {
    figures: {
      accepted: accepted.length,
      'of them written directly': accepted.filter(({ id }) => !id).length,
      'of them submitted by SMTP': accepted.filter(({ bySmtp }) => bySmtp).length,
      bounced: total(({ recipients }) => Boolean(recipients?.includes('"bounced"'))),
      sent: total(({ state }) => state === 'Y'),
      'dead, refused for good': total((message) => message.state === 'D' && !ranOut(message)),
      'dead, out of retries': total((message) => message.state === 'D' && ranOut(message)),
      'dead, with a good address': total(({ state, entry }) => state === 'D' && !entry.to.every(isRefused)),
      cancelled: total(({ state }) => state === 'X'),
      'flagged as possibly repeated': total((message) => message.possibleDuplicate),
      repeated: total(({ most }) => most > 1),
      'most copies of one message': messages.reduce((highest, { most }) => Math.max(highest, most), 0),
      'leases expired': expired,
    },
    breaches: {
      'every accepted message has its row, under the id that was answered': accepted.filter(
        ({ refno, id }) => !byRefno.has(refno) || (id && byRefno.get(refno).id !== id),
      ),
      'no retry made a second row': rows.filter(({ refno, id }) => byRefno.get(refno)?.id !== id),
      ...Object.fromEntries(
        Object.entries(RULES).map(([name, holds]) => [name, messages.filter((message) => !holds(message))]),
      ),
      'a fault stranded no more messages than there are connections': expired > bound ? [{ expired, bound }] : [],
    },
  };
}
