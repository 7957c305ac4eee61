// A message that comes by SMTP.

import { decodeWords } from 'postal-mime';
import { groupBy } from '../../collections.js';
import { PRIORITIES } from '../../domain/message.js';
import { addressKey } from '../../domain/recipients.js';
import { invalid, Problem } from '../../errors.js';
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
import { readRecords } from '../../store/records.js';
import { COLUMN_LENGTHS } from '../../store/tables.js';
import { sha256, shorten } from '../../text.js';
import { HOUR } from '../../time.js';
import type { Needs } from '../core.js';
import { idIn } from '../erp-table/rows.js';
import { type Caller, hasScope } from '../permissions.js';
import { Drafter } from './draft.js';
import { ADDRESS_COLUMNS, type LimitedColumn } from './fields.js';
import type { NewMessage } from './message.js';
import type { Item } from './plan.js';

const FIELDS_BY_HEADER = {
  'x-outbox-refno': 'refno',
  'x-outbox-refno-group': 'refnoGroup',
  'x-outbox-prx': 'prx',
  'x-outbox-firma': 'firma',
  'x-outbox-account': 'account',
  'x-outbox-priority': 'priority',
} as const;

/** A client that missed the 250 tries again within this time. Later, the same bytes are meant as another message. */
const REPEATS_FOR = 2 * HOUR;
/** The readable copy comes from this much of the message, since its text stands before its attachments. */
const BYTES_READ = 256 * 1024;

export interface Envelope {
  from: string;
  /** Checked, and no more than `fitsColumn` allows. */
  to: string[];
}

/** Whoever does not fit DW or UDW goes to EMAIL, so all must fit there. */
export const fitsColumn = (addresses: string[], column: LimitedColumn = 'EMAIL'): boolean =>
  Buffer.byteLength(addresses.join('; ')) <= COLUMN_LENGTHS[column];

/** The envelope says who gets it. The header only says in which column each belongs. */
function recipientsIn({ to: all }: Envelope, fields: Field[]): Pick<NewMessage, 'to' | 'cc' | 'bcc'> {
  const named = (name: string): Set<string> => new Set(addressesOfField(fields, name).map(addressKey));
  const [inTo, inCc] = [named('to'), named('cc')];
  const lists = { to: [] as string[], cc: [] as string[], bcc: [] as string[] };
  for (const address of all) {
    const field = inTo.has(address.toLowerCase()) ? 'to' : inCc.has(address.toLowerCase()) ? 'cc' : 'bcc';
    lists[fitsColumn([...lists[field], address], ADDRESS_COLUMNS[field]) ? field : 'to'].push(address);
  }
  return lists;
}

function settingsIn(fields: Field[]): NewMessage {
  const settings: Record<string, string> = {};
  for (const [name, same] of groupBy(fields.filter(isOwn), (field) => field.name)) {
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

/** An account that leads back to this listener would have its mail marked as sent, though it never left. */
async function refuseLoop({ store }: Needs<'store'>, fields: Field[]): Promise<void> {
  const [messageId] = valuesOf(fields, 'x-outbox-id');
  const id = messageId ? idIn(messageId) : 0;
  const record = id ? (await readRecords(store.internal, [id])).get(id) : undefined;
  if (record?.state === 'R' && record.messageId === messageId)
    throw new Problem(
      409,
      'Mail loop: this message comes from ERP Outbox itself. Point its account at a real mail server',
    );
}

export async function readSubmission(
  core: Needs<'config' | 'store'>,
  caller: Caller,
  envelope: Envelope,
  bytes: Buffer,
  now: number,
): Promise<Item> {
  const { fields, body, stranded = '' } = splitRaw(withoutFileMarks(withCrlf(bytes)));
  if (headerSize(fields) > MAX_HEADER_SIZE) throw new Problem(413, 'The header is larger than the limit of 256 KB');
  // It would go to every recipient as a line of the body.
  const [hidden] = /^(bcc|resent-bcc|x-outbox-[\w-]+)(?=[ \t]*:)/im.exec(stranded) ?? [];
  if (hidden)
    throw invalid(hidden, 'comes after a line that is no header field. Is there a line break in the subject?');
  await refuseLoop(core, fields);
  const kept = fields.filter((field) => !isDropped(field));
  const raw = joinRaw({ fields: kept, body });
  const { subject, html, text } = await readRaw(raw.subarray(0, BYTES_READ));

  const message = {
    ...settingsIn(fields),
    ...recipientsIn(envelope, fields),
    subject: shorten(subject, 10_000),
    html,
    text,
  };
  const draft = await new Drafter(core, caller, now).draft(message, { raw });
  const [author, account] = [authorOf(fields), core.config.accounts.get(draft.values.account)];
  const isAnothers = author && account && addressKey(author) !== addressKey(account.from);
  // The row then shows who sent it, and an erasure finds the message.
  if (isAnothers && fitsColumn([author.address], 'REPLY_TO')) draft.row.REPLY_TO = author.address;
  // Whether the account allows it is decided when it is sent, as for any other row.
  if (isAnothers && hasScope(caller, 'send-as')) draft.row.SEND_AS_USER = 1;
  const [messageId] = valuesOf(kept, 'message-id');
  draft.values.clientMessageId = messageId
    ? shorten((/<[^<>]+>/.exec(messageId)?.[0] ?? `<${messageId}>`).replaceAll('\0', ''), 200)
    : null;

  // Without these two, equal bytes may well be two messages, such as the same alarm twice.
  if (!messageId || !kept.some(({ name }) => name === 'date')) return { draft };
  const content = [draft.files[0]?.hash, fields.filter(isDropped).map((field) => field.text)];
  const keyHash = sha256(
    JSON.stringify(['smtp', caller.name, caller.firma, envelope.from, envelope.to.toSorted(), content]),
  );
  return { draft, claim: { keyHash, bodyHash: '', lastsFor: REPEATS_FOR } };
}
