import { type Account, accountCode } from '../../config/accounts.js';
import type { Config } from '../../config/config.js';
import type { ApiKey } from '../../config/schema.js';
import { PRIORITIES } from '../../domain/message.js';
import { invalid, Problem } from '../../errors.js';
import type { Store } from '../../store/store.js';
import { COLUMN_LENGTHS, type NewSendRow } from '../../store/tables.js';
import { readTemplate } from '../../store/templates.js';
import { readUser } from '../../store/users.js';
import { isAscii, oneLine, quote } from '../../text.js';
import { parseTime } from '../../time.js';
import type { Needs } from '../core.js';
import type { Draft } from '../erp-table/insert.js';
import { MAX_MESSAGE_SIZE, type NewFile, newFile } from '../ledger/content.js';
import { allowAccount, allowSendAs, firmaFor } from '../permissions.js';
import { type LimitedColumn, readAddressField, readBase64, readColumn, readDate, readReference } from './fields.js';
import { compileTemplate, type Render, type Rendered } from './templates.js';

type Addresses = string | string[];
type Reference = string | number;

export interface NewAttachment {
  filename: string;
  content: string;
  contentType?: string;
  cid?: string;
}

export interface NewMessage {
  to?: Addresses;
  cc?: Addresses;
  bcc?: Addresses;
  replyTo?: Addresses;
  subject?: string;
  html?: string;
  text?: string;
  refno?: Reference;
  refnoGroup?: Reference;
  refnoTemplate?: Reference;
  data?: Record<string, unknown>;
  account?: string;
  sendAsUser?: boolean;
  login?: string;
  prx?: string;
  firma?: string;
  oddzial?: string;
  mpk?: string;
  rolasys?: string;
  ddowod?: string;
  attachments?: NewAttachment[];
  priority?: (typeof PRIORITIES)[number];
  sendAt?: string;
  expiresAt?: string;
  idempotencyKey?: string;
}

export function findAccount({ accounts, defaultAccount }: Config, typed: string | undefined): Account {
  const account = typed?.trim() ? accounts.get(accountCode(typed)) : defaultAccount;
  if (!account) throw invalid('account', `there is no account ${quote(typed ?? '')}`);
  return account;
}

const ADDRESS_COLUMNS = { to: 'EMAIL', cc: 'DW', bcc: 'UDW', replyTo: 'REPLY_TO' } as const;
const SEARCHED_COLUMNS = {
  prx: 'PRX',
  firma: 'FIRMA',
  oddzial: 'ODDZIAL',
  mpk: 'MPK',
  rolasys: 'ROLASYS',
  login: 'LOGIN',
} as const;

/** A column's length is in bytes. A value that is searched by has no exact copy, so it must survive as it is. */
export function checkAsStored(
  field: string,
  column: LimitedColumn,
  given: string,
  stored: Awaited<ReturnType<Store['asStored']>>,
): void {
  if (field in SEARCHED_COLUMNS && stored.text !== given) {
    throw invalid(field, `${quote(given)} has characters that the database's code page cannot hold`);
  }
  if (stored.length > COLUMN_LENGTHS[column])
    throw invalid(field, `takes ${stored.length} bytes in the database, and the limit is ${COLUMN_LENGTHS[column]}`);
}

function cached<K, V>(cache: Map<K, V>, key: K, load: () => V): V {
  if (!cache.has(key)) cache.set(key, load());
  return cache.get(key) as V;
}

/** Checks the messages of one request. What they share is looked up, parsed or decoded once. */
export class Drafter {
  private readonly templates = new Map<bigint, Promise<Render | undefined>>();
  private readonly users = new Map<string, Promise<unknown>>();
  private readonly stored = new Map<string, ReturnType<Store['asStored']>>();
  private readonly files = new Map<NewAttachment, NewFile>();

  constructor(
    private readonly core: Needs<'config' | 'store'>,
    private readonly key: Omit<ApiKey, 'key'>,
    private readonly now: number,
  ) {}

