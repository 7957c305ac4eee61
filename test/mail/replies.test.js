import { expect, test } from 'vitest';
import { classify, meansTooManyRecipients } from '../../src/mail/replies.js';

const verdict = (stage, text, more = {}) => {
  const code = Number(/^\d{3}/.exec(text)?.[0]) || undefined;
  const { blame, about } = classify({ stage, text, code, from: 'erp@x.test', recipient: 'a@x.test', ...more });
  return about ?? blame;
};

test.each([
  ['connect', 'ECONNREFUSED', 'account'],
  ['connect', '535 5.7.8 Bad password', 'account'],
  ['sender', '530 5.7.0 Authentication required', 'account'],
  ['sender', '550 5.1.1 User unknown', 'account'],
  ['sender', '552 5.2.2 Your mailbox is full', 'account'],
  ['sender', '451 4.3.0 Later', 'account'],
  ['sender', '552 5.3.4 Insufficient system storage', 'account'],

  ['sender', '552 5.3.4 Too large', 'final'],
  ['content', '552 Message is too long', 'final'],
  ['content', '554 5.7.1 Virus found: EICAR', 'final'],
  ['content', '550 5.1.1 No such user', 'final'],
  ['recipient', '550 5.1.1 <relay@x.test>: User unknown in relay recipient table', 'final'],
  ['recipient', '550 5.1.1 <sender@x.test>: Gone', 'final'],
  ['recipient', '550 5.1.10 Recipient not found', 'final'],
  ['recipient', '501 5.1.3 Bad address', 'final'],
  ['recipient', '553 <a@x.test> address unknown', 'final'],
  ['recipient', '550 Unrouteable address', 'final'],

  ['recipient', '450 4.2.0 Greylisted', 'mailbox'],
  ['recipient', '450 Mailbox busy', 'mailbox'],

  ['content', '552 5.7.1 Daily message size limit exceeded', 'quota'],
  ['recipient', '450 4.2.1 Peak relay limit exceeded', 'quota'],
  ['recipient', '550 5.2.255 Sender throttled for invalid recipients', 'quota'],
  ['content', '432 4.3.2 Concurrent connections limit exceeded', 'quota'],
  ['content', '554 5.2.0 SubmissionQuotaExceededException', 'quota'],
  ['content', '550 5.4.5 Daily user sending limit exceeded', 'quota'],

  ['recipient', '552 5.2.2 Recipient mailbox over quota', 'doubtful'],
  ['recipient', '450 Server busy', 'doubtful'],
  ['recipient', '451 4.2.0 Internal error', 'doubtful'],
  ['recipient', '550 5.1.1 Relay access denied', 'doubtful'],
  ['recipient', '550 5.1.1 Authentication required', 'doubtful'],
  ['recipient', '550 5.7.1 Invalid recipient: relay not permitted', 'doubtful'],
  ['recipient', '550 5.7.1 Invalid user or password', 'doubtful'],
  ['recipient', '550 5.1.1 [erp@x.test] User unknown', 'doubtful'],
  ['recipient', '550 5.1.1 User unknown: erp@x.test.', 'doubtful'],
  ['content', '554 5.7.1 User not found', 'doubtful'],
  ['content', '554 5.3.0 Cannot write to spool: File too large', 'doubtful'],
  ['content', '554 5.7.1 Account suspended: malware detected', 'doubtful'],
  ['recipient', '421 4.7.0 Too busy', 'doubtful'],
  ['recipient', '451 4.7.1 Greylisted', 'doubtful'],
  ['recipient', '450 4.1.2 Domain not found', 'doubtful'],
  ['recipient', '554 5.7.1 <a@x.test>: Relay access denied', 'doubtful'],
  ['recipient', '550 5.1.0 <erp@x.test>: Sender address rejected: User unknown', 'doubtful'],
  ['recipient', '550 5.1.1 <erp@x.test>... User unknown', 'doubtful'],
  ['recipient', '550-Unrouteable address 550 Sender verify failed', 'doubtful'],
  ['recipient', '554 Client IP address unknown', 'doubtful'],
  ['recipient', '504 5.5.2 Helo command rejected', 'doubtful'],
  ['data', 'Connection closed', 'doubtful'],
  ['content', '451 Virus scanner unavailable', 'doubtful'],
  ['content', '554 5.7.1 Spam', 'doubtful'],
  ['content', '554 5.2.2 Mailbox full', 'doubtful'],
  ['content', '554 5.2.252 SendAsDenied', 'doubtful'],
  ['content', '599 Words that nobody knows', 'doubtful'],
  ['content', 'Connection closed', 'unknown'],

  ['mailgun', '200 Mailgun Magnificent API', 'account'],
  ['mailgun', '401 Forbidden', 'account'],
  ['mailgun', '403 Disabled', 'account'],
  ['mailgun', '404 Not found', 'account'],
  ['mailgun', '429 Slow down', 'account'],
  ['mailgun', '400 to parameter is not a valid address: a@domain.test', 'final'],
  ['mailgun', '413 Too large', 'final'],
  ['mailgun', '400 from parameter is not a valid address', 'doubtful'],
  ['mailgun', '403 Add the address to your authorized recipients', 'doubtful'],
  ['mailgun', '502 Bad gateway', 'unknown'],
  ['mailgun', 'other side closed', 'unknown'],
])('at %s, "%s" is: %s', (stage, text, expected) => {
  expect(verdict(stage, text)).toBe(expected);
});

test.each([
  ['sender', '550 5.7.1 <erp@x.test> is not yours', 'final'],
  ['content', '554 5.2.252 SendAsDenied', 'final'],
  ['content', '550 5.7.60 Client does not have permissions', 'final'],
  ['content', '550 5.2.252 Sender throttled after send as denied errors', 'quota'],
  ['sender', '550 5.7.0 Relay denied', 'doubtful'],
  ['sender', '451 4.3.0 Later', 'doubtful'],
  ['sender', '530 5.7.0 Authentication required', 'account'],
])('with a user\'s own From, at %s, "%s" is: %s', (stage, text, expected) => {
  expect(verdict(stage, text, { fromUser: true })).toBe(expected);
});

test('a refusal of an unusual MAIL FROM may be about the message, and one after the data about any of several recipients', () => {
  expect(verdict('sender', '452 4.3.1 No room for that size', { isUnusual: true })).toBe('doubtful');
  expect(verdict('content', '550 5.1.1 No such user', { recipient: undefined })).toBe('doubtful');
});

test('tells a cap on recipients from a full mailbox', () => {
  expect(meansTooManyRecipients(452, '452 4.5.3 Too many')).toBe(true);
  expect(meansTooManyRecipients(552, '552 Too many recipients')).toBe(true);
  expect(meansTooManyRecipients(452, '452 4.2.2 Over quota')).toBe(false);
});
