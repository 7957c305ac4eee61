// Anyone can send us mail, so every pattern in this folder must run in linear time: bound each gap, and let no
// open-ended repeat start again at each character of a run.
import { domainToASCII } from 'node:url';

export const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

export const squeeze = (text: string): string => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();

/** Leaves out addresses, links and host names: spam-filter.example says nothing about spam. */
export const wordsOf = (text: string): string =>
  squeeze(text.replace(/[!#-&*+\--9=?-Z_a-z~]+/g, (word) => (/@|\/\/|[a-z\d]\.[a-z]{2,}[./]/i.test(word) ? '' : word)));

// Not all letters, since Chinese puts no space around an address.
const LETTER = String.raw`\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d_\-`;
const LOCAL = `[${LETTER}.!#$%&'*+/=?^{}~]`;
const ADDRESS = new RegExp(`(?<!${LOCAL})(?:${LOCAL}+|"${LOCAL}+")@[${LETTER}]+(?:\\.[${LETTER}]+)*`, 'gu');

/** The form in which addresses are compared. */
export function keyOf(address: string): string {
  const plain = address.trim().replaceAll('"', '').toLowerCase();
  const domain = plain.slice(plain.lastIndexOf('@') + 1);
  const ascii = domain.length <= 255 && domainToASCII(domain);
  return plain.slice(0, plain.length - domain.length) + (ascii || domain);
}

export interface Mention {
  key: string;
  start: number;
  end: number;
}

/** Whole addresses only, so that ann@ is never found in joann@. */
export const mentionsIn = (text: string): Mention[] =>
  [...text.matchAll(ADDRESS)].map(({ 0: found, index }) => ({
    key: keyOf(found.replace(/^['*.]+/, '')),
    start: index,
    end: index + found.length,
  }));

export const addressesIn = (text: string): string[] => mentionsIn(text).map(({ key }) => key);
