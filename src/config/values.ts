import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { invalid, reasonOf } from '../errors.js';
import { type Address, readAddresses } from '../mail/addresses.js';
import { quote } from '../text.js';

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(host);

export function oneAddress(field: string, typed: string): Address {
  const { good, bad } = readAddresses(typed);
  const [address] = good;
  if (!address || good.length > 1 || bad.length) throw invalid(field, `${quote(typed)} is not one e-mail address`);
  return address;
}

/** The URL is never quoted back, since it may hold a secret. */
export function urlOf(field: string, text: string, schemes: string[]): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && schemes.includes(url.protocol.slice(0, -1))) return url;
  const starts = schemes.map((scheme) => `${scheme}://`).join(' or ');
  throw invalid(field, `must be a URL that begins with ${starts}; percent-encode any # / ? in a password`);
}

/** For an address that a credential is sent to. */
export function protectedUrl(field: string, text: string): string {
  const url = urlOf(field, text, ['https', 'http']);
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    throw invalid(field, 'must use https: a secret is sent to it');
  return url.href.replace(/\/$/, '');
}

/** PEM text, given in place or as a path from the configuration file's folder. */
export function pemOf(field: string, value: string, folder: string): string {
  if (value.includes('-----BEGIN')) return value;
  let pem: string;
  try {
    pem = readFileSync(resolve(folder, value), 'utf8');
  } catch (error) {
    throw invalid(field, `is neither PEM text nor a readable file (${reasonOf(error).split(':')[0]})`);
  }
  if (!pem.includes('-----BEGIN')) throw invalid(field, `${value} is not a PEM file`);
  return pem;
}

/** A name of up to three parts, each plain or in brackets, which is safe to place in SQL as it is. */
export function sqlName(field: string, name: string): string {
  if (/^(?:(?:[\p{L}_][\p{L}\d_$#]*|\[[^\]]+\])(?:\.(?!$)|$)){1,3}$/u.test(name)) return name;
  throw invalid(field, `${quote(name)} is not an SQL name such as dbo.MY_OBJECT`);
}

/** Tried here, so that `outbox doctor` finds a pair that the server could not use. */
export function certificateOf(field: string, given: { cert: string; key: string }, folder: string): typeof given {
  const pair = { cert: pemOf(`${field}.cert`, given.cert, folder), key: pemOf(`${field}.key`, given.key, folder) };
  try {
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw invalid(field, `needs a whole cert, and the key that belongs to it, without a password (${reasonOf(error)})`);
  }
}
