// The API refuses with "field: cause", in its own names. An operator needs a sentence, beside the field's label.
import { number } from '../format.js';

/** Field names as the API has them, and their labels on the page. */
export type Labels = Record<string, string>;

export const REQUIRED = 'Fill in this field.';

const SENTENCES: [RegExp, (limit: string) => string][] = [
  [/^must be <= (\S+)$/, (limit) => `Enter ${limit} or less.`],
  [/^must be >= (\S+)$/, (limit) => `Enter ${limit} or more.`],
  [/^must be > (\S+)$/, (limit) => `Enter a number greater than ${limit}.`],
  [/^must not have more than (\d+) characters$/, (limit) => `Use at most ${limit} characters.`],
  [/^must be (?:number|integer)$/, () => 'Enter a number.'],
  [/^must be either string or number or boolean or null$/, () => 'Use only texts, numbers, true, false and null.'],
  [/^(?:is required|must not be empty)$/, () => REQUIRED],
  [/^holds no address\. Leave it out/, () => 'Enter an e-mail address.'],
  [/later than until|earlier than since/, () => 'From is later than Until, so no message can match.'],
];

export const sentence = (text: string): string =>
  `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? '' : '.'}`;

/** `inner` names the value, if it is one of several in its field. */
function inWords(cause: string, labels: Labels, inner?: string): string {
  for (const [pattern, write] of SENTENCES) {
    const match = pattern.exec(cause);
    if (match) return write(number(Number(match[1])));
  }
  // What is in quotation marks was typed by the operator, and stays as it is.
  const labelled = cause.replace(/"[^"]*"|\b[a-z]+[A-Z]\w*/g, (word) => {
    const name = Object.keys(labels).find((known) => known.split('.').at(-1) === word);
    return name ? `"${labels[name]}"` : word;
  });
  const lacksSubject = /^(is|must|needs|ends|has|holds|takes|counts)\b/.test(labelled);
  return sentence(lacksSubject ? `${inner ? `"${inner}"` : 'this'} ${labelled}` : labelled);
}

export interface Refusal {
  /** A sentence for each field that was refused, by its name. */
  byField: Record<string, string>;
  /** What belongs to none of the labelled fields. */
  rest: string[];
}

export function readRefusal(detail: string, labels: Labels): Refusal {
  const refusal: Refusal = { byField: {}, rest: [] };
  for (const part of detail.split(/; (?=[\w.[\]]+: )/)) {
    const [, name = '', cause = ''] = /^(?:template )?([\w.]+)(?:\[\d+\])?: (.*)$/s.exec(part) ?? [];
    // What is wrong inside a JSON field belongs to that field.
    const field = [name, name.split('.')[0] ?? ''].find((known) => Object.hasOwn(labels, known));
    if (field) refusal.byField[field] ??= inWords(cause, labels, name.slice(field.length + 1));
    else refusal.rest.push(sentence(part));
  }
  return refusal;
}

/** For a place that has no fields to put the sentences at. */
export function explain(detail: string, labels: Labels = {}): string {
  const { byField, rest } = readRefusal(detail, labels);
  return [...Object.entries(byField).map(([name, text]) => `${labels[name]}: ${text}`), ...rest].join(' ');
}
