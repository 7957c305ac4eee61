// Finds the Message-IDs by which a report may point to the mail that it is about.
import { isInsideAnswer } from './forwards.js';

const MOST_IDS = 20;
/** A provider or an SMTP client may set the first; the second is always ours. */
const ID_FIELDS = ['message-id', 'x-outbox-id'];
export const OUR_ID = /(?<![\w.])\d{1,19}\.[\da-f]{12}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,10}/;

/** A report may indent the whole header that it quotes. */
const unfold = (text: string): string =>
  text.replace(/\r?\n[ \t]+(?![ \t]|(message|x-outbox)-id: ?<|subject: )/gi, ' ');

const bracketedIn = (text: string): string[] =>
  (text.match(/<[^<>\n]{1,500}>/g) ?? []).map((id) => id.replace(/\s/g, '')).filter((id) => /^[!-~]{3,}$/.test(id));

function idsInField(value: string): string[] {
  const bracketed = bracketedIn(value);
  return bracketed.length ? bracketed : bracketedIn(`<${value.trim().split(/\s/, 1)[0]}>`);
}

const fieldsIn = (text: string, name: string): string[][] =>
  [...text.matchAll(new RegExp(`^[ \\t>|]{0,10}(?:${name}) ?:(.*)`, 'gim'))].map(([, value = '']) => idsInField(value));

/** A person who redirects our mail leaves its header as it is, and adds an id of their own. */
function idsInHeader(block: string): string[] {
  const resent = fieldsIn(block, 'resent-message-id').flat();
  return resent.length ? resent : ID_FIELDS.flatMap((name) => fieldsIn(block, name).flat());
}

/** The ids in the header of the mail that came back. Those below it, or in its thread, are of mail that it only quotes. */
function returnedIdsIn(blocks: string[]): string[] {
  const headers = blocks.map(idsInHeader).filter((ids) => ids.length);
  // A report may show the same header twice, once in short.
  return headers.filter(([id]) => id === headers[0]?.[0]).flat();
}

/** The fields of the report's own header that say which mail it is about. */
export interface Pointers {
  subject: string;
  /** In-Reply-To and X-Original-Message-ID. */
  direct: string[];
  references: string;
}

function mentionedIdsIn(text: string, pointers: Pointers, isAddress: (text: string) => boolean): string[] {
  const stated = [...pointers.direct.map(idsInField), ...fieldsIn(text, '(?:x-)?original-message-id')];
  // Only the last of a thread has failed.
  const failed = stated.flatMap((ids) => ids.slice(-1));
  if (failed.length) return failed;
  const thread = idsInField(pointers.references);
  const ancestors = new Set(thread.slice(0, -1));
  return [
    ...thread,
    ...(text.match(new RegExp(OUR_ID, 'g')) ?? []).map((id) => `<${id}>`),
    ...bracketedIn(text).filter((id) => /^<[^:"]+$/.test(id) && id.includes('@') && !isAddress(id.slice(1, -1))),
  ].filter((id) => !ancestors.has(id));
}

/** `body` is the report's decoded content. */
export function findQuotedIds(body: string, pointers: Pointers, isAddress: (text: string) => boolean): string[] {
  const blocks = body.split(/\n[ \t>|]*\r?\n/).map(unfold);
  const headerAt = blocks.findIndex((block) => idsInHeader(block).length);
  const header = blocks[headerAt];
  if (isInsideAnswer(pointers.subject, header ? blocks.slice(0, headerAt) : blocks, header ?? '')) return [];
  const ids = [...new Set(header ? returnedIdsIn(blocks) : mentionedIdsIn(blocks.join('\n'), pointers, isAddress))];
  const kept = new Set([...new Set([...ids.filter((id) => OUR_ID.test(id)), ...ids])].slice(0, MOST_IDS));
  return ids.filter((id) => kept.has(id));
}
