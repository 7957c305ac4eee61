// What a template may take a value for. Anything doubtful is an error: a wrong amount is far worse than a refusal.
import Big from 'big.js';
import { toValue } from 'liquidjs';
import { quote } from '../../text.js';

export function describe(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'an object';
  return quote(String(value));
}

/** Liquid itself would print null as nothing, and an object as "[object Object]". */
export function textOf(given: unknown): string {
  const value = toValue(given);
  if (Array.isArray(value)) return value.map(textOf).join('');
  if (value === null || value === undefined)
    throw new Error('the value is null. Use default or if, where that is allowed');
  if (typeof value === 'object') throw new Error('the value is an object. Name one of its fields');
  return typeof value === 'number' ? Big(value).toFixed() : String(value);
}

const PLAIN_NUMBER = /^[+-]?(\d{1,60}(\.\d{1,60})?|\.\d{1,60})(e[+-]?0?\d{1,2})?$/i;

export const isPlainNumber = (value: unknown): value is number | string =>
  typeof value === 'string' ? PLAIN_NUMBER.test(value.trim()) : Number.isFinite(value);

/** "1,200" is 1.2 in Warsaw and 1200 in Taipei, so no separator but the decimal point is read. */
export function numberOf(given: unknown): Big {
  const value = toValue(given);
  if (isPlainNumber(value)) return Big(String(value).trim().replace(/^\+/, ''));
  throw new Error(`${describe(value)} is not a number such as 1200.50`);
}

/** A number where one can hold every digit, and text otherwise. */
export function exactly(number: Big): number | string {
  const text = number.eq(0) ? '0' : number.toFixed();
  return String(Number(text)) === text ? Number(text) : text;
}
