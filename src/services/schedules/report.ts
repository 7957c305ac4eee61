import { stringify } from 'csv-stringify/sync';
import type { TaskResult } from '../../store/store.js';
import { plural } from '../../text.js';
import type { NewMessage } from '../intake/draft.js';
import { type Cell, page, paragraph, table } from '../mail-style.js';
import type { ReportMail } from './schedules.js';

/** A spreadsheet would run text that begins like a formula. A negative number is no formula. */
const asText = (cell: Cell): Cell =>
  typeof cell === 'string' && /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(cell) && !/^-\d+(\.\d+)?$/.test(cell)
    ? `'${cell}`
    : cell;

/** The byte-order mark tells Excel that the file is UTF-8. */
export const toCsv = ({ columns, rows }: TaskResult): string =>
  stringify(
    [columns, ...rows].map((row) => row.map(asText)),
    { bom: true, record_delimiter: 'windows', quoted_match: /[\r\n;]/ },
  );

export function reportMessage(
  name: string,
  { to, subject, refnoTemplate }: ReportMail,
  result: TaskResult,
): NewMessage {
  const filename = `${name.replace(/[^\p{L}\p{N}._-]+/gu, '_')}.csv`;
  const summary = `${plural(result.rows.length, 'row')}, also attached as ${filename}.`;
  return {
    to,
    subject,
    refnoTemplate,
    html: page(subject, paragraph(summary) + table(result.columns, result.rows)),
    text: `${subject}\n\n${summary}\n`,
    attachments: [
      { filename, contentType: 'text/csv; charset=utf-8', content: Buffer.from(toCsv(result)).toString('base64') },
    ],
  };
}
