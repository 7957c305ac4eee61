import type { Account } from '../../config/accounts.js';
import type { MessageRecord } from '../../domain/message.js';
import { invalid, Problem } from '../../errors.js';
import { type Address, readAddresses } from '../../mail/addresses.js';
import { type Attachment, overlay } from '../../mail/attachments.js';
import { IS_RTF, isRtf } from '../../mail/body-text.js';
import { fitForMail } from '../../mail/html.js';
import { type Mail, writeMime } from '../../mail/mime.js';
import type { SendRow } from '../../store/send-rows.js';
import type { Session } from '../../store/store.js';
import { readUser } from '../../store/users.js';
import { isAscii, oneLine } from '../../text.js';
import type { Needs } from '../core.js';
import { addressedTo, isErased } from '../erp-table/rows.js';
import { attachmentPart, type Content, MAX_MESSAGE_SIZE, type NewPart, readFile } from '../ledger/content.js';
import { compileStored } from '../templates/stored.js';
import { composeRaw } from './compose-raw.js';
import { withUnsubscribeLink } from './unsubscribe-links.js';

export type Finished = Extract<Content, { kind: 'composed' }> & { subject: string };

/**
 * What a row says, with its template rendered. A retry must say what the first attempt said, so the versions, and the
 * time that "now" stands for, are those of when the message was queued.
 */
export async function finish(
  core: Needs<'config'>,
  session: Session,
  record: MessageRecord,
  row: SendRow,
  content: Exclude<Content, { kind: 'raw' }>,
  compile = (refnoTemplate: bigint, at: number) => compileStored(core, session, refnoTemplate, at),
): Promise<Finished> {
  if (content.refusal) throw new Problem(409, `${content.refusal}. Write its attachments again, then requeue it`);
  if (content.kind === 'composed') return { ...content, subject: row.SUBJECT };
  const queuedAt = Math.max(record.createdAt, record.sinceAt);
  const template = await compile(content.refnoTemplate, queuedAt);
  if (!template)
    throw invalid('REFNO_TEMPLATE', `there is no template ${row.REFNO_TEMPLATE}, and MAIL_CONTENT is empty`);
  const { files, ...rendered } = await template.render({ ...row, SEND_AS_USER: Boolean(row.SEND_AS_USER) }, queuedAt);
  return {
    ...rendered,
    kind: 'composed',
    headers: content.headers,
    subject: row.SUBJECT.trim() ? row.SUBJECT : rendered.subject,
    attachments: overlay(files.map(attachmentPart), content.attachments, (part) => part),
  };
}

/** Whose name a message goes under. */
export interface Author extends Pick<Account, 'from'> {
  sendAs?: boolean;
  user?: Address;
}

export async function authorFor(session: Session, { from, sendAs }: Account, row: SendRow): Promise<Author> {
  if (!row.SEND_AS_USER) return { from };
  const user = row.LOGIN ? await readUser(session, row.LOGIN) : undefined;
  const [own] = readAddresses(user?.email).good;
  return { from, sendAs, user: user && own && { name: user.name, address: own.address } };
}

async function loadFile(session: Session, part: NewPart): Promise<Attachment> {
  return {
    filename: part.filename ?? '',
    content: await readFile(session, part),
    contentType: part.contentType,
    cid: part.cid,
  };
}

export interface Variant {
  /** The headers leave out addresses that need SMTPUTF8. */
  asciiOnly?: boolean;
  redirect?: { to: Address; original: string[] };
}

/** A message that is ready to go. */
export interface Composed {
  from: string;
  /** Whether `from` is a user's own address. */
  fromUser: boolean;
  write(variant?: Variant): Buffer;
}

async function mailOf(
  core: Needs<'config'>,
  session: Session,
  { from, sendAs, user }: Author,
  record: MessageRecord,
  row: SendRow,
  content: Exclude<Content, { kind: 'raw' }>,
): Promise<{ mail: Mail; fromUser: boolean }> {
  if (row.MAIL_CONTENT.length > MAX_MESSAGE_SIZE) throw invalid('MAIL_CONTENT', 'is larger than the limit of 25 MB');
  if (isRtf(row.MAIL_CONTENT)) throw invalid('MAIL_CONTENT', IS_RTF);
  const finished = await finish(core, session, record, row, content);
  const { subject, text, headers } = finished;
  const { html, images } = fitForMail(finished.html ?? '');

  const fromUser = Boolean(user && sendAs);
  const replyTo = readAddresses(row.REPLY_TO).good;
  const attachments: Attachment[] = images;
  for (const file of finished.attachments) attachments.push(await loadFile(session, file));
  return {
    fromUser,
    mail: {
      from: user ? { name: user.name, address: fromUser ? user.address : from.address } : from,
      to: readAddresses(row.EMAIL).good,
      cc: readAddresses(row.DW).good,
      replyTo: user && !fromUser && !replyTo.length ? [user] : replyTo,
      subject: oneLine(subject),
      html,
      text,
      attachments,
      // Some providers replace the Message-ID, and a bounce then quotes only this.
      headers: { ...headers, 'X-Outbox-Id': record.messageId },
      messageId: record.messageId,
      date: new Date(record.firstTriedAt ?? record.sinceAt),
    },
  };
}

/** The mail that a row stands for. Throws a Problem if it can never be sent. */
export async function compose(
  core: Needs<'config' | 'linkKey'>,
  session: Session,
  author: Author,
  record: MessageRecord,
  row: SendRow,
  content: Content,
): Promise<Composed> {
  if (isErased(record, row)) throw new Problem(410, 'The message was erased');
  if (content.kind === 'raw') return composeRaw(await readFile(session, content.message), author, record);
  const { mail: plain, fromUser } = await mailOf(core, session, author, record, row, content);
  const mail = record.list ? withUnsubscribeLink(core, plain, record.id, record.list, addressedTo(row)) : plain;
  const write: Composed['write'] = ({ asciiOnly, redirect } = {}) => {
    const fit = (addresses: Address[]): Address[] =>
      asciiOnly ? addresses.filter(({ address }) => isAscii(address)) : addresses;
    const addressed = redirect
      ? {
          ...mail,
          to: [redirect.to],
          cc: [],
          headers: { ...mail.headers, 'X-Original-To': redirect.original.join(', ') },
        }
      : mail;
    return writeMime({ ...addressed, to: fit(addressed.to), cc: fit(addressed.cc), replyTo: fit(mail.replyTo) });
  };
  return { from: mail.from.address, fromUser, write };
}
