// Splits a report by the column that names each row's recipients.
import { readAddresses } from '../../mail/addresses.js';
import type { Cell, TaskResult } from '../../store/store.js';
import { quote } from '../../text.js';
import { digitsOf } from '../spreadsheets.js';

export interface Audience {
  /** An address, or a cell's text that is none. */
  to: string;
  rows: Cell[][];
}

/** Each address with its own rows. Rows that name nobody, or no good address, are kept too, so that they are missed. */
export function audiencesOf({ columns, rows }: TaskResult, toColumn: string): Audience[] {
  const place = columns.findIndex((name) => name.toLowerCase() === toColumn.toLowerCase());
  if (place < 0)
    throw new Error(`mail.toColumn: the task has no column ${quote(toColumn)}, only ${columns.join(', ')}`);
  const audiences = new Map<string, Audience>();
  for (const row of rows) {
    const cell = row[place] ?? '';
    const { good, bad } = readAddresses(digitsOf(cell) ?? String(cell));
    const named = [...good.map(({ address }) => address), ...bad];
    for (const to of new Set(named.length ? named : [''])) {
      const audience = audiences.get(to.toLowerCase()) ?? { to, rows: [] };
      audience.rows.push(row);
      audiences.set(to.toLowerCase(), audience);
    }
  }
  return [...audiences.values()];
}
