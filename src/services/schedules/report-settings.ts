// Who gets a schedule's report, and in what form.
import { invalid } from '../../errors.js';
import { oneLine } from '../../text.js';
import type { Needs } from '../core.js';
import { findAccount } from '../intake/draft.js';
import { ADDRESS_COLUMNS, readAddressField, readReference } from '../intake/fields.js';
import type { Addresses } from '../intake/message.js';
import type { Format } from '../spreadsheets.js';
import { compileStored } from '../templates/stored.js';

export interface ReportMail {
  to?: Addresses;
  toColumn?: string;
  cc?: Addresses;
  bcc?: Addresses;
  account?: string;
  subject?: string;
  filename?: string;
  format?: Format;
  template?: string | number;
  refnoTemplate?: string | number;
}

/** By default, the name of the file says its format. */
export const formatOf = ({ format, filename = '' }: ReportMail): Format =>
  format ?? (/\.xlsx$/i.test(filename) ? 'xlsx' : 'csv');

/** Returns the settings as they are stored, or throws a 400. */
export async function checkReportMail(core: Needs<'config' | 'store'>, given: ReportMail): Promise<ReportMail> {
  const reference = (field: 'template' | 'refnoTemplate'): string | undefined =>
    given[field] === undefined ? undefined : String(readReference(`mail.${field}`, given[field]));
  const mail = {
    ...given,
    toColumn: given.toColumn?.trim() || undefined,
    filename: oneLine(given.filename ?? '').trim() || undefined,
    template: reference('template'),
    refnoTemplate: reference('refnoTemplate'),
  };
  const [to] = (['to', 'cc', 'bcc'] as const).map((field) =>
    readAddressField(`mail.${field}`, ADDRESS_COLUMNS[field], mail[field]),
  );
  if (!to && !mail.toColumn) throw invalid('mail.to', 'needs at least one address, unless toColumn is given');
  if (!mail.subject && !mail.template) throw invalid('mail.subject', 'is required, unless a template gives it');
  const [, extension = formatOf(mail)] = /\.(csv|xlsx?)$/i.exec(mail.filename ?? '') ?? [];
  if (extension.toLowerCase() !== formatOf(mail))
    throw invalid('mail.filename', `ends in .${extension}, but the format is ${formatOf(mail)}`);
  findAccount(core.config, mail.account);
  if (mail.template && !(await compileStored(core, core.store.internal, BigInt(mail.template))))
    throw invalid('mail.template', `there is no template ${mail.template}`);
  return mail;
}
