// Liquid's filters on text, made to refuse what is not text.
import { type Context, defaultOperators, type FilterImplOptions, filters, type Operators, toValue } from 'liquidjs';
import { escapeHtml } from '../../text.js';
import { textOf } from './values.js';

type Filter = (this: { context: Context }, ...values: unknown[]) => unknown;
const usual = filters as Record<string, Filter>;

const SEARCHES = ['remove', 'remove_first', 'remove_last', 'replace', 'replace_first', 'replace_last'];
const ON_TEXT = [
  ...SEARCHES,
  ...['append', 'prepend', 'upcase', 'downcase', 'capitalize', 'truncate', 'truncatewords', 'slugify'],
  ...['strip', 'lstrip', 'rstrip', 'strip_html', 'strip_newlines', 'squish', 'normalize_whitespace'],
  ...['escape', 'escape_once', 'xml_escape', 'newline_to_br', 'url_encode', 'url_decode', 'cgi_escape', 'uri_escape'],
  ...['base64_encode', 'base64_decode', 'sha256', 'hmac_sha256', 'join', 'array_to_sentence_string'],
];

/** A search within one call of the runtime cannot be stopped by the time limit, and at worst takes this many steps. */
function refuseEndlessSearch(text: unknown, sought: unknown): void {
  if (typeof text === 'string' && typeof sought === 'string' && sought.length > 10 && text.length * sought.length > 1e9)
    throw new Error('the text and what is looked for in it are too long');
}

const checked = (name: string): Filter =>
  function (...values) {
    for (const value of values) textOf(value);
    if (SEARCHES.includes(name)) refuseEndlessSearch(values[0], values[1]);
    return usual[name]?.apply(this, values);
  };

/** Liquid's own takes time by the square of a run of spaces. */
function split(this: { context: Context }, value: unknown, separator: unknown): unknown {
  const text = textOf(value);
  refuseEndlessSearch(text, separator);
  if (separator !== ' ') return usual.split?.call(this, text, textOf(separator));
  this.context.memoryLimit.use(text.length);
  return text.match(/[^ \t\n\v\f\r]+/g) ?? [];
}

export const escaped = (value: unknown): string => escapeHtml(textOf(value));

export const TEXT_FILTERS: Record<string, FilterImplOptions> = {
  ...Object.fromEntries(ON_TEXT.map((name) => [name, checked(name)])),
  split,
  slice(value: unknown, ...rest: unknown[]) {
    return usual.slice?.call(this, Array.isArray(value) ? value : textOf(value), ...rest);
  },
  raw: { raw: true, handler: textOf },
};

/** Habit makes people write these, and the result would be escaped a second time. */
export const HTML_FILTERS: Record<string, FilterImplOptions> = {
  escape: { raw: true, handler: escaped },
  escape_once: { raw: true, handler: checked('escape_once') },
  newline_to_br: { raw: true, handler: (value: unknown) => escaped(value).replace(/\r\n?|\n/g, '<br />\n') },
};

export const TEXT_OPERATORS: Operators = {
  contains(text: unknown, sought: unknown, context: Context) {
    refuseEndlessSearch(toValue(text), toValue(sought));
    return (defaultOperators.contains as (left: unknown, right: unknown, context: Context) => boolean)(
      text,
      sought,
      context,
    );
  },
};
