const NO_USER = { status: '5.1.1', words: '550 5.1.1 User unknown' };

/** A report by RFC 3464 that returns these headers of the original. */
export const report = (headers, address, { action = 'failed', status, words, attachment = '' } = NO_USER) =>
  `From: MAILER-DAEMON@mx.example.test
To: erp@example.test
Subject: ${action === 'failed' ? 'Undelivered Mail Returned to Sender' : 'Delayed Mail (still being retried)'}
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b

See below.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; mx.example.test

Final-Recipient: rfc822; ${address}
Action: ${action}
Status: ${status}
Diagnostic-Code: smtp; ${words}

--b
Content-Type: message/rfc822

${headers}

${attachment}
--b--
`;
