import { shorten } from '../text.js';

export const print = (text: string): void => void process.stdout.write(`${text}\n`);

export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));

/** A subject may hold a terminal's escape codes. */
export const printable = (value: unknown): string => String(value ?? '').replace(/\p{Cc}+/gu, ' ');

/** Chinese, Japanese and Korean characters and emoji take two columns. */
const widthOf = (text: string): number =>
  [...text].length +
  (text.match(/[\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60\p{Emoji_Presentation}]/gu)?.length ?? 0);

/** The last column is not cut, since it usually holds the reason. */
export function table(rows: unknown[][]): string {
  const cells = rows.map((row) =>
    row.map((cell, column) => (column === row.length - 1 ? printable(cell) : shorten(printable(cell), 40))),
  );
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => widthOf(row[column] ?? ''))));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
