// Decimal arithmetic in place of Liquid's own, and amounts as a locale writes them.

import Big from 'big.js';
import { type Context, defaultOperators, filters, type Operators, toValue } from 'liquidjs';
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
    ...LIST_FILTERS,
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

/** Digits and separators alone. Of such texts, only a date with its year first sorts rightly as text. */
const isWrittenAmount = (value: unknown): boolean =>
  typeof value === 'string' &&
  /^[+-]?\d[\d\s.,/]*$/.test(value.trim()) &&
  !/^\d{4}([./])\d\d\1\d\d$/.test(value.trim());

/** An amount often comes as text, and "0.00" must equal 0. Two texts are compared as they are, since "007" may be a code. */
function areEqualNumbers(left: unknown, right: unknown): boolean | undefined {
  const sides = [left, right];
  if (!sides.some((side) => typeof side === 'number') || !sides.some(isWrittenAmount)) return undefined;
  return numberOf(left).eq(numberOf(right));
}

/** Liquid's own may answer with a generator, which only Liquid can run: here it would always count as true. */
function equating(operator: '==' | '!='): Operators[string] {
  const usual = defaultOperators[operator] as (left: unknown, right: unknown) => boolean;
  return (left: unknown, right: unknown) => {
    const areEqual = areEqualNumbers(left, right);
    return areEqual === undefined ? usual(left, right) : areEqual === (operator === '==');
  };
}

type ListFilter = (this: { context: Context }, list: unknown, field?: string, wanted?: unknown) => unknown;
const fieldOf = (context: Context, item: unknown, field = ''): unknown =>
  context.getFromScope(item, field.split('.').filter(Boolean));
const usualOnLists = filters as unknown as Record<string, ListFilter>;

/** The filters that look for items by a field, each with its result from the items and which of them fit. */
const SEARCHES: Record<string, (items: unknown[], fits: (item: unknown) => boolean) => unknown> = {
  where: (items, fits) => items.filter(fits),
  reject: (items, fits) => items.filter((item) => !fits(item)),
  find: (items, fits) => items.find(fits),
  find_index: (items, fits) => (items.some(fits) ? items.findIndex(fits) : undefined),
  has: (items, fits) => items.some(fits),
};

const searching = ([name, search]: [string, (typeof SEARCHES)[string]]): [string, ListFilter] => [
  name,
  function (list, field, wanted) {
    if (typeof wanted !== 'number') return usualOnLists[name]?.call(this, list, field, wanted);
    const items = [toValue(list) ?? []].flat();
    return search(items, (item) => {
      const value = fieldOf(this.context, item, field);
      return areEqualNumbers(value, wanted) ?? value === wanted;
    });
  },
];

const LIST_FILTERS: Record<string, ListFilter> = {
  ...Object.fromEntries(Object.entries(SEARCHES).map(searching)),
  sort(list, field) {
    const keyed = [toValue(list)].flat().map((item) => ({ item, key: fieldOf(this.context, item, field) }));
    // As text, "100,00" would come before "9,00". Taken for a number, it is refused.
    const isAmount = (key: unknown) => isPlainNumber(key) || (isWrittenAmount(key) && String(key).includes(','));
    if (!keyed.every(({ key }) => isAmount(key))) return usualOnLists.sort?.call(this, list, field);
    return keyed.sort((a, b) => numberOf(a.key).cmp(numberOf(b.key))).map(({ item }) => item);
  },
};

/** Liquid would find "100" smaller than "20", and "12,50" neither smaller nor larger than 10. */
function comparing(operator: '<' | '>' | '<=' | '>=', test: 'lt' | 'gt' | 'lte' | 'gte'): Operators[string] {
  const usual = defaultOperators[operator] as (left: unknown, right: unknown, context: Context) => boolean;
  return (left: unknown, right: unknown, context: Context) => {
    const sides = [left, right];
    const isNumeric =
      sides.every((side) => side !== '' && side != null) &&
      sides.some((side) => typeof side === 'number' || isWrittenAmount(side));
    return isNumeric ? numberOf(left)[test](numberOf(right)) : usual(left, right, context);
  };
}

export const NUMBER_OPERATORS: Operators = {
  '==': equating('=='),
  '!=': equating('!='),
  '<': comparing('<', 'lt'),
  '>': comparing('>', 'gt'),
  '<=': comparing('<=', 'lte'),
  '>=': comparing('>=', 'gte'),
};
