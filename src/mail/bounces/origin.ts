// Who wrote a message, as far as its header shows.
import type { Email } from 'postal-mime';
import { REPLY_OR_FORWARD } from './forwards.js';
import { anyOf } from './patterns.js';
import { OUR_ID } from './quoted-ids.js';
import { verdictOf } from './wording.js';

/**
 * `mail system`: only a mail server writes like this. `postmaster`: a server, or the person who runs it.
 * `automatic`: some program, which may as well be an auto-responder or a help desk.
 */
export type Origin = 'mail system' | 'postmaster' | 'automatic';

const DAEMON = /^(mail(er)?[-_. ]?daemon|mdaemon|mail[-_. ]?delivery[-_. ]?((sub)?system|service))\b/i;
const POSTMASTER = /^(post[-_.]?master|microsoftexchange[\da-f]{32})(@|$)/i;
const ROBOT = /^(no|do[-_.]?not)[-_.]?reply|^(bounces?|mailer|system|admin(istrator)?)@|-(admin|bounces|owner)@/i;

const OTHER_REPORT = /report-type ?= ?"?(?!(global-)?delivery-status)\w/i;
const AUTO_REPLY_HEADERS = ['x-autoreply', 'x-autorespond', 'x-autoresponder', 'x-vacation'];
const AUTO_REPLY = anyOf(
  /auto(mat\w{1,6})?[- ]?(reply|respon[sd]|antwort)|out of (the )?office|vacation|abwesen|^auto$|réponse auto/,
  /automatyczna odpowied|odpowied[źz] automatyczna|autoodpowied|poza biurem|nieobecno|urlop/,
  /自[動动](回[覆復复]|答[覆复]|応答|返信)|不在辦公室|休假/,
);
const COMPLAINT = /complaint|abuse|feedback report/i;

export const headerOf = ({ headers }: Email, name: string): string =>
  headers.find(({ key }) => key === name)?.value.trim() ?? '';

/** What follows a colon is often the original's subject, which may say anything. */
export const titleOf = ({ subject = '' }: Email): string => subject.split(/[:：]/, 1)[0]?.trim() ?? '';

const isAnswer = (mail: Email): boolean =>
  REPLY_OR_FORWARD.test(mail.subject ?? '') ||
  COMPLAINT.test(titleOf(mail)) ||
  /auto.?reply/i.test(headerOf(mail, 'precedence'));

const isAutoReply = (mail: Email, isDaemon: boolean): boolean =>
  AUTO_REPLY.test(isDaemon ? verdictOf(titleOf(mail)) : titleOf(mail)) ||
  AUTO_REPLY_HEADERS.some((name) => headerOf(mail, name));

/** Nothing, if the message cannot be a report. */
export function originOf(mail: Email): Origin | undefined {
  const type = headerOf(mail, 'content-type');
  if (OTHER_REPORT.test(type)) return undefined;
  if (/^multipart\/report/i.test(type) && /delivery-status/i.test(type)) return 'mail system';
  const { address = '', name = '' } = mail.from ?? {};
  const isDaemon = DAEMON.test(address) || DAEMON.test(name);
  if (isAutoReply(mail, isDaemon)) return undefined;

  const returnPath = headerOf(mail, 'return-path');
  const hasNullPath = /^<? ?(>|null>?$|mailer-daemon\b)/i.test(returnPath);
  const isOurOwn = headerOf(mail, 'x-outbox-id') || OUR_ID.test(mail.messageId ?? '');
  if (isOurOwn && !hasNullPath) return undefined;
  if (isDaemon) return 'mail system';
  if (isAnswer(mail)) return undefined;
  if (headerOf(mail, 'x-failed-recipients')) return 'mail system';
  if (POSTMASTER.test(address || name) || headerOf(mail, 'from') === '<>') return 'postmaster';
  const isAutomatic = hasNullPath || ROBOT.test(address) || /^auto-/i.test(headerOf(mail, 'auto-submitted'));
  return isAutomatic ? 'automatic' : undefined;
}
