// People who share the mailbox forward and answer our mail. If their own mail fails, the report quotes ours too.
import { subjectIn } from './our-subject.js';
import { anyOf } from './patterns.js';

export const REPLY_OR_FORWARD =
  /^(\[[^\]]{0,40}\] ?){0,3}(re|fwd?|odp|pd|aw|wg|sv|tr|rv|回[覆復复]|答[覆复]|轉[寄發]|转发|転送) ?(\[\d+\])?[:：]/i;

/** Not "Original message", which mail servers too write above the mail that they return. */
const FORWARD_BEGINS = anyOf(
  /^\W{0,80}((begin )?forwarded message|weitergeleitete nachricht|message transféré|mensaje reenviado)\W{0,80}$/,
  /^\W{0,80}((treść przekazanej|początek przekazywanej) wiadomości|wiadomość przekazana( dalej)?|przekazana wiadomość)\W{0,80}$/,
  /^\W{0,80}(轉寄的?郵件|转发的?邮件)[\s:：-]{0,80}$/,
);
const THREAD_FIELD = /^(in-reply-to|references|x-forwarded-message-id) ?: ?</i;

const linesOf = (block: string): string[] => block.split('\n').map((line) => line.replace(/^[ \t>|]{1,10}/, '').trim());

const hasAnswerSubject = (lines: string[]): boolean => REPLY_OR_FORWARD.test(subjectIn(lines.join('\n')));

/** A report's subject is often its verdict and then the subject of the mail that failed. */
const isAboutAnswer = (subject: string): boolean =>
  REPLY_OR_FORWARD.test(/(?:[:：]| [-–—|] )(.*)/.exec(subject)?.[1]?.trim() ?? '');

const showsAnswer = (lines: string[]): boolean =>
  hasAnswerSubject(lines) || lines.some((line) => THREAD_FIELD.test(line));

/**
 * Whether the mail that failed is a forward or an answer, and `header` only that of an earlier mail inside it.
 * `above` are the report's blocks of text before that header. Our own mail may be an answer, but then its header shows it.
 */
export function isInsideAnswer(reportSubject: string, above: string[], header: string): boolean {
  const own = linesOf(header);
  const earlier = above.map(linesOf);
  const idAt = own.findIndex((line) => /^(message|x-outbox)-id ?:/i.test(line));
  if ([...earlier.flat(), ...own.slice(0, idAt + 1)].some((line) => FORWARD_BEGINS.test(line))) return true;
  return !showsAnswer(own) && (isAboutAnswer(reportSubject) || earlier.some(showsAnswer));
}
