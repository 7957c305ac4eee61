// Finds the Message-IDs by which a report may point to the mail that it is about.

const MOST_IDS = 20;
export const OUR_ID = /(?<![\w.])\d{1,19}\.[\da-f]{12}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,10}/;

const unfold = (text: string): string => text.replace(/\r?\n[ \t]+/g, ' ');

const bracketedIn = (text: string): string[] =>
  (text.match(/<[^<>\n]{1,500}>/g) ?? []).map((id) => id.replace(/\s/g, '')).filter((id) => /^[!-~]{3,}$/.test(id));

function idsInField(value: string): string[] {
  const bracketed = bracketedIn(value);
  return bracketed.length ? bracketed : bracketedIn(`<${value.trim().split(/\s/, 1)[0]}>`);
}

const fieldsIn = (text: string, name: string): string[][] =>
  [...text.matchAll(new RegExp(`^[ \\t>|]{0,10}(?:${name}) ?:(.*)`, 'gim'))].map(([, value = '']) => idsInField(value));

/** `body` is the report's decoded content, `references` the values of its own fields that point to other mail. */
export function findQuotedIds(body: string, references: string[], isAddress: (text: string) => boolean): string[] {
  const text = unfold(body);
  const messageIds = fieldsIn(text, 'message-id');
  const returned = [...(messageIds[0] ?? []), ...fieldsIn(text, 'x-outbox-id').flat()];
  // If a person answers in the thread of our mail and that answer comes back, our mail has not failed.
  const ancestors = new Set(messageIds.length ? fieldsIn(text, 'in-reply-to|references').flat() : []);
  const others = [
    ...references.flatMap(idsInField),
    ...messageIds.flat(),
    ...fieldsIn(text, '(?:x-)?original-message-id').flat(),
    ...(text.match(new RegExp(OUR_ID, 'g')) ?? []).map((id) => `<${id}>`),
    ...bracketedIn(text).filter((id) => /^<[^:"]+$/.test(id) && id.includes('@') && !isAddress(id.slice(1, -1))),
  ];
  const ids = [...new Set([...returned, ...others.filter((id) => !ancestors.has(id))])];
  const kept = new Set([...new Set([...ids.filter((id) => OUR_ID.test(id)), ...ids])].slice(0, MOST_IDS));
  return ids.filter((id) => kept.has(id));
}
