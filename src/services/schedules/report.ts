// A task's rows as mail: a table or a template, and a file.
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Big from 'big.js';
import { Problem } from '../../errors.js';
import { decimalMarkOf, type Language, languageOf } from '../../locale.js';
import { AUTO_SUBMITTED } from '../../mail/headers.js';
import { chunks } from '../../store/lists.js';
import type { Cell, TaskParams, TaskResult } from '../../store/store.js';
import { escapeHtml, plural, shorten } from '../../text.js';
import { iso } from '../../time.js';
import type { Needs } from '../core.js';
import type { Draft } from '../erp-table/insert.js';
import { Drafter } from '../intake/draft.js';
import { MAX_BATCH_SIZE } from '../intake/enqueue.js';
import type { NewMessage } from '../intake/message.js';
import { sizeOfFiles } from '../ledger/content.js';
import { page, paragraph, table } from '../mail-style.js';
import { serviceCaller } from '../permissions.js';
import { CONTENT_TYPES, DATE_FORMAT, dateIn, digitsOf, TIME_FORMAT, writeSheet } from '../spreadsheets.js';
import { exactly } from '../templates/values.js';
import { audiencesOf } from './report-audiences.js';
import { formatOf, type ReportMail } from './report-settings.js';

const MAX_REPORTS = 5000;

export interface Occasion {
  schedule: string;
  params: TaskParams;
  startedAt: number;
}

export interface Reports {
  drafts: Draft[];
  /** Whose rows the template refused, and why. */
  failure: string | null;
}

export const NO_REPORTS: Reports = { drafts: [], failure: null };

const POLISH_ROWS: Record<string, string> = { one: 'wiersz', few: 'wiersze', many: 'wierszy' };
const SUMMARIES: Record<Language, (rows: number, filename: string) => string> = {
  en: (rows, filename) => `${plural(rows, 'row')}, also attached as ${filename}.`,
  pl: (rows, filename) =>
    `${rows} ${POLISH_ROWS[new Intl.PluralRules('pl').select(rows)]}, także w załączniku ${filename}.`,
  'zh-TW': (rows, filename) => `共 ${rows} 筆資料，另見附件 ${filename}。`,
};

/** How Excel should show a column: as dates if it holds nothing else, or with the decimals that the database gave. */
function formatOfColumn(all: Cell[]): string | undefined {
  const cells = all.filter((cell) => cell !== null && cell !== '');
  const [first] = cells;
  if (first && typeof first === 'object') return first.decimal.replace(/^-?\d+/, '0').replace(/\d/g, '0');
  if (!first || !cells.every(dateIn)) return undefined;
  return cells.every((cell) => String(cell).length === DATE_FORMAT.length) ? DATE_FORMAT : TIME_FORMAT;
}

/** A large report would otherwise keep the process from all other work. */
async function* inTurns(rows: Cell[][]): AsyncGenerator<Cell[][]> {
  for (const some of chunks(rows, 1000)) yield await nextTurn(some);
}

async function attachmentOf(mail: ReportMail, schedule: string, { columns, rows }: TaskResult, locale: string) {
  const format = formatOf(mail);
  const name = mail.filename ?? schedule.replace(/[^\p{L}\p{N}._-]+/gu, '_');
  const described = columns.map((column, place) => ({
    name: column,
    format: formatOfColumn(rows.map((row) => row[place] ?? null)),
  }));
  const content = await buffer(writeSheet({ columns: described, pages: inTurns(rows) }, format, locale));
  return {
    filename: name.toLowerCase().endsWith(`.${format}`) ? name : `${name}.${format}`,
    contentType: CONTENT_TYPES[format],
    content: content.toString('base64'),
  };
}

function asTable(
  { subject = '', refnoTemplate }: ReportMail,
  { columns, rows }: TaskResult,
  filename: string,
  locale: string,
): NewMessage {
  const language = languageOf(locale);
  const mark = decimalMarkOf(locale);
  const summary = SUMMARIES[language](rows.length, filename);
  const shown = (cell: Cell) =>
    cell === null || typeof cell === 'string' ? cell : { number: digitsOf(cell)?.replace('.', mark) ?? '' };
  const body =
    paragraph(escapeHtml(summary)) +
    table(
      columns,
      rows.map((row) => row.map(shown)),
    );
  return { refnoTemplate, html: page(subject, body, language), text: `${subject}\n\n${summary}\n` };
}

