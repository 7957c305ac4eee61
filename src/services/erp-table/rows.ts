// How the columns of a row are read.

import { randomUUID } from 'node:crypto';
import { accountCode, domainOf } from '../../config/accounts.js';
import type { Config } from '../../config/config.js';
import type { Change, MessageRecord } from '../../domain/message.js';
import { NOT_AN_ADDRESS, type Recipient } from '../../domain/recipients.js';
import { distinct, readAddresses } from '../../mail/addresses.js';
import { asHtml } from '../../mail/body-text.js';
import { readParts } from '../../store/parts.js';
import type { SendRow } from '../../store/send-rows.js';
import type { Session } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import { shorten } from '../../text.js';
import type { Content } from '../ledger/content.js';
import { withExactText } from './exact-text.js';

export type AccountSettings = Pick<Config, 'accounts' | 'defaultAccount'>;

/** Cut to fit the record. No account's code is that long. */
export const accountOf = (row: Pick<SendRow, 'KONTO_MAIL'>, config: AccountSettings): string =>
  shorten(accountCode(row.KONTO_MAIL ?? ''), 25) || config.defaultAccount.code;

/** The row's id in it lets a webhook find the message without an index. */
export function newMessageId(id: number, account: string, config: AccountSettings): string {
  const { from } = config.accounts.get(account) ?? config.defaultAccount;
  return `<${id}.${randomUUID().slice(-12)}@${domainOf(from)}>`;
}

/** The id in a Message-ID that the service made, or 0. */
export const idIn = (messageId: string): number => Number(/^<(-?\d{1,15})\./.exec(messageId)?.[1] ?? 0);

/** Leaves room to count on within an int. */
export const attemptsOf = (row: SendRow): number => Math.min(Math.max(row.REPEAT ?? 0, 0), 2 ** 30);

/** A row's recipients as it stands now, each pending or, if it is not an address, refused. */
export function addressedTo(row: Pick<SendRow, 'EMAIL' | 'DW' | 'UDW'>): Recipient[] {
  const lists = [row.EMAIL, row.DW, row.UDW].map(readAddresses);
  return [
    ...distinct(lists.flatMap((list) => list.good)).map(
      ({ address }): Recipient => ({ address, status: 'pending', reply: null }),
    ),
    ...lists
      .flatMap((list) => list.bad)
      .map((address): Recipient => ({ address, status: 'refused', reply: NOT_AN_ADDRESS })),
  ];
}

/** For a change that may have an event before the message's first attempt. */
export const withAddressed = (change: Change, row: SendRow): Change =>
  change.events.length ? { ...change, addressed: addressedTo(row) } : change;

export const addressesOf = (recipients: Recipient[]): string[] =>
  recipients.flatMap(({ address, reply }) => (reply === NOT_AN_ADDRESS ? [] : [address]));

function contentOf(row: SendRow, record: MessageRecord | undefined, parts: PartRow[], alternative?: string): Content {
  const message = parts.find(({ kind }) => kind === 'raw');
  if (message) return { kind: 'raw', message };
  const attachments = parts.filter(({ kind }) => kind === 'attachment');
  const body = row.MAIL_CONTENT;
  if (!record?.format && row.REFNO_TEMPLATE !== '0' && !body.trim())
    return { kind: 'template', refnoTemplate: BigInt(row.REFNO_TEMPLATE), attachments };
  const html = record?.format ? (record.format === 'html' ? body : undefined) : asHtml(body);
  return { kind: 'composed', html, text: html === undefined ? body : alternative, attachments };
}

/** The row with its exact text, and what it says. */
export function contentFrom(
  record: MessageRecord | undefined,
  stored: SendRow,
  parts: PartRow[],
): { row: SendRow; content: Content } {
  const { row, alternative } = withExactText(stored, parts);
  const content = contentOf(row, record, parts, alternative);
  const headers = parts.find(({ kind }) => kind === 'headers')?.content;
  if (headers) content.headers = JSON.parse(headers);
  content.refusal = parts.find(({ kind }) => kind === 'refusal')?.content ?? undefined;
  return { row, content };
}

export async function readContent(
  session: Session,
  record: MessageRecord | undefined,
  stored: SendRow,
): Promise<{ row: SendRow; content: Content }> {
  const parts = record?.parts ? (await readParts(session, [record.id])).get(record.id) : undefined;
  return contentFrom(record, stored, parts ?? []);
}

/** The ERP may write a new body to an erased row, and send that. */
export const isErased = (record: MessageRecord | undefined, row: SendRow): boolean =>
  Boolean(record?.erasedAt) && !row.MAIL_CONTENT;
