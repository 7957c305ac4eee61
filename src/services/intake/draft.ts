import { type Account, accountCode } from '../../config/accounts.js';
import type { Config } from '../../config/config.js';
import type { ApiKey } from '../../config/schema.js';
import { PRIORITIES } from '../../domain/message.js';
import { invalid } from '../../errors.js';
import { overlay } from '../../mail/attachments.js';
import { IS_RTF, isRtf } from '../../mail/body-text.js';
import { readHeaders } from '../../mail/headers.js';
import type { Store } from '../../store/store.js';
import { COLUMN_LENGTHS, type NewSendRow } from '../../store/tables.js';
import { readUser } from '../../store/users.js';
import { isAscii, oneLine, quote } from '../../text.js';
import { parseTime } from '../../time.js';
import type { Needs } from '../core.js';
import type { Draft } from '../erp-table/insert.js';
import { addressedTo } from '../erp-table/rows.js';
import { attachmentPart, type NewFile, newFile, storedFile } from '../ledger/content.js';
import { allowAccount, allowSendAs, firmaFor } from '../permissions.js';
import type { Compiled, Rendered, SharedLimit } from '../templates/compile.js';
import { compileCurrent } from '../templates/stored.js';
import {
  ADDRESS_COLUMNS,
  type LimitedColumn,
  readAddressColumns,
  readColumn,
  readDate,
  readReference,
} from './fields.js';
import { decodeAttachment, type NewAttachment } from './files.js';
import { checkLimits } from './limits.js';
import { onlyRecipient, readList, UNSUBSCRIBE_URL } from './lists.js';
import type { NewMessage } from './message.js';

export function findAccount({ accounts, defaultAccount }: Config, typed: string | undefined): Account {
  const account = typed?.trim() ? accounts.get(accountCode(typed)) : defaultAccount;
  if (!account) throw invalid('account', `there is no account ${quote(typed ?? '')}`);
  return account;
}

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

/** Checks the messages of one request. What they share is looked up, parsed or decoded once. */
export class Drafter {
  private readonly templates = new Map<bigint, Promise<Compiled | undefined>>();
  private readonly users = new Map<string, Promise<unknown>>();
  private readonly stored = new Map<string, ReturnType<Store['asStored']>>();
  private readonly files = new Map<NewAttachment, NewFile>();
  private readonly limit: SharedLimit = {};

  constructor(
    private readonly core: Needs<'config' | 'store'>,
    private readonly key: Omit<ApiKey, 'key'>,
    private readonly now: number,
  ) {}

  /** With `keepRejected`, a message whose addresses are wrong is drafted as dead. With `raw`, its bodies only show what that says. */
  async draft(
    message: NewMessage,
    { keepRejected = false, raw }: { keepRejected?: boolean; raw?: Buffer } = {},
  ): Promise<Draft> {
    const { config, store } = this.core;
    const account = findAccount(config, message.account);
    allowAccount(this.key, account.code);
    const { addresses, problem } = readAddressColumns(message);
    if (problem && !keepRejected) throw problem;

    const refnoTemplate = readReference('refnoTemplate', message.refnoTemplate);
    const hasBody = Boolean(message.html || message.text || raw);
    if (hasBody && message.data && !refnoTemplate) throw invalid('data', 'is used only to render a refnoTemplate');
    const list = readList(message.list);
    if (list && !problem) onlyRecipient(config, addressedTo(addresses));
    const rendered = hasBody ? undefined : await this.render(refnoTemplate, message, list);
    const { subject = '', html, text } = rendered ?? message;
    if (!raw && isRtf(html || text || '')) throw invalid(html ? 'html' : 'text', IS_RTF);

    const row: NewSendRow = {
      EMAIL: addresses.EMAIL,
      DW: addresses.DW,
      UDW: addresses.UDW,
      REPLY_TO: addresses.REPLY_TO,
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

    if (message.sendAsUser) await this.checkUser(row.LOGIN);
    if (store.hasCodePage) await this.checkCodePage(row);

    const alternative = html && !raw ? text || undefined : undefined;
    const own = (message.attachments ?? []).map((file, index) =>
      this.files.getOrInsertComputed(file, () => decodeAttachment(file, index)),
    );
    const files = raw
      ? [newFile('raw', raw)]
      : overlay(rendered?.files.map(attachmentPart).map(storedFile) ?? [], own, ({ part }) => part);
    const headers = readHeaders(message.headers, message.importance);
    const textSize =
      Buffer.byteLength(row.SUBJECT) + Buffer.byteLength(row.MAIL_CONTENT) + Buffer.byteLength(alternative ?? '');

    const { sendAt, expiresAt } = this.times(message);
    const priority = PRIORITIES.indexOf(message.priority ?? 'normal');
    const values = {
      account: account.code,
      priority,
      sendAt,
      expiresAt,
      format: raw ? 'raw' : html ? 'html' : 'text',
      origin: this.key.name,
      exempt: 0,
      list,
      resendOf: null,
    } as const;
    const draft = { row, values, alternative, headers, files, textSize, rejection: problem?.message };
    checkLimits(draft, account);
    return draft;
  }

  private async render(
    refnoTemplate: bigint,
    { subject, data = {} }: NewMessage,
    list: string | null,
  ): Promise<Rendered> {
    if (!refnoTemplate) throw invalid('html', 'a message needs html, text or a refnoTemplate');
    const template = await this.templates.getOrInsertComputed(refnoTemplate, () =>
      compileCurrent(this.core, refnoTemplate),
    );
    if (!template) throw invalid('refnoTemplate', `there is no template ${refnoTemplate}, and the message has no body`);
    const values = list ? { ...data, unsubscribeUrl: UNSUBSCRIBE_URL.placeholder } : data;
    const rendered = await template.render(values, this.now, this.limit);
    if (!rendered.html?.trim() && !rendered.text?.trim())
      throw invalid('refnoTemplate', 'the template gave an empty body');
    return { ...rendered, subject: subject ?? rendered.subject };
  }

  private async checkUser(login: string | null): Promise<void> {
    allowSendAs(this.key);
    if (!login) throw invalid('login', 'is required with sendAsUser');
    const user = await this.users.getOrInsertComputed(login, () => readUser(this.core.store.internal, login));
    if (!user) throw invalid('login', `there is no user ${quote(login)}; add one with PUT /v1/users/{login}`);
  }

  private async checkCodePage(row: NewSendRow): Promise<void> {
    for (const [field, column] of Object.entries({ ...ADDRESS_COLUMNS, ...SEARCHED_COLUMNS })) {
      const given = row[column];
      // No code page takes more than four bytes for a character.
      if (!given || isAscii(given) || (field in ADDRESS_COLUMNS && given.length * 4 <= COLUMN_LENGTHS[column]))
        continue;
      checkAsStored(
        field,
        column,
        given,
        await this.stored.getOrInsertComputed(given, () => this.core.store.asStored(given)),
      );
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
