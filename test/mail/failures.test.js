import { expect, test } from 'vitest';
import { classify, meansTooManyRecipients } from '../../src/mail/failures.js';

const verdict = (stage, text, more = {}) => {
  const { scope, final, suspect } = classify({
    stage,
    text,
    code: Number(/^\d{3}/.exec(text)?.[0]) || undefined,
    ...more,
  });
  return [scope, final && 'final', suspect && 'suspect'].filter(Boolean).join(' ');
};

test.each([
  ['connect', 'ECONNREFUSED', 'account'],
  ['connect', '554 No service', 'account'],
  ['connect', '535 5.7.8 Bad password', 'account'],
  ['recipient', '421 4.7.0 Too busy', 'account'],
  ['content', '421 4.4.2 Closing', 'account'],
  ['sender', '530 5.7.0 Authentication required', 'account'],
  ['content', '432 4.3.2 Concurrent connections limit exceeded', 'account'],
  ['sender', '552 5.3.4 Too large', 'message final'],
  ['sender', '550 5.7.1 Not yours', 'account'],
  ['sender', '451 4.3.0 Later', 'account'],
  ['recipient', '450 4.2.0 Greylisted', 'recipient'],
  ['recipient', '450 Mailbox busy', 'recipient'],
  ['recipient', '451 4.7.1 Greylisted', 'recipient'],
  ['recipient', '451 4.3.0 Lookup failed', 'recipient suspect'],
  ['recipient', '450 4.4.3 Directory down', 'recipient suspect'],
  ['recipient', '451 Try later', 'recipient suspect'],
  ['recipient', '550 5.1.1 No such user', 'recipient final'],
  ['recipient', '550 5.1.1 <relay@x.test>: User unknown in relay recipient table', 'recipient final'],
  ['recipient', '552 5.2.2 Mailbox full', 'recipient'],
  ['recipient', '554 5.7.1 <a@x.test>: Relay access denied', 'account'],
  ['recipient', '550 5.7.54 SMTP; Unable to relay recipient in non-accepted domain', 'account'],
  ['recipient', '553 5.7.1 <e@x.test>: Sender address rejected: not owned by user', 'account'],
  ['recipient', '550 5.7.1 Recipient blocked by policy', 'recipient final'],
  ['data', '451 4.3.0 Later', 'message suspect'],
  ['data', 'Connection closed', 'account'],
  ['content', '452 4.3.1 Disk full', 'message suspect'],
  ['content', '554 5.7.1 Spam', 'message final'],
  ['content', '554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException', 'account'],
  ['content', '554 5.2.2 Mailbox full', 'account'],
  ['content', '550 5.4.5 Daily user sending limit exceeded', 'account'],
  ['content', '554 5.2.252 SendAsDenied', 'account'],
  ['content', 'Connection closed', 'unknown suspect'],
  ['mailgun', '200 Mailgun Magnificent API', 'account'],
  ['mailgun', '401 Forbidden', 'account'],
  ['mailgun', '403 Disabled', 'account'],
  ['mailgun', '404 Not found', 'account'],
  ['mailgun', '429 Slow down', 'account'],
  ['mailgun', '400 to parameter is not a valid address: a@domain.test', 'message final'],
  ['mailgun', '400 Sandbox subdomains are for test purposes only', 'account'],
  ['mailgun', '413 Too large', 'message final'],
  ['mailgun', '502 Bad gateway', 'unknown suspect'],
  ['mailgun', 'other side closed', 'unknown suspect'],
])('at %s, "%s" is: %s', (stage, text, expected) => {
  expect(verdict(stage, text)).toBe(expected);
});

test.each([
  ['sender', '550 5.7.1 Not yours', 'message final'],
  ['sender', '451 4.3.0 Later', 'message suspect'],
  ['content', '554 5.2.252 SendAsDenied', 'message final'],
  ['content', '550 5.7.60 Client does not have permissions', 'message final'],
  ['sender', '530 5.7.0 Authentication required', 'account'],
])('with a user\'s own From, at %s, "%s" is: %s', (stage, text, expected) => {
  expect(verdict(stage, text, { fromUser: true })).toBe(expected);
});

test('tells a cap on recipients from a full mailbox', () => {
  expect(meansTooManyRecipients(452, '452 4.5.3 Too many')).toBe(true);
  expect(meansTooManyRecipients(552, '552 Too many recipients')).toBe(true);
  expect(meansTooManyRecipients(452, '452 4.2.2 Over quota')).toBe(false);
});