function asTemplate(
  { template }: ReportMail,
  { columns, rows }: TaskResult,
  { schedule, params, startedAt }: Occasion,
): NewMessage {
  const asData = (cell: Cell = null) => (cell && typeof cell === 'object' ? exactly(Big(cell.decimal)) : cell);
  const named = rows.map((row) => Object.fromEntries(columns.map((column, place) => [column, asData(row[place])])));
  return { refnoTemplate: template, data: { rows: named, columns, params, schedule, startedAt: iso(startedAt) } };
}

/** A template that runs out of time would do so for thousands of messages, a second each. */
const mayBeFaultOfRows = (error: unknown): error is Problem =>
  error instanceof Problem && error.status === 400 && !error.extra.tooSlow;

/**
 * One message with all the rows for `to`, and one for each address in `toColumn`. No rows, no mail.
 * A message whose rows the template refuses is drafted as dead, and does not stop the others.
 */
export async function draftReports(
  core: Needs<'config' | 'store'>,
  mail: ReportMail,
  result: TaskResult,
  occasion: Occasion,
): Promise<Reports> {
  if (!result.rows.length) return NO_REPORTS;
  const { locale } = core.config;
  const { to, toColumn, cc, bcc, account, subject, refnoTemplate } = mail;
  const own = toColumn ? audiencesOf(result, toColumn) : [];
  if (own.length > MAX_REPORTS)
    throw new Problem(413, `It would be ${own.length} messages, and the limit is ${MAX_REPORTS}`);
  const drafter = new Drafter(core, serviceCaller(`schedule ${occasion.schedule}`.slice(0, 120)), occasion.startedAt);
  const drafts: Draft[] = [];
  const refusals: string[] = [];
  let size = 0;
  for (const audience of [...(to?.length ? [{ to, rows: result.rows }] : []), ...own]) {
    const rows = { columns: result.columns, rows: audience.rows };
    const attachment = await attachmentOf(mail, occasion.schedule, rows, locale);
    // Copies of mail that has no recipient would hide that its owner never got it.
    const copies = audience.to ? { cc, bcc } : {};
    const message = {
      ...copies,
      to: audience.to,
      account,
      subject,
      headers: AUTO_SUBMITTED,
      attachments: [attachment],
    };
    const draftWith = (body: NewMessage) => drafter.draft({ ...message, ...body }, { keepRejected: true });
    let draft: Draft;
    try {
      draft = await draftWith(
        mail.template ? asTemplate(mail, rows, occasion) : asTable(mail, rows, attachment.filename, locale),
      );
    } catch (error) {
      if (!mail.template || !mayBeFaultOfRows(error)) throw error;
      refusals.push(`${String(audience.to) || 'Rows with no address'}: ${error.message}`);
      // The dead letter holds the plain table, so that it shows the bad row and is worth sending again.
      const plain = { subject: subject || occasion.schedule, refnoTemplate: mail.template };
      draft = await draftWith({ ...plain, ...asTable(plain, rows, attachment.filename, locale) });
      draft.rejection = error.message;
    }
    if (refnoTemplate) draft.row.REFNO_TEMPLATE = BigInt(refnoTemplate);
    drafts.push(draft);
    size += draft.textSize + sizeOfFiles(draft.files.filter(({ content }) => content));
    if (size > MAX_BATCH_SIZE) throw new Problem(413, 'Its messages are larger than the limit of 200 MB together');
  }
  // Then the fault is more likely the template's.
  if (refusals.length && drafts.every(({ rejection }) => rejection)) throw new Error(refusals[0]);
  const summary = `The template refused ${refusals.length} of ${drafts.length} messages, which are dead letters now.`;
  return { drafts, failure: refusals.length ? shorten([summary, ...refusals].join('\n'), 4000) : null };
}
