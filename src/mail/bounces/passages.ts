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
/** A request, up to an address to turn to. "Please note" and "please check" lead to none. */
const ADVICE = anyOf(
  /\b(please|kindly)\b(?! (note|be|check|verify))|\b(instead|new (e-?mail )?address|should|prosimy|proszę|należy|now\S{1,3} adres)/,
  /\b(bitte|neue adresse|veuillez|merci de|nouvelle adresse|por favor|nueva dirección)|пожалуйста|новый адрес|[請请]/,
);
const NAMES_RECIPIENT = /\b(rcpt to|recipients?( address)?|odbiorca|adresat)\s{0,20}:[\s<]{0,20}$/i;
const SENTENCE_END = /[.!?](?:\s|$)|[。！]/;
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

/** A line and the nearest ones that are not blank. */
interface Place {
  above: string;
  line: string;
  below: string;
}

const runsOn = (line: string, next: string): boolean =>
  !/[.!?。]$/.test(line) && (/[:：,]$/.test(line) || !/^\p{Lu}/u.test(next));

/** The words of the sentence around an address. */
function sentenceAround({ above, line, below }: Place, { start, end }: Mention): [before: string, after: string] {
  const lead = runsOn(above, line) && !above.includes('@') ? above.slice(-200) : '';
  const tail = runsOn(line, below) && !below.includes('@') ? below.slice(0, 200) : '';
  const before = `${lead} ${line.slice(Math.max(0, start - 200), start)}`.split(SENTENCE_END).at(-1);
  const [after] = `${line.slice(end, end + 200)} ${tail}`.split(SENTENCE_END);
  return [wordsOf(before ?? ''), wordsOf(after ?? '')];
}

/** Outside a list, an address is a recipient only if its own sentence says what became of the mail. */
function isReportedOn(place: Place, mention: Mention, isFirst: boolean): boolean {
  const { above, line, below } = place;
  const [before, after] = sentenceAround(place, mention);
  const adviceAt = before.search(ADVICE);
  const lead = textBefore(line, mention);
  const beginsLine = LIST_MARK.test(lead);
  if (adviceAt >= 0 && !tellsOfFailure(before.slice(adviceAt)) && !(beginsLine && tellsOfFailure(after))) return false;
  const goesOnFromAbove = !above.includes('@') && (/[:：]$/.test(above) || LEADS_TO_RECIPIENT.test(above.slice(-50)));
  const isProse = goesOnFromAbove || /^>? \p{Ll}/u.test(line.slice(mention.end, mention.end + 3));
  if (NAMES_RECIPIENT.test(lead) || (beginsLine && (isFirst || !isProse))) return true;
  // A notice may name its first recipient in one sentence and the failure in the next.
  const further = isFirst ? wordsOf(`${line.slice(mention.end, mention.end + 200)} ${below.slice(0, 200)}`) : '';
  return [`${before} ${after}`, further].some((words) => tellsOfFailure(words) || tellsOfOtherFate(words));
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
  const lines = notice.split('\n').map((each) => each.trim());
  const filled = lines.filter(Boolean);
  let at = -1;
  let isAside = false;
  for (const line of lines) {
    if (line) at++;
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
    const place = { above: filled[at - 1] ?? '', line, below: filled[at + 1] ?? '' };
    const first = subjects.slice(0, 1).find((one) => passages.has(one.key) || isReportedOn(place, one, !passages.size));
    // A list of addresses to turn to goes on as long as its lines hold nothing else.
    isAside = subjects.length > 0 && (!first || (isAside && !/\p{L}/u.test(wordsOf(line))));
    if (listsOthers || isAside) current = [];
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
