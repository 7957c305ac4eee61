import type { Account } from '../../config/accounts.js';
import { invalid } from '../../errors.js';
import { type Address, readAddresses } from '../../mail/addresses.js';
import type { Attachment, Mail } from '../../mail/mime.js';
import { readBlob, readParts } from '../../store/parts.js';
import type { SendRow } from '../../store/send-rows.js';
import type { Session } from '../../store/store.js';
import type { MessageRecord, PartRow } from '../../store/tables.js';
import { readTemplateAt } from '../../store/templates.js';
import { readUser } from '../../store/users.js';
import { oneLine } from '../../text.js';
import { withExactText } from '../messages/exact-text.js';
import { compileTemplate, type Rendered } from '../templates.js';

// Names of real elements only: "<jan@example.com>" and "a <b and c> d" are plain text.
const ELEMENTS =
  'html|head|body|div|p|br|hr|span|a|b|i|u|em|strong|font|center|img|table|tr|td|th|ul|ol|li|h[1-6]|pre|style|meta|small|sup|sub|blockquote';
const HTML_TAG = new RegExp(
  `<(?:!doctype html|/(?:${ELEMENTS})\\s*>|(?:${ELEMENTS})(?:\\s*/?>|\\s+[\\w:-]+\\s*=))`,
  'i',
);

export interface Content {
  /** With its exact text. */
  row: SendRow;
  html?: string;
  text?: string;
  files: PartRow[];
}

/** A row's text and the list of its attachments. */
export async function readContent(
  session: Session,
  record: MessageRecord | undefined,
  stored: SendRow,
): Promise<Content> {
  const parts = record?.parts ? ((await readParts(session, [record.id])).get(record.id) ?? []) : [];
  const { row, alternative } = withExactText(stored, parts);
  const isHtml = record?.format ? record.format === 'html' : HTML_TAG.test(row.MAIL_CONTENT);
  const files = parts.filter((part) => part.kind === 'attachment');
  return { row, files, html: isHtml ? row.MAIL_CONTENT : undefined, text: isHtml ? alternative : row.MAIL_CONTENT };
}

/** A retry must say what the first attempt said, so the version is the one current when the message was queued. */
async function renderRow(session: Session, record: MessageRecord, row: SendRow): Promise<Rendered> {
  const template = await readTemplateAt(
    session,
    BigInt(row.REFNO_TEMPLATE),
    Math.max(record.createdAt, record.sinceAt),
  );
  if (!template)
    throw invalid('REFNO_TEMPLATE', `there is no template ${row.REFNO_TEMPLATE}, and MAIL_CONTENT is empty`);
  const rendered = compileTemplate(template)({ ...row, SEND_AS_USER: Boolean(row.SEND_AS_USER) });
  return { ...rendered, subject: row.SUBJECT.trim() ? row.SUBJECT : rendered.subject };
}

async function findSender(session: Session, login: string | null): Promise<Address | undefined> {
  const user = login ? await readUser(session, login) : undefined;
  const [own] = readAddresses(user?.email).good;
  return user && own && { name: user.name, address: own.address };
}

async function loadFile(session: Session, { blobHash, filename, contentType, cid }: PartRow): Promise<Attachment> {
  const content = await readBlob(session, blobHash ?? '');
  if (!content) throw invalid('attachments', `the content of ${filename} is missing from outbox_blob`);
  return { filename: filename ?? '', content, contentType, cid };
}

/** The mail that a row stands for. Throws a Problem if it can never be sent. */
export async function composeMail(
  session: Session,
  account: Account,
  record: MessageRecord,
  content: Content,
): Promise<{ mail: Mail; fromUser: boolean }> {
  const { row, files } = content;
  const fromTemplate = !record.format && row.REFNO_TEMPLATE !== '0' && !row.MAIL_CONTENT.trim();
  const {
    subject = row.SUBJECT,
    html,
    text,
  }: Partial<Rendered> = fromTemplate ? await renderRow(session, record, row) : content;
  const user = row.SEND_AS_USER ? await findSender(session, row.LOGIN) : undefined;
  const fromUser = Boolean(user && account.sendAs);
  const replyTo = readAddresses(row.REPLY_TO).good;
  const attachments: Attachment[] = [];
  for (const file of files) attachments.push(await loadFile(session, file));
  return {
    fromUser,
    mail: {
      from: user ? { name: user.name, address: fromUser ? user.address : account.from.address } : account.from,
      to: readAddresses(row.EMAIL).good,
      cc: readAddresses(row.DW).good,
      replyTo: user && !fromUser && !replyTo.length ? [user] : replyTo,
      subject: oneLine(subject),
      html,
      text,
      attachments,
      messageId: record.messageId,
      date: new Date(record.firstTriedAt ?? record.sinceAt),
    },
  };
}
