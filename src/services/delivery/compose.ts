import type { Account } from '../../config/accounts.js';
import type { MessageRecord } from '../../domain/message.js';
import { invalid } from '../../errors.js';
import { type Address, readAddresses } from '../../mail/addresses.js';
import { type Attachment, type Mail, writeMime } from '../../mail/mime.js';
import type { SendRow } from '../../store/send-rows.js';
import type { Session } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import { readTemplateAt } from '../../store/templates.js';
import { readUser } from '../../store/users.js';
import { isAscii, oneLine } from '../../text.js';
import { compileTemplate, type Rendered } from '../intake/templates.js';
import { type Content, MAX_MESSAGE_SIZE, readFile } from '../ledger/content.js';

/** A retry must say what the first attempt said, so the version is the one current when the message was queued. */
async function renderRow(
  session: Session,
  record: MessageRecord,
  row: SendRow,
  refnoTemplate: bigint,
): Promise<Rendered> {
  const template = await readTemplateAt(session, refnoTemplate, Math.max(record.createdAt, record.sinceAt));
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

async function loadFile(session: Session, part: PartRow): Promise<Attachment> {
  return {
    filename: part.filename ?? '',
    content: await readFile(session, part),
    contentType: part.contentType,
    cid: part.cid,
  };
}

/** A message that is ready to go. */
export interface Composed {
  from: string;
  /** Whether `from` is a user's own address. */
  fromUser: boolean;
  /** With `asciiOnly`, the headers leave out addresses that need SMTPUTF8. */
  write(options?: { asciiOnly?: boolean; redirect?: { to: Address; original: string[] } }): Buffer;
}

async function mailOf(
  session: Session,
  account: Account,
  record: MessageRecord,
  row: SendRow,
  content: Exclude<Content, { kind: 'raw' }>,
): Promise<{ mail: Mail; fromUser: boolean }> {
  if (row.MAIL_CONTENT.length > MAX_MESSAGE_SIZE) throw invalid('MAIL_CONTENT', 'is larger than the limit of 25 MB');
  const {
    subject = row.SUBJECT,
    html,
    text,
  }: Partial<Rendered> = content.kind === 'template'
    ? await renderRow(session, record, row, content.refnoTemplate)
    : content;
  const user = row.SEND_AS_USER ? await findSender(session, row.LOGIN) : undefined;
  const fromUser = Boolean(user && account.sendAs);
  const replyTo = readAddresses(row.REPLY_TO).good;
  const attachments: Attachment[] = [];
  for (const file of content.attachments) attachments.push(await loadFile(session, file));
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

/** The mail that a row stands for. Throws a Problem if it can never be sent. */
export async function compose(
  session: Session,
  account: Account,
  record: MessageRecord,
  row: SendRow,
  content: Content,
): Promise<Composed> {
  if (content.kind === 'raw') {
    const message = await readFile(session, content.message);
    const write: Composed['write'] = ({ redirect } = {}) =>
      redirect
        ? Buffer.concat([Buffer.from(`X-Original-To: ${redirect.original.join(',\r\n ')}\r\n`), message])
        : message;
    return { from: account.from.address, fromUser: false, write };
  }
  const { mail, fromUser } = await mailOf(session, account, record, row, content);
  const write: Composed['write'] = ({ asciiOnly, redirect } = {}) => {
    const fit = (addresses: Address[]): Address[] =>
      asciiOnly ? addresses.filter(({ address }) => isAscii(address)) : addresses;
    const addressed = redirect
      ? { ...mail, to: [redirect.to], cc: [], headers: { 'X-Original-To': redirect.original.join(', ') } }
      : mail;
    return writeMime({ ...addressed, to: fit(addressed.to), cc: fit(addressed.cc), replyTo: fit(mail.replyTo) });
  };
  return { from: mail.from.address, fromUser, write };
}
