import { classify } from '../../src/mail/replies.js';

const refusal = (stage, text) =>
  classify({ stage, text, recipient: 'a@example.test', code: Number.parseInt(text, 10) || undefined });

/** Ways in which a whole attempt fails. */
export const FAILURES = {
  outage: refusal('connect', 'Connection refused'),
  later: refusal('content', '451 4.3.0 Try again later'),
  never: refusal('content', '552 5.3.4 Message too big'),
  unknown: refusal('content', 'Connection closed unexpectedly'),
};

/** Ways in which one recipient is refused. */
export const REFUSALS = {
  greylisted: refusal('recipient', '450 4.2.0 Greylisted'),
  noSuchUser: refusal('recipient', '550 5.1.1 No such user'),
};

/** The outcome when each address gets its reply, by name, and then those that were taken meet the `failure`, if any. */
export function outcomeOf(to, replies, failure) {
  // As the sender reports a row that was edited until nobody is left to send to.
  if (!to.length) return { accepted: [], refused: [], failure: FAILURES.never };
  const taken = to.filter((_, index) => !REFUSALS[replies[index]]);
  return {
    accepted: failure ? [] : taken.map((address) => ({ address, reply: '250 Ok' })),
    refused: to.flatMap((address, index) => (REFUSALS[replies[index]] ? { address, ...REFUSALS[replies[index]] } : [])),
    failure: taken.length ? FAILURES[failure] : undefined,
  };
}
