import { domainToASCII } from 'node:url';
import { isAscii } from '../text.js';

export interface Address {
  name: string;
  address: string;
}

export interface AddressList {
  good: Address[];
  /** The pieces that are not addresses, as typed. */
  bad: string[];
}

// RFC 5322 dot-atom, widened by RFC 6531 to letters of any script.
const LOCAL_PART = /^[\p{L}\p{M}\p{N}!#$%&'*+/=?^_`{|}~-]+(\.[\p{L}\p{M}\p{N}!#$%&'*+/=?^_`{|}~-]+)*$/u;
const DOMAIN = /^([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+[a-z][a-z\d-]{0,61}[a-z\d]$/i;
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g;
/** The standard allows these at the start of an address, but there they are left over from a list or a quotation. */
const STRAY_MARK = /^[!%&'*/=?^`{|}~-]/;
/** A quotation mark that runs into a word opens a quotation, and does not close one. */
const TOKEN = /"(?:[^"\\]|\\.)*"(?![\p{L}\p{N}])|<[^<>\r\n;]*>|\([^()\r\n;]*\)|[;；]|[^\s;；,，、<]+|</gu;
/** Nearly every list is this, and needs no taking apart. */
const ONE_PLAIN_WORD = /^[\w.+@-]+$/;
const SEPARATOR = /[,，、\r\n]/;
const COULD_BEGIN_ADDRESS = /^[\p{L}\p{N}._+'-]+$/u;
const COULD_END_DOMAIN = /^(?=.*\p{L})[\p{L}\p{N}.-]+$/u;

interface Word {
  text: string;
  /** The spaces, commas and line breaks before it. */
  gap: string;
}

/** The address in a piece of text, with its domain in ASCII, or nothing if it is not exactly one. */
function mailbox(piece: string): string | undefined {
  const bare = piece
    .trim()
    .replace(/^["'‘“„(](.*)["'’”)]$/, '$1')
    .replace(/^mailto:|\.$/gi, '');
  const [local = '', typedDomain = '', extra] = bare.split(/[@＠]/);
  // domainToASCII reads its argument as a URL's host, and would drop whatever follows a slash.
  const domain = isAscii(typedDomain) || /[/\\?#%]/.test(typedDomain) ? typedDomain : domainToASCII(typedDomain);
  const fits = local.length <= 64 && local.length + domain.length < 254; // RFC 5321 section 4.5.3.1
  return extra === undefined && fits && LOCAL_PART.test(local) && !STRAY_MARK.test(local) && DOMAIN.test(domain)
    ? `${local}@${domain.toLowerCase()}`
    : undefined;
}

const hasAt = ({ text }: Word): boolean => /[@＠]/.test(text);
const isComment = ({ text }: Word): boolean => /^\([^@]*\)$/.test(text);
const isQuoted = ({ text }: Word): boolean => /^".*"$/s.test(text);
/** Whether a comma or a line break, or the end of the list, comes before this place. */
const isApart = (word: Word | undefined): boolean => !word || SEPARATOR.test(word.gap);
const asTyped = (words: Word[]): string => words.map(({ text, gap }, place) => (place ? gap : '') + text).join('');

function displayName(words: Word[]): string {
  const plain = words.map((word) => ({
    gap: /[,，、]/.test(word.gap) ? ', ' : ' ',
    text: isQuoted(word) ? word.text.slice(1, -1).replace(/\\(.)/g, '$1') : word.text,
  }));
  return asTyped(plain)
    .replace(/[\r\n]\s*/g, ' ')
    .replace(/^'(.*)'$/, '$1');
}

function add(list: AddressList, piece: string, name = '', typed = piece): void {
  const address = mailbox(piece);
  if (address) list.good.push({ name, address });
  else list.bad.push(typed);
}

/**
 * Whether a word and the one before it may be parts of one mistyped address, as in "jan,kowalski@firma.pl" or
 * "biuro@firma.com. pl". The part with the @ is then an address too, but a stranger's.
 */
function belongsToPrevious(words: Word[], place: number): boolean {
  const [previous, word] = [words[place - 1], words[place]];
  if (!previous || !word) return false;
  const touches = !/\s/.test(word.gap);
  if (hasAt(previous)) {
    if (touches && !hasAt(word) && /^[\p{L}.]/u.test(word.text)) return true;
    const isAbbreviation = word.text.endsWith('.') && !isApart(words[place + 1]);
    return COULD_END_DOMAIN.test(word.text) && !isAbbreviation;
  }
  if (!isApart(word)) return true;
  if (!hasAt(word)) return false;
  if (touches) return /[\p{L}\p{N}._+-]$/u.test(previous.text) || COULD_BEGIN_ADDRESS.test(previous.text);
  const standsAlone = place === 1 || isApart(previous) || words[place - 2]?.text === '<';
  return COULD_BEGIN_ADDRESS.test(previous.text) && (standsAlone || /[._-]$/.test(previous.text));
}

/** Words with no angle brackets. */
function addBare(list: AddressList, all: Word[]): void {
  const words = all.length > 1 && all.some(hasAt) ? all.filter((word) => !isComment(word)) : all;
  const pieces: Word[][] = [];
  for (const [place, word] of words.entries()) {
    if (belongsToPrevious(words, place)) pieces.at(-1)?.push(word);
    else pieces.push([word]);
  }
  for (const piece of pieces) {
    if (piece.length === 1) add(list, asTyped(piece));
    else list.bad.push(asTyped(piece));
  }
}

/** Where the name before `<address>` begins: at the first comma or line break after another address. */
function startOfName(words: Word[]): number {
  const lastPart = Math.max(words.findLastIndex(isApart), 0);
  const other = words.slice(0, lastPart).findLastIndex(hasAt);
  if (other < 0) return 0;
  const start = words.findIndex((word, place) => place > other && isApart(word));
  const { text = '', gap = '' } = words[start] ?? {};
  const isEndOfDomain =
    /^\.?([a-z]{2,4}|[A-Z]{2})$/.test(text) && (!/\s/.test(gap) || (start < lastPart && isApart(words[start + 1])));
  return isEndOfDomain ? start + 1 : start;
}

function addNamed(list: AddressList, words: Word[], angled: Word): void {
  const inside = angled.text.slice(1, -1);
  const isAnother = (text: string): boolean =>
    /.[@＠]./.test(text) && mailbox(text)?.toLowerCase() !== mailbox(inside)?.toLowerCase();
  const last = words.at(-1);
  const start = last && hasAt(last) && !isQuoted(last) && isApart(angled) ? words.length : startOfName(words);
  addBare(list, words.slice(0, start));
  const name = words.slice(start);
  // A quoted name may be an address. One with a list inside comes from a quotation mark that was not closed.
  const hidesList = (word: Word): boolean =>
    isQuoted(word) && /[<;,\r\n]/.test(word.text) && word.text.split(/[\s<>;,"]+/).some(isAnother);
  const lastOther = name.findLastIndex((word) => !isQuoted(word) && isAnother(word.text));
  const others = name.slice(0, lastOther + 1);
  if (name.some(hidesList) || others.some(({ text }) => isAnother(text) && mailbox(text))) {
    list.bad.push(asTyped([...name, angled]));
    return;
  }
  if (others.length) list.bad.push(asTyped(others));
  add(list, inside, displayName(name.slice(others.length)), inside || angled.text);
}

/** Keeps the first of each address, whatever its letter case. */
export function distinct(addresses: Address[]): Address[] {
  if (addresses.length < 2) return addresses;
  const seen = new Set<string>();
  return addresses.filter(({ address }) => !seen.has(address.toLowerCase()) && seen.add(address.toLowerCase()));
}

/** Reads a list of addresses as people type it or paste it from a mail program. */
export function readAddresses(typed: string | null | undefined): AddressList {
  const list: AddressList = { good: [], bad: [] };
  if (!typed) return list;
  const only = ONE_PLAIN_WORD.test(typed) && mailbox(typed);
  if (only) return { good: [{ name: '', address: only }], bad: [] };
  const visible = `${typed.replace(INVISIBLE, '')};`;
  const words: Word[] = [];
  let end = 0;
  let followsAngled = false;
  for (const { 0: text, index } of visible.matchAll(TOKEN)) {
    const word = { text, gap: visible.slice(end, index) };
    end = index + text.length;
    if (followsAngled && isComment(word) && !isApart(word)) continue;
    followsAngled = text.startsWith('<') && text.endsWith('>');
    if (followsAngled) addNamed(list, words.splice(0), word);
    else if (text === ';' || text === '；') addBare(list, words.splice(0));
    else words.push(word);
  }
  return { good: distinct(list.good), bad: list.bad };
}
