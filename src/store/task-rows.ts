import type { Cell, TaskResult } from './store.js';

/** The tags around a cell in the table and the comma after it in the file, shared between the two. */
const CELL_OVERHEAD = 5;

/** Gathers a task's rows, and gives up before a runaway query fills the memory. */
export class TaskRows implements TaskResult {
  columns: string[] = [];
  rows: TaskResult['rows'] = [];
  private size = 0;

  constructor(private readonly maxSize: number) {}

  add(cells: unknown[]): void {
    const row = cells.map(cellOf);
    for (const cell of row)
      this.size += String(typeof cell === 'object' ? (cell?.decimal ?? '') : cell).length + CELL_OVERHEAD;
    if (this.size > this.maxSize)
      throw new Error(`The report is too large to send: it passed the limit at row ${this.rows.length + 1}`);
    this.rows.push(row);
  }
}

function cellOf(value: unknown): Cell {
  if (value === null || typeof value === 'number' || typeof value === 'string') return value;
  if (typeof value === 'boolean') return Number(value);
  if (typeof value === 'bigint')
    return Number.isSafeInteger(Number(value)) ? Number(value) : { decimal: String(value) };
  if (typeof value === 'object' && 'decimal' in value) return { decimal: String(value.decimal) };
  if (Buffer.isBuffer(value)) return `0x${value.toString('hex')}`;
  // The driver reads a datetime as if it were UTC, so writing it as UTC gives back what the column holds.
  if (value instanceof Date)
    return value
      .toISOString()
      .replace(/(T00:00:00)?\.000Z$|Z$/, '')
      .replace('T', ' ');
  return String(value);
}
