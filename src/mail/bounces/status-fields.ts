// Reads the per-recipient fields of RFC 3464. Servers differ in their order, and in the blank lines between them.
import { addressesIn, keyOf, squeeze } from './patterns.js';

/** What a report states about one recipient in a form meant for programs. */
export interface RecipientStatus {
  /** The address that we sent to, and the one that it led to; empty if not given. */
  original: string;
  final: string;
  outcome: 'failed' | 'delivered' | 'open';
  code: string;
  diagnostic: string;
}

type Fields = Map<string, string>;

const FIELD = /^\s{0,8}((?:original|final)-recipient|action|status|diagnostic-code) ?:(.*)/i;

const hasRecipient = (fields: Fields): boolean => fields.has('final-recipient') || fields.has('original-recipient');
const isComplete = (fields: Fields): boolean => hasRecipient(fields) && (fields.has('action') || fields.has('status'));

function blocksOf(text: string): Fields[] {
  let fields: Fields = new Map();
  const blocks = [fields];
  let openField = '';
  for (const line of text.split('\n')) {
    const [, written = '', value = ''] = FIELD.exec(line) ?? [];
    const name = written.toLowerCase();
    const beginsNext = fields.has(name) || (name === 'original-recipient' && fields.has('status'));
    // Fields whose own recipient is lost must not pass to the next one.
    const isOrphaned = !line && fields.size > 0 && !hasRecipient(fields);
    if (isOrphaned || ((!line || beginsNext) && (isComplete(fields) || fields.has(name)))) {
      fields = new Map();
      blocks.push(fields);
    }
    // Some servers do not indent the further lines of a reply.
    const continues = !name && openField && /^(\s|[45]\d\d[ -])/.test(line);
    if (continues) fields.set(openField, `${fields.get(openField)} ${line}`);
    else openField = name;
    if (name) fields.set(name, value);
  }
  return blocks.filter(isComplete);
}

function addressOf(field = ''): string {
  const value = squeeze(field.slice(field.indexOf(';') + 1)).replace(/\\x\{([\da-f]{1,5})\}/gi, (_, hex: string) =>
    String.fromCodePoint(Number.parseInt(hex, 16)),
  );
  const bare = value.replace(/^<|>$/g, '');
  return /^[^\s<>:@]+@[^\s<>:@]+$/.test(bare) ? keyOf(bare) : (addressesIn(value).at(-1) ?? '');
}

function outcomeOf(action: string, code: string): RecipientStatus['outcome'] {
  if (/^(delivered|relayed)/i.test(action)) return 'delivered';
  const hasFailed = action ? /^(fail|expired)/i.test(action) && !code.startsWith('2') : code.startsWith('5');
  return hasFailed ? 'failed' : 'open';
}

export const readStatusFields = (text: string): RecipientStatus[] =>
  blocksOf(text).map((fields) => {
    const code = squeeze(fields.get('status') ?? '');
    return {
      original: addressOf(fields.get('original-recipient')),
      final: addressOf(fields.get('final-recipient')),
      outcome: outcomeOf(squeeze(fields.get('action') ?? ''), code),
      code,
      diagnostic: squeeze(fields.get('diagnostic-code') ?? '').replace(/^[a-z][\w-]{0,40} ?; ?/i, ''),
    };
  });

/** X-Failed-Recipients lists addresses, and leaves the reasons to the notice. */
export const readFailedRecipients = (header: string): RecipientStatus[] =>
  header
    .split(',')
    .filter((entry) => entry.trim())
    .map((entry) => ({ original: '', final: addressOf(entry), outcome: 'failed', code: '', diagnostic: '' }));
