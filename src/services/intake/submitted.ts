// Reads a message that came by SMTP. This needs no database, and runs on the listener's thread.

import { decodeWords } from 'postal-mime';
import { PRIORITIES } from '../../domain/message.js';
import { addressKey } from '../../domain/recipients.js';
import { invalid, Problem } from '../../errors.js';
import type { Address } from '../../mail/addresses.js';
import {
  addressesOfField,
  authorOf,
  type Field,
  headerSize,
  joinRaw,
  MAX_HEADER_SIZE,
  readRaw,
  splitRaw,
  valuesOf,
  withCrlf,
  withoutFileMarks,
} from '../../mail/raw.js';
import { COLUMN_LENGTHS } from '../../store/tables.js';
import { sha256, shorten } from '../../text.js';
import type { Caller } from '../permissions.js';
import { ADDRESS_COLUMNS, type LimitedColumn } from './fields.js';
import type { NewMessage } from './message.js';

const FIELDS_BY_HEADER = {
  'x-outbox-refno': 'refno',
  'x-outbox-refno-group': 'refnoGroup',
  'x-outbox-prx': 'prx',
  'x-outbox-firma': 'firma',
  'x-outbox-account': 'account',
  'x-outbox-priority': 'priority',
} as const;

/** The readable copy comes from this much of the message, since its text stands before its attachments. */
const BYTES_READ = 256 * 1024;

export interface Envelope {
  from: string;
  /** Checked, and no more than `fitsColumn` allows. */
  to: string[];
}

export interface Submitted {
  caller: Caller;
  /** What goes on, byte for byte. */
  raw: Uint8Array;
  /** The fields that it sets, and a readable copy. */
  message: NewMessage;
  author?: Address;
  /** Present if the message has been through ERP Outbox before. */
  outboxId?: string;
  clientMessageId: string | null;
  /** The same for a repeat of this submission. Absent if a repeat cannot be told. */
  keyHash?: string;
}

/** Whoever does not fit DW or UDW goes to EMAIL, so all must fit there. */
export const fitsColumn = (addresses: string[], column: LimitedColumn = 'EMAIL'): boolean =>
  Buffer.byteLength(addresses.join('; ')) <= COLUMN_LENGTHS[column];

/** The envelope says who gets it. The header only says in which column each belongs. */
function recipientsIn({ to: all }: Envelope, fields: Field[]): Pick<NewMessage, 'to' | 'cc' | 'bcc'> {
  const named = (name: string): Set<string> => new Set(addressesOfField(fields, name).map(addressKey));
  const [inTo, inCc, inBcc] = [named('to'), named('cc'), named('bcc')];
  // A device that writes no To hides nobody.
  const isHidden = (key: string): boolean => inBcc.has(key) || inTo.size + inCc.size > 0;
  const lists = { to: [] as string[], cc: [] as string[], bcc: [] as string[] };
  for (const address of all) {
    const key = address.toLowerCase();
    const field = inTo.has(key) ? 'to' : inCc.has(key) ? 'cc' : isHidden(key) ? 'bcc' : 'to';
    lists[fitsColumn([...lists[field], address], ADDRESS_COLUMNS[field]) ? field : 'to'].push(address);
  }
  return lists;
}

function settingsIn(fields: Field[]): NewMessage {
  const settings: Record<string, string> = {};
  for (const [name, same] of Map.groupBy(fields.filter(isOwn), (field) => field.name)) {
    if (name === 'x-outbox-id') continue;
    const header = same[0]?.text.slice(0, name.length) ?? name;
    const field = FIELDS_BY_HEADER[name as keyof typeof FIELDS_BY_HEADER];
    const [value = '', other = value] = new Set(valuesOf(same, name));
    if (!field) throw invalid(header, 'is unknown; check its spelling');
    if (other !== value) throw invalid(header, 'is given twice');
    if (value) settings[field] = decodeWords(value);
  }
  const priority = PRIORITIES.find((known) => known === settings.priority?.toLowerCase());
  if (settings.priority && !priority) throw invalid('X-Outbox-Priority', `must be one of ${PRIORITIES.join(', ')}`);
  return { ...settings, priority };
}

const isOwn = ({ name }: Field): boolean => name.startsWith('x-outbox-');

/** An empty Message-ID or Date counts as missing. */
const isDropped = (field: Field): boolean =>
  isOwn(field) || field.name === 'bcc' || field.name === 'resent-bcc' || /^(message-id|date)\s*:\s*$/i.test(field.text);

export async function readSubmitted(caller: Caller, envelope: Envelope, bytes: Buffer): Promise<Submitted> {
  const { fields, body, stranded = '' } = splitRaw(withoutFileMarks(withCrlf(bytes)));
  if (headerSize(fields) > MAX_HEADER_SIZE) throw new Problem(413, 'The header is larger than the limit of 256 KB');
  // It would go to every recipient as a line of the body.
  const [hidden] = /^(bcc|resent-bcc|x-outbox-[\w-]+)(?=[ \t]*:)/im.exec(stranded) ?? [];
  if (hidden)
    throw invalid(hidden, 'comes after a line that is no header field. Is there a line break in the subject?');
  const kept = fields.filter((field) => !isDropped(field));
  const raw = joinRaw({ fields: kept, body });
  const { subject, html, text } = await readRaw(raw.subarray(0, BYTES_READ));
  const [messageId] = valuesOf(kept, 'message-id');
  // Without these two, equal bytes may well be two messages, such as the same alarm twice.
  const isDated = messageId && kept.some(({ name }) => name === 'date');
  const identity = (): unknown[] => [
    ...['smtp', caller.name, caller.firma, envelope.from, envelope.to.toSorted()],
    [sha256(raw), fields.filter(isDropped).map((field) => field.text)],
  ];
  return {
    caller,
    raw,
    message: {
      ...settingsIn(fields),
      ...recipientsIn(envelope, fields),
      subject: shorten(subject, 10_000),
      html,
      text,
    },
    author: authorOf(fields),
    outboxId: valuesOf(fields, 'x-outbox-id')[0],
    clientMessageId: messageId
      ? shorten((/<[^<>]+>/.exec(messageId)?.[0] ?? `<${messageId}>`).replaceAll('\0', ''), 200)
      : null,
    keyHash: isDated ? sha256(JSON.stringify(identity())) : undefined,
  };
}
