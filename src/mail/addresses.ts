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
const TOKEN = /"(?:[^"\\\r\n]|\\.)*"|<[^<>\r\n;]*>|\([^()\r\n;]*\)|[;；,，、\r\n]|[^\s;；,，、<]+|</g;
const ENDS_ENTRY = /^[;；\r\n]$/;
const COMMA = /^[,，、]$/;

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
  return extra === undefined && fits && LOCAL_PART.test(local) && DOMAIN.test(domain)
    ? `${local}@${domain.toLowerCase()}`
    : undefined;
}

const hasAt = (word: string): boolean => /[@＠]/.test(word);
const isComment = (word: string): boolean => /^\([^@]*\)$/.test(word);
const isQuoted = (word: string): boolean => /^".*"$/.test(word);

function displayName(parts: string[][]): string {
  const unquoted = (word: string): string => (isQuoted(word) ? word.slice(1, -1).replace(/\\(.)/g, '$1') : word);
  return parts
    .map((words) => words.map(unquoted).join(' '))
    .join(', ')
    .replace(/^'(.*)'$/, '$1');
}

function add(list: AddressList, piece: string, name = '', typed = piece): void {
  const address = mailbox(piece);
  if (address) list.good.push({ name, address });
  else list.bad.push(typed);
}

/** Words with no angle brackets: addresses, separated by spaces. */
function addBare(list: AddressList, words: string[]): void {
  let stray: string[] = [];
  for (const word of words) {
    if (isComment(word) && words.some(hasAt)) continue;
    if (!hasAt(word)) stray.push(word);
    // "jan kowalski@firma.pl" may be a mistyped address, whose second half would reach a stranger.
    else if (stray.length) list.bad.push([...stray, word].join(' '));
    else add(list, word);
    if (hasAt(word)) stray = [];
  }
  if (stray.length) list.bad.push(stray.join(' '));
}

/** What stands before `<address>` is its name, back to the last comma that follows another address. */
function addNamed(list: AddressList, parts: string[][], angled: string): void {
  const inside = angled.slice(1, -1);
  const nameStart = parts.slice(0, -1).findLastIndex((words) => words.some(hasAt)) + 1;
  for (const words of parts.slice(0, nameStart)) addBare(list, words);
  const nameParts = parts.slice(nameStart).filter((words) => words.length);
  const name = displayName(nameParts);
  const same = (word: string): boolean => mailbox(word)?.toLowerCase() === mailbox(inside)?.toLowerCase();
  const hidesAnother = nameParts.flat().some((word) => hasAt(word) && !isQuoted(word) && mailbox(word) && !same(word));
  if (hidesAnother) list.bad.push(`${name} ${angled}`);
  else add(list, inside, name, inside || angled);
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
  let parts: string[][] = [[]];
  for (const token of [...(typed.replace(INVISIBLE, '').match(TOKEN) ?? []), ';']) {
    if (COMMA.test(token)) parts.push([]);
    else if (ENDS_ENTRY.test(token)) {
      for (const words of parts) addBare(list, words);
      parts = [[]];
    } else if (token.startsWith('<') && token.endsWith('>')) {
      addNamed(list, parts, token);
      parts = [[]];
    } else parts.at(-1)?.push(token);
  }
  return { good: distinct(list.good), bad: list.bad };
}
