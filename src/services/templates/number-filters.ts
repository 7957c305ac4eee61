// Decimal arithmetic in place of Liquid's own, and amounts as a locale writes them.
import Big from 'big.js';
import { type Context, defaultOperators, type Operators, toValue } from 'liquidjs';
import { describe, exactly, isPlainNumber, numberOf } from './values.js';

const floor = (number: Big): Big => number.round(0, number.lt(0) ? Big.roundUp : Big.roundDown);

function decimalsOf(given: unknown): number {
  const decimals = numberOf(given).toNumber();
  if (Number.isInteger(decimals) && Math.abs(decimals) <= 20) return decimals;
  throw new Error(`${decimals} is not a number of decimals, up to 20`);
}

function divisorOf(given: unknown): Big {
  const divisor = numberOf(given);
  if (divisor.eq(0)) throw new Error('division by zero');
  return divisor;
}

const ARITHMETIC: Record<string, (number: Big, other?: unknown, option?: unknown) => Big> = {
  plus: (number, other) => number.plus(numberOf(other)),
  minus: (number, other) => number.minus(numberOf(other)),
  times: (number, other) => number.times(numberOf(other)),
  divided_by: (number, other, whole) => (whole ? floor(number.div(divisorOf(other))) : number.div(divisorOf(other))),
  modulo: (number, other) => number.mod(divisorOf(other)).plus(divisorOf(other)).mod(divisorOf(other)),
  at_least: (number, other) => (number.lt(numberOf(other)) ? numberOf(other) : number),
  at_most: (number, other) => (number.gt(numberOf(other)) ? numberOf(other) : number),
  round: (number, decimals = 0) => number.round(decimalsOf(decimals), Big.roundHalfUp),
  abs: (number) => number.abs(),
  floor,
  ceil: (number) => floor(number.neg()).neg(),
  to_integer: (number) => number.round(0, Big.roundDown),
};

function sum(this: { context: Context }, list: unknown, field?: string): number | string {
  const path = field?.split('.') ?? [];
  const terms = [toValue(list)].flat().map((item) => numberOf(this.context.getFromScope(item, path)));
  return exactly(terms.reduce((total, term) => total.plus(term), Big(0)));
}

/** Making a format takes fifty times as long as using one. */
const formats = new Map<string, Intl.NumberFormat>();

function format(value: unknown, locale: string, options: Intl.NumberFormatOptions): string {
  const key = `${locale} ${options.currency} ${options.minimumFractionDigits}`;
  const known = formats.get(key) ?? new Intl.NumberFormat(locale, { ...options, signDisplay: 'negative' });
  if (formats.size < 1000) formats.set(key, known);
  // Given as text, every digit counts.
  return known.format(numberOf(value).toFixed() as `${number}`);
}

export function numberFilters(locale: string) {
  const arithmetic = Object.entries(ARITHMETIC).map(([name, operate]) => [
    name,
    (value: unknown, ...rest: unknown[]) => exactly(operate(numberOf(value), ...rest)),
  ]);
  return {
    ...Object.fromEntries(arithmetic),
    sum,
    money(value: unknown, code: unknown): string {
      const currency = typeof code === 'string' ? code.trim().toUpperCase() : '';
      if (!/^[A-Z]{3}$/.test(currency)) throw new Error(`${describe(code)} is not a currency code such as "PLN"`);
      return format(value, locale, { style: 'currency', currency });
    },
    number(value: unknown, decimals?: unknown): string {
      const digits = decimals === undefined ? undefined : Math.max(decimalsOf(decimals), 0);
      return format(value, locale, { minimumFractionDigits: digits, maximumFractionDigits: digits ?? 20 });
    },
  };
}

/** Liquid would find "100" smaller than "20", and "12,50" neither smaller nor larger than 10. */
function comparing(operator: '<' | '>' | '<=' | '>=', test: 'lt' | 'gt' | 'lte' | 'gte'): Operators[string] {
  const usual = defaultOperators[operator] as (left: unknown, right: unknown, context: Context) => boolean;
  return (left: unknown, right: unknown, context: Context) => {
    const sides = [left, right];
    const mixesTypes = ['number', 'string'].every((type) => sides.some((side) => typeof side === type && side !== ''));
    return sides.every(isPlainNumber) || mixesTypes
      ? numberOf(left)[test](numberOf(right))
      : usual(left, right, context);
  };
}

export const NUMBER_OPERATORS: Operators = {
  '<': comparing('<', 'lt'),
  '>': comparing('>', 'gt'),
  '<=': comparing('<=', 'lte'),
  '>=': comparing('>=', 'gte'),
};
