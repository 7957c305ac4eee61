// Builds small reports about one mail of ours to Ann and Bob.
export const ID = '<1042.9f3a6c1b2d4e@example.test>';
export const ANN = 'ann@example.test';
export const BOB = 'bob@example.test';
export const ERP = 'erp@example.test';
export const UNKNOWN = '550 5.1.1 No such user';

/** Its body reads like a bounce, which must never count. */
export const ORIGINAL = [
  `Received: by mx.example.test\nMessage-ID: ${ID}\nFrom: ${ERP}\nTo: ${ANN}, ${BOB}\nSubject: Invoice\n`,
  `Delivery failed for ${BOB}: ${UNKNOWN}`,
  `Final-Recipient: rfc822; ${BOB}\nAction: failed`,
].join('\n');

const DAEMON = {
  From: 'MAILER-DAEMON@example.test',
  To: ERP,
  Date: 'Mon, 2 Mar 2026 10:00:00 +0100',
  Subject: 'Mail not delivered',
};

export function mail(header, body) {
  const lines = Object.entries({ ...DAEMON, ...header }).map(([name, value]) => `${name}: ${value}`);
  return `${lines.join('\n')}\n\n${body}\n`.replace(/\r?\n/g, '\r\n');
}

export const notice = (text, header) => mail(header, `${text}\n\n${ORIGINAL}`);

export const part = (type, content) => `Content-Type: ${type}\n\n${content}`;

export function multipart(header, parts) {
  const boundary = `b${parts.join('').length}`;
  const type = `${header['Content-Type'] ?? 'multipart/mixed'}; boundary="${boundary}"`;
  const body = parts.map((each) => `--${boundary}\n${each}\n`).join('');
  return mail({ ...header, 'Content-Type': type }, `${body}--${boundary}--`);
}

export const fields = (address, action, status, reply) =>
  `Final-Recipient: rfc822; ${address}\nAction: ${action}\nStatus: ${status}${reply ? `\nDiagnostic-Code: smtp; ${reply}` : ''}`;

export const dsn = (blocks, text = 'See below.', header = {}) =>
  multipart({ 'Content-Type': 'multipart/report; report-type=delivery-status', ...header }, [
    part('text/plain', text),
    part('message/delivery-status', ['Reporting-MTA: dns; mx.example.test', ...blocks].join('\n\n')),
    part('message/rfc822', ORIGINAL),
  ]);

export function sesEvent(bounceType, recipient) {
  const event = {
    notificationType: 'Bounce',
    bounce: { bounceType, bouncedRecipients: [recipient] },
    mail: { destination: [ANN, BOB], headers: [{ name: 'X-Outbox-Id', value: ID }] },
  };
  const envelope = JSON.stringify({ Type: 'Notification', Message: JSON.stringify(event) });
  return mail({ From: 'no-reply@sns.example.test', Subject: 'Event' }, `${envelope}\n\n--\nA footer.`);
}
