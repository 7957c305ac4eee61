// Finds one person in texts, and takes them out.

import { domainToUnicode } from 'node:url';
import { type Address, type AddressList, readAddresses } from '../../mail/addresses.js';
import { escapeHtml } from '../../text.js';
import { isRecord } from '../../validation.js';

export const ERASED = '[erased]';

/** One word alone, such as Mark or Faktury, is also an ordinary word, and two Chinese characters may begin another's name. */
const FULL_NAME = /\p{L}{2}.*\s.*\p{L}{2}|\p{sc=Han}{3}/u;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
const anyOf = (texts: string[]): string => texts.map(escapeRegExp).join('|');

/** Text may break a line within a name, or keep it together with a no-break space. */
const NAME_GAP = String.raw`(?:\s|&nbsp;){1,20}`;

/** Address books write "Nowak, Ewa", and letters "Ewa Nowak". */
function ordersOf(name: string): string[] {
  const [first, last, more] = name.split(/,?\s+/);
  if (!first || !last || more) return [name];
  // No comma is added, because "Jan Nowak, Ewa Lis" are two other people.
  return [name, `${first} ${last}`, `${last} ${first}`];
}

export class Person {
  /** The ways in which the address is written. */
  readonly spellings: string[];
  /** In lower case. */
  readonly address: string;
  private readonly pattern: RegExp;
  private readonly names = new Set<string>();

  constructor({ name, address }: Address) {
    this.address = address.toLowerCase();
    this.spellings = [...new Set([this.address, this.address.replace(/(?<=@).*/, domainToUnicode)])];
    // Not as a part of another address: jan.ewa@firma.pl and ewa@firma.pl.com are other people.
    const before = String.raw`(?<![\p{L}\p{N}_+-]|[\p{L}\p{N}]['.])|(?<=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])`;
    const encoded = [escapeHtml(this.address), ...['%40', '&#64;', '＠'].map((at) => this.address.replace('@', at))];
    this.pattern = new RegExp(
      String.raw`(?:${before})(?:${anyOf([...this.spellings, ...encoded])})(?![a-z\d-]|\.[a-z\d])`,
      'giu',
    );
    this.learnName(name);
  }

  learnName(name: string): void {
    const text = name.trim();
    if (text && !text.includes('@')) this.names.add(text);
  }

  is = ({ address }: { address: string }): boolean => address.toLowerCase() === this.address;

  isIn = (text: string | null | undefined): boolean => (text ?? '').search(this.pattern) >= 0;

  /** The entries of an address column that are this person's, and the others. */
  split(typed: string | null): { own: Address[]; isThere: boolean; others: AddressList } {
    const { good, bad } = readAddresses(typed);
    const own = good.filter(this.is);
    const others = { good: good.filter((one) => !this.is(one)), bad: bad.filter((piece) => !this.isIn(piece)) };
    return { own, isThere: own.length > 0 || this.isIn(typed), others };
  }

  withoutAddress = (text: string): string => text.replace(this.pattern, ERASED);

  /** Takes out the address and each full name. Any other name goes only where it stands just before the address. */
  scrub = (text: string): string => {
    const spelled = (names: string[]): string =>
      anyOf(names.flatMap((name) => [name, escapeHtml(name)]).sort((a, b) => b.length - a.length)).replace(
        /\s+/g,
        NAME_GAP,
      );
    const fullNames = [...this.names].filter((name) => FULL_NAME.test(name)).flatMap(ordersOf);
    const letter = String.raw`[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{N}_]`;
    const places = [
      ...(this.names.size ? [String.raw`(?:${spelled([...this.names])})(?="? ?(?:<|&lt;)\[erased\])`] : []),
      ...(fullNames.length ? [`(?:${spelled(fullNames)})(?!${letter})`] : []),
    ];
    const scrubbed = this.withoutAddress(text);
    return places.length
      ? scrubbed.replace(new RegExp(`(?<!${letter})(?:${places.join('|')})`, 'giu'), ERASED)
      : scrubbed;
  };

  /** Keeps the JSON valid, and its names and codes as they are. */
  scrubJson = (text: string): string =>
    JSON.stringify(
      JSON.parse(text, (key, value) => {
        if (isRecord(value) && value.email === ERASED) return { ...value, name: ERASED };
        return typeof value === 'string' && key !== 'status' ? this.scrub(value) : value;
      }),
    );
}
