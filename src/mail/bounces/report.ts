// Reads a message from a mailbox that people use too. A false bounce is far worse than a missed one.
import PostalMime, { type Email } from 'postal-mime';
import { readSesEvent } from './amazon-ses.js';
import { type Evidence, failuresAmong } from './failures.js';
import { headerOf, type Origin, originOf, titleOf } from './origin.js';
import { subjectIn, withoutEndingSubject, withoutQuotedSubject } from './our-subject.js';
import { bytesOf, type Parts, partsOf } from './parts.js';
import { passagesOf, withoutSummary } from './passages.js';
import { addressesIn, keyOf, squeeze, wordsOf } from './patterns.js';
import { findQuotedIds } from './quoted-ids.js';
import { type RecipientStatus, readFailedRecipients, readStatusFields } from './status-fields.js';
import { isDelayTitle, isFinalFailure, tellsOfFailure } from './wording.js';

export interface Bounce {
  /** As given in `recipients`. */
  address: string;
  /** The server's words about this recipient: one line of at most 500 characters. */
  reason: string;
  /** The address does not exist. */
  isHard: boolean;
}

export interface Report {
  /** The Message-IDs that the report quotes, with angle brackets: at most 20, the likeliest first. */
  quotedIds: string[];
  /** The report's own Date header in ms, if it has a valid one. */
  date?: number;
  /** Which of the original's recipients the report says have failed for good. */
  bouncesAmong(recipients: string[]): Bounce[];
}

const OTHER_REPORT_PART = /^message\/(feedback-report|(global-)?disposition-notification)/;

const parse = (raw: Buffer): Promise<Email> => PostalMime.parse(raw, { forceRfc822Attachments: true });

const reasonOf = (words: string): string =>
  squeeze(words)
    .slice(0, 500)
    .replace(/[\ud800-\udbff]$/, '')
    .toWellFormed() || 'The report gives no reason.';

/** Nothing, if no delivery has failed for good. `stated` is what the report says in a form meant for programs. */
function evidenceOf(mail: Email, origin: Origin, parts: Parts, stated: RecipientStatus[]): Evidence | undefined {
  const subject = subjectIn(parts.returned);
  const text = withoutQuotedSubject(withoutSummary(parts.notice), subject);
  const title = withoutEndingSubject(titleOf(mail), subject);
  const sender = new Set(addressesIn(headerOf(mail, 'to')));
  const passages = passagesOf(text, sender);
  const notice = squeeze(text).slice(0, 2000);
  if (stated.length) {
    const isFinal = ({ outcome, code }: RecipientStatus) =>
      outcome === 'failed' && !(code.startsWith('4') && isDelayTitle(title));
    return stated.some(isFinal) ? { statuses: stated, passages, notice, presumed: [] } : undefined;
  }
  const statuses = mail.headers.flatMap(({ key, value }) =>
    key === 'x-failed-recipients' ? readFailedRecipients(value) : [],
  );
  const returnsOriginal = /^[\s>|]{0,10}(received|message-id):/im.test(parts.returned);
  if (!isFinalFailure({ origin, title, text, returnsOriginal, listsFailures: statuses.length > 0 })) return undefined;
  // Whoever answers has the mail.
  passages.delete(keyOf(mail.from?.address ?? ''));
  const namesNoOne = !passages.size && addressesIn(text).every((key) => sender.has(key));
  const isSure = origin !== 'automatic' && tellsOfFailure(wordsOf(text));
  const presumed = namesNoOne && isSure ? addressesIn(/^to:(.*)/im.exec(parts.returned)?.[1] ?? '') : [];
  return { statuses, passages, notice, presumed };
}

async function read(raw: Buffer, mayUnwrap: boolean): Promise<Report | undefined> {
  const mail = await parse(raw);
  const origin = originOf(mail);
  if (!origin || mail.attachments.some(({ mimeType }) => OTHER_REPORT_PART.test(mimeType))) return undefined;
  const parts = partsOf(mail, raw);
  const ses = readSesEvent(parts.notice);
  if (ses && !ses.statuses.length) return undefined;
  // Fields in the text of some other program's mail, such as a help desk's, may be a pasted report.
  const stated = ses?.statuses ?? readStatusFields(parts.status || (origin === 'automatic' ? '' : parts.notice));
  const evidence = evidenceOf(mail, origin, parts, stated);
  if (!evidence) return undefined;

  // A gateway may wrap the report of the server behind it in one of its own.
  const attached = mail.attachments.find(({ mimeType }) => mimeType === 'message/rfc822');
  if (mayUnwrap && attached && origin === 'mail system' && !evidence.statuses.length && !evidence.passages.size) {
    const inner = await read(bytesOf(attached), false);
    if (inner) return inner;
  }

  const addresses = new Set([...evidence.passages.keys(), ...addressesIn(headerOf(mail, 'to'))]);
  const pointers = {
    subject: mail.subject ?? '',
    direct: [headerOf(mail, 'in-reply-to'), headerOf(mail, 'x-original-message-id')],
    references: headerOf(mail, 'references'),
  };
  const date = Date.parse(mail.date ?? '');
  return {
    quotedIds: findQuotedIds(`${ses?.header ?? ''}\n\n${parts.whole}`, pointers, (id) => addresses.has(keyOf(id))),
    ...(Number.isNaN(date) ? {} : { date }),
    bouncesAmong(recipients) {
      const failures = failuresAmong(recipients, evidence);
      return [...new Set(recipients)].flatMap((address) => {
        const failure = failures.get(keyOf(address));
        return failure ? { address, reason: reasonOf(failure.words), isHard: failure.isHard } : [];
      });
    },
  };
}

/** Nothing, if the message is no report of a failed delivery. Never throws, whatever the bytes. */
export const readReport = (raw: Buffer): Promise<Report | undefined> => read(raw, true).catch(() => undefined);

/** From the header block alone: false if the message certainly is no report, so that its body need not be downloaded. */
export const mayBeReport = (headerBlock: Buffer): Promise<boolean> =>
  parse(headerBlock).then(
    (mail) => originOf(mail) !== undefined,
    () => false,
  );
