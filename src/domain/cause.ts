// What dead letters have in common: their last error, without the parts that differ from one message to the next.
import { shorten } from '../text.js';

const GAP = '…';

/** The service's own reasons quote what was typed in place of an address. */
const TYPED_TEXT = /(?<=^No good address: ).*|".*"(?= (is not an e-mail address|are not e-mail addresses))/;
const DATE_OR_TIME =
  /\b((Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(\d\d? +)?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d[\d :]*([+-]\d{4}|[A-Z]{3,4}\b)?/g;
/** A reply code, an enhanced status code, a small number such as a template's, or a short code such as an account's. */
const TELLS_THE_CAUSE = /^[#("]*(\d{3}-)?(\d{1,4}|[245]\.\d{1,3}\.\d{1,3}|(?<=")\w{1,5}(?="))[)".,:;]*$/;
const QUEUE_ID = /^[[(<]?(id=)?[A-F]{8,}[\])>.,:;]*$/;

const differsEachTime = (word: string): boolean =>
  word.includes('@') || QUEUE_ID.test(word) || (/\d/.test(word) && !TELLS_THE_CAUSE.test(word));

export function causeOf(reason: string | null): string | null {
  if (reason === null) return null;
  const words = shorten(reason, 1000).replace(TYPED_TEXT, GAP).replace(DATE_OR_TIME, `${GAP} `).trim().split(/\s+/);
  const general = words.map((word) => (differsEachTime(word) ? GAP : word)).join(' ');
  return shorten(general.replace(/…( (- )?…)+/g, GAP), 300);
}