  async draft(message: NewMessage): Promise<Draft> {
    const { config, store } = this.core;
    const account = findAccount(config, message.account);
    allowAccount(this.key, account.code);
    const refnoTemplate = readReference('refnoTemplate', message.refnoTemplate);
    const hasBody = Boolean(message.html || message.text);
    if (hasBody && message.data && !refnoTemplate) throw invalid('data', 'is used only to render a refnoTemplate');
    const { subject = '', html, text } = hasBody ? message : await this.render(refnoTemplate, message);
    const row: NewSendRow = {
      EMAIL: readAddressField('to', 'EMAIL', message.to),
      DW: readAddressField('cc', 'DW', message.cc),
      UDW: readAddressField('bcc', 'UDW', message.bcc),
      REPLY_TO: readAddressField('replyTo', 'REPLY_TO', message.replyTo) ?? '',
      SUBJECT: oneLine(subject),
      MAIL_CONTENT: html || text || '',
      KONTO_MAIL: account.code,
      SEND_AS_USER: message.sendAsUser ? 1 : 0,
      REFNO: readReference('refno', message.refno),
      REFNO_GROUP: readReference('refnoGroup', message.refnoGroup),
      REFNO_TEMPLATE: refnoTemplate,
      PRX: readColumn('prx', 'PRX', message.prx) ?? '',
      FIRMA: firmaFor(this.key, readColumn('firma', 'FIRMA', message.firma)),
      ODDZIAL: readColumn('oddzial', 'ODDZIAL', message.oddzial),
      MPK: readColumn('mpk', 'MPK', message.mpk),
      ROLASYS: readColumn('rolasys', 'ROLASYS', message.rolasys),
      DDOWOD: readDate('ddowod', message.ddowod),
      LOGIN: readColumn('login', 'LOGIN', message.login),
    };
    if (!row.EMAIL && !row.DW && !row.UDW) throw invalid('to', 'at least one recipient is required, in to, cc or bcc');
    if (message.sendAsUser) await this.checkUser(row.LOGIN);
    if (store.hasCodePage) await this.checkCodePage(row);

    const alternative = html ? text || undefined : undefined;
    const attachments = (message.attachments ?? []).map((file, index) =>
      cached(this.files, file, () => decode(file, index)),
    );
    const textSize =
      Buffer.byteLength(row.SUBJECT) + Buffer.byteLength(row.MAIL_CONTENT) + Buffer.byteLength(alternative ?? '');
    if (attachments.reduce((size, file) => size + file.content.length, textSize) > MAX_MESSAGE_SIZE) {
      throw new Problem(413, 'The message, with its attachments, is larger than the limit of 25 MB');
    }
    const { sendAt, expiresAt } = this.times(message);
    const priority = PRIORITIES.indexOf(message.priority ?? 'normal');
    const values = {
      account: account.code,
      priority,
      sendAt,
      expiresAt,
      format: html ? 'html' : 'text',
      origin: this.key.name,
      exempt: 0,
    } as const;
    return { row, values, alternative, files: attachments, textSize };
  }

  private async render(refnoTemplate: bigint, { subject, data = {} }: NewMessage): Promise<Rendered> {
    if (!refnoTemplate) throw invalid('html', 'a message needs html, text or a refnoTemplate');
    const render = await cached(this.templates, refnoTemplate, async () => {
      const template = await readTemplate(this.core.store.internal, refnoTemplate);
      return template && compileTemplate(template);
    });
    if (!render) throw invalid('refnoTemplate', `there is no template ${refnoTemplate}, and the message has no body`);
    const rendered = render(data);
    if (!rendered.html?.trim() && !rendered.text?.trim())
      throw invalid('refnoTemplate', 'the template gave an empty body');
    return { ...rendered, subject: subject ?? rendered.subject };
  }

  private async checkUser(login: string | null): Promise<void> {
    allowSendAs(this.key);
    if (!login) throw invalid('login', 'is required with sendAsUser');
    const user = await cached(this.users, login, () => readUser(this.core.store.internal, login));
    if (!user) throw invalid('login', `there is no user ${quote(login)}; add one with PUT /v1/users/{login}`);
  }

  private async checkCodePage(row: NewSendRow): Promise<void> {
    for (const [field, column] of Object.entries({ ...ADDRESS_COLUMNS, ...SEARCHED_COLUMNS })) {
      const given = row[column];
      // No code page takes more than four bytes for a character.
      if (!given || isAscii(given) || (field in ADDRESS_COLUMNS && given.length * 4 <= COLUMN_LENGTHS[column]))
        continue;
      checkAsStored(field, column, given, await cached(this.stored, given, () => this.core.store.asStored(given)));
    }
  }

  private times(message: NewMessage): { sendAt: number | null; expiresAt: number | null } {
    const { timezone } = this.core.config;
    const sendAt = message.sendAt ? parseTime('sendAt', message.sendAt, timezone) : null;
    const expiresAt = message.expiresAt ? parseTime('expiresAt', message.expiresAt, timezone) : null;
    if (expiresAt !== null && expiresAt <= this.now) throw invalid('expiresAt', 'is in the past');
    if (expiresAt !== null && sendAt !== null && expiresAt <= sendAt)
      throw invalid('expiresAt', 'must be after sendAt');
    return { sendAt, expiresAt };
  }
}

function decode({ filename, content: base64, contentType, cid }: NewAttachment, index: number): NewFile {
  return newFile('attachment', readBase64(`attachments[${index}].content`, base64), {
    filename: oneLine(filename),
    contentType: contentType ?? null,
    cid: cid?.replace(/^cid:/, '') ?? null,
  });
}
