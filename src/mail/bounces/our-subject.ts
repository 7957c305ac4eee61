// A report repeats our subject among its own words, and a subject may speak of a delay, a holiday or a failure.
import { decodeWords } from 'postal-mime';
import { anyOf, squeeze } from './patterns.js';

const QUOTATION = /["„“«「][^"„“”«»「」]{1,250}["”“»」]|(?<!\S)'[^\n]{1,250}?'(?!\w)/g;
const LEADS_TO_SUBJECT = anyOf(
  /(\b(your|ihre|votre|su) (e-?mail|mail|message|nachricht|mensaje)|wiadomoś(ć|ci)|(您|你)的[郵邮]件)\s{0,3}$/,
  /(subject|titled|temat|temacie|tytule|betreff|objet|asunto|темой|主[旨題题]|件名)[\s:：]{0,3}$/,
);

export const subjectIn = (returned: string): string =>
  squeeze(decodeWords(/^subject:(.{0,1000}(?:\r?\n[ \t].{0,1000}){0,10})/im.exec(returned)?.[1] ?? ''));

/** Other quotations stay, since they may be a server's reply. */
export const withoutQuotedSubject = (notice: string, subject: string): string =>
  notice.replace(QUOTATION, (quoted, at: number) =>
    squeeze(quoted.slice(1, -1)) === subject || LEADS_TO_SUBJECT.test(notice.slice(Math.max(0, at - 30), at))
      ? '""'
      : quoted,
  );

export function withoutEndingSubject(title: string, subject: string): string {
  const head = subject && title.endsWith(subject) ? title.slice(0, -subject.length) : '';
  return / [-–—|] $/.test(head) ? head.slice(0, -3) : title;
}
