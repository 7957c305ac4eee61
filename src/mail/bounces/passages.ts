// Divides a notice among the addresses that it is about. It names others too: the sender, a help desk, a new address.
import { anyOf, type Mention, mentionsIn, wordsOf } from './patterns.js';
import { tellsOfFailure, tellsOfOtherFate } from './wording.js';

export interface Passage {
  lines: string[];
  /** The address begins a line, as in a list of failures. */
  isListed: boolean;
  /** The failure is that of an address to which this one forwards. */
  isForwarded: boolean;
}

/** The original's To and Cc name all its recipients, failed or not. */
const SUMMARY_FIELD = anyOf(
  /^\s{0,20}(to|b?cc|from|sender|reply-to|subject|message-id|do|dw|od|temat) ?:/,
  /^\s{0,20}(收件[者人]|副本|寄件者|发件人|主[旨題题]) ?[:：]/,
);
const NOT_A_RECIPIENT =
  /(\b(from|sender|contact|try|use|instead|hello|hi|dear|by|at|od|nadawc.|kontakt\S{0,8}( z)?)( address)?|(\b(send|write)( e?-?mail)?|moved|changed|forwarded) to|聯絡|联系|來自)[\s:：<("'[]{0,6}(mailto:)?$/i;
const LEADS_TO_RECIPIENT =
  /\b(to|for|recipients?|address|rcpt|user|do|adres\S{0,3})[\s:<("'[]{0,6}$|[給给至到][\s:：<]{0,3}$/i;
const FORWARDED_FROM = /(expanded|generated) from[\s:<]{0,4}$/i;
const LIST_MARK = /^[\s<>*•|"'[(-]{0,40}$/;
const BETWEEN_ADDRESSES = /^[\s<>,;]{1,8}$|^>? (and|i) <?$/;

/** Drops the fields that a notice repeats from the original's header, with their further lines. */
export function withoutSummary(notice: string): string {
  let goesOn = false;
  const isKept = (line: string): boolean => {
    const isSummary = goesOn || SUMMARY_FIELD.test(line);
    goesOn = isSummary && /[,;:]$/.test(line);
    return !isSummary;
  };
  return notice.split('\n').filter(isKept).join('\n');
}

const textBefore = (line: string, { start }: Mention): string => line.slice(Math.max(0, start - 50), start);

/** The address that a line is about, and those that are listed right after it. */
function subjectsOf(line: string, previous: string, mentions: Mention[]): Mention[] {
  const at = mentions.findIndex((mention) => !NOT_A_RECIPIENT.test(`${previous} ${textBefore(line, mention)}`));
  const first = mentions[at];
  if (!first) return [];
  const before = textBefore(line, first);
  if (!LIST_MARK.test(before) && !LEADS_TO_RECIPIENT.test(before) && !tellsOfFailure(wordsOf(line))) return [];
  const rest = mentions.slice(at);
  const end = rest.findIndex(
    ({ start }, index) => index > 0 && !BETWEEN_ADDRESSES.test(line.slice(rest[index - 1]?.end, start)),
  );
  return rest.slice(0, end < 0 ? undefined : end);
}

const MOST_LINES = 30;
const LONGEST_LINE = 1000;

/** `senders` are where the report went. Notices name them in many roles, so they count only as a list's entry. */
export function passagesOf(notice: string, senders: Set<string>): Map<string, Passage> {
  const passages = new Map<string, Passage>();
  const open = (key: string): Passage => {
    const passage = passages.get(key) ?? { lines: [], isListed: false, isForwarded: false };
    passages.set(key, passage);
    return passage;
  };
  let current: Passage[] = [];
  let previous = '';
  let listsOthers = false;
  for (const line of notice.split('\n').map((each) => each.trim())) {
    const mentions = mentionsIn(line);
    if (!mentions.length && line) {
      const words = wordsOf(line);
      if (tellsOfOtherFate(words)) {
        // Under an address these words are about it; with a colon they head a list of others.
        listsOthers = !current.length || /[:：]$/.test(line);
      } else if (tellsOfFailure(words)) listsOthers = false;
    }
    const alias = mentions.find((mention) => FORWARDED_FROM.test(`${previous} ${textBefore(line, mention)}`));
    const subjects = subjectsOf(line, previous, mentions).filter(
      ({ key, start, end }) => !senders.has(key) || (start <= 1 && /^>?:?$|^>: /.test(line.slice(end, end + 3))),
    );
    const [first] = subjects;
    if (listsOthers) current = [];
    else if (first) {
      current = [...new Set(subjects.map(({ key }) => open(key)))].slice(0, 100);
      for (const passage of current) passage.isListed ||= LIST_MARK.test(textBefore(line, first));
    }
    if (alias && !listsOthers && !passages.has(alias.key)) {
      current = [...current.slice(0, 100), Object.assign(open(alias.key), { isListed: true, isForwarded: true })];
    }
    for (const { lines } of line ? current : []) if (lines.length < MOST_LINES) lines.push(line.slice(0, LONGEST_LINE));
    previous = line.slice(-50);
  }
  return passages;
}
