// Rows as a file that a spreadsheet opens. Text stays text, and never becomes a formula.
import { Readable } from 'node:stream';
import Big from 'big.js';
import { stringify } from 'csv-stringify/sync';
import { writeXlsxStream } from 'hucre/xlsx';
import { decimalMarkOf } from '../locale.js';
import type { Cell } from '../store/store.js';
import { shorten } from '../text.js';

export const FORMATS = ['csv', 'xlsx'] as const;
export type Format = (typeof FORMATS)[number];

export const CONTENT_TYPES: Record<Format, string> = {
  csv: 'text/csv; charset=utf-8',
  xlsx: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
};

export interface Sheet {
  /** `format` is how Excel shows the column's numbers and dates. */
  columns: { name: string; format?: string }[];
  /** The rows, some at a time. */
  pages: Iterable<Cell[][]> | AsyncIterable<Cell[][]>;
}

export const DATE_FORMAT = 'yyyy-mm-dd';
export const TIME_FORMAT = 'yyyy-mm-dd hh:mm:ss';

/** Every digit of a number, without an exponent. Nothing for any other cell. */
export function digitsOf(cell: Cell): string | undefined {
  if (typeof cell === 'number') return Number.isFinite(cell) ? Big(cell).toFixed() : String(cell);
  return typeof cell === 'object' ? cell?.decimal : undefined;
}

/** Excel's dates have no zone, and the library takes them as UTC. Its calendar is wrong before March 1900. */
export function dateIn(cell: Cell): Date | undefined {
  if (typeof cell !== 'string' || !/^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$/.test(cell) || cell < '1900-03')
    return undefined;
  const date = new Date(`${cell.slice(0, 10)}T${cell.slice(11) || '00:00'}Z`);
  return date.getUTCDate() === Number(cell.slice(8, 10)) ? date : undefined;
}

/** A spreadsheet would run text that begins like a formula. A negative number is no formula. */
const asText = (text: string): string =>
  /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(text) && !/^-\d+(\.\d+)?$/.test(text) ? `'${text}` : text;

async function* csvOf({ columns, pages }: Sheet, locale: string): AsyncGenerator<Buffer> {
  const mark = decimalMarkOf(locale);
  const options = {
    delimiter: mark === ',' ? ';' : ',',
    record_delimiter: 'windows',
    quoted_match: /[\r\n;]/,
  } as const;
  const written = (cell: Cell): string | undefined =>
    typeof cell === 'string' ? asText(cell) : digitsOf(cell)?.replace('.', mark);
  // The byte-order mark tells Excel that the file is UTF-8.
  yield Buffer.from(stringify([columns.map(({ name }) => asText(name))], { ...options, bom: true }));
  for await (const rows of pages)
    yield Buffer.from(
      stringify(
        rows.map((row) => row.map(written)),
        options,
      ),
    );
}

/** Excel keeps 15 digits of a number, and calls a file damaged if a cell has more characters than this. */
const EXCEL = { digits: 15, characters: 32_767 };

function xlsxValue(cell: Cell, format: string | undefined): string | number | Date | null {
  if (cell === null || typeof cell === 'number') return cell;
  if (typeof cell === 'object') return Big(cell.decimal).c.length > EXCEL.digits ? cell.decimal : Number(cell.decimal);
  const date = format === DATE_FORMAT || format === TIME_FORMAT ? dateIn(cell) : undefined;
  return date ?? shorten(cell, EXCEL.characters);
}

function xlsxOf({ columns, pages }: Sheet): ReadableStream<Uint8Array> {
  async function* rows() {
    for await (const page of pages)
      for (const row of page) yield row.map((cell, place) => xlsxValue(cell, columns[place]?.format));
  }
  return writeXlsxStream(rows(), {
    name: 'Sheet1',
    columns: columns.map(({ name, format }) => ({ header: name, numFmt: format, width: 20 })),
    freezePane: { rows: 1 },
  });
}

/** Takes rows only as fast as its bytes are read. */
export const writeSheet = (sheet: Sheet, format: Format, locale: string): Readable =>
  Readable.from(format === 'csv' ? csvOf(sheet, locale) : xlsxOf(sheet), { objectMode: false });
