// Lists of values in a statement. Each length is another text, and so another plan in the ERP's cache.

const LENGTHS = [1, 5, 25, 125, 625];
const LONGEST = 625;

export function chunks<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** Repeats the last value up to one of a few lengths, which changes nothing about `in (...)`. */
export function padded<T>(values: T[]): T[] {
  const length = LENGTHS.find((usual) => usual >= values.length) ?? values.length;
  return Array.from({ length }, (_, index) => values[Math.min(index, values.length - 1)] as T);
}

export const inLists = <T>(values: T[]): T[][] => chunks(values, LONGEST).map(padded);

export async function readInLists<T, Row>(values: T[], query: (list: T[]) => Promise<Row[]>): Promise<Row[]> {
  const found: Row[][] = [];
  for (const list of inLists(values)) found.push(await query(list));
  return found.flat();
}
