// Finds one person in texts, and takes them out.

import { domainToUnicode } from 'node:url';
import { type Address, type AddressList, readAddresses } from '../../mail/addresses.js';
import { escapeHtml } from '../../text.js';
import { isRecord } from '../../validation.js';

export const ERASED = '[erased]';

/** A shorter name would match ordinary words. */
const SHORTEST_NAME = 3;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
const anyOf = (texts: string[]): string => texts.map(escapeRegExp).join('|');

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
    this.pattern = new RegExp(String.raw`(?:${before})(?:${anyOf(this.spellings)})(?![a-z\d-]|\.[a-z\d])`, 'giu');
    this.learnName(name);
  }

  learnName(name: string): void {
    const text = name.trim();
    if (text.length >= (/\p{sc=Han}/u.test(text) ? 2 : SHORTEST_NAME) && !text.includes('@')) this.names.add(text);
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

  /** Other people's addresses stay whole, even if they hold the name. */
  scrub = (text: string): string => {
    const scrubbed = this.withoutAddress(text);
    if (!this.names.size) return scrubbed;
    const names = anyOf(
      [...this.names].flatMap((name) => [name, escapeHtml(name)]).sort((a, b) => b.length - a.length),
    );
    const letter = String.raw`[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{N}_]`;
    return scrubbed.replace(
      new RegExp(String.raw`(?<!${letter}|[@[]|\w[.-])(?:${names})(?!${letter}|[\w.+-]{0,64}@)`, 'giu'),
      ERASED,
    );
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
