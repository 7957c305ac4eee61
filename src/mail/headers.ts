// The headers that a caller may add to a message.
import { invalid } from '../errors.js';
import { quote } from '../text.js';

export type Headers = Record<string, string>;

export const IMPORTANCES = ['low', 'normal', 'high'] as const;
export type Importance = (typeof IMPORTANCES)[number];

/** Outlook reads the first of each pair, Thunderbird the second. */
const IMPORTANCE_HEADERS: Record<Importance, Headers> = {
  low: { Importance: 'low', 'X-Priority': '5' },
  normal: {},
  high: { Importance: 'high', 'X-Priority': '1' },
};

/** RFC 3834: no out-of-office reply should answer the service's own mail. */
export const AUTO_SUBMITTED: Headers = { 'Auto-Submitted': 'auto-generated' };

const OWNED = new RegExp(
  `^(${[
    'from|sender|to|cc|bcc|reply-to|subject|date|message-id|mime-version|content-(?!language$).*',
    'return-path|received|delivered-to|resent-.*|dkim-signature|arc-.*|authentication-results',
    'importance|x-priority|x-original-to|x-outbox-.*|list-unsubscribe(-post)?',
  ].join('|')})$`,
  'i',
);

/** Lays `own` over `shared`. Letter case does not tell headers apart. */
export function mergeHeaders(shared: Headers, own: Headers): Headers {
  const taken = new Set(Object.keys(own).map((name) => name.toLowerCase()));
  return { ...Object.fromEntries(Object.entries(shared).filter(([name]) => !taken.has(name.toLowerCase()))), ...own };
}

/** Nothing, if there are none. Throws a 400 that names a header which may not be sent. */
export function readHeaders(given: Headers = {}, importance: Importance = 'normal'): Headers | undefined {
  const seen = new Set<string>();
  const entries = Object.entries(given).flatMap(([typed, value]) => {
    const name = typed.replace(/^ +/, '').replace(/[ :]{1,9}$/, '');
    if (!/^[!-9;-~]{1,76}$/.test(name)) throw invalid('headers', `${quote(typed)} is not the name of a header`);
    const field = `headers.${name}`;
    if (OWNED.test(name)) throw invalid(field, 'is set by the service. Use the field for it, if there is one');
    if (/(?!\t)[\p{Cc}\u2028\u2029]/u.test(value)) throw invalid(field, 'holds a line break or a control character');
    if (seen.has(name.toLowerCase())) throw invalid(field, 'is given twice');
    seen.add(name.toLowerCase());
    return value.trim() ? [[name, value.trim()]] : [];
  });
  const headers = { ...Object.fromEntries(entries), ...IMPORTANCE_HEADERS[importance] };
  return entries.length || importance !== 'normal' ? headers : undefined;
}
