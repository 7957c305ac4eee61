import type { ComponentChildren } from 'preact';
import type { Labels } from '../client/refusals.js';
import type { Pages } from '../client/use-pages.js';
import { Failure, Loading, MaybeStale } from './feedback.js';

interface Props<Row> {
  label: string;
  /** Each column's heading, and how to fill its cell. Without a way, the column is left out. */
  columns: Record<string, ((row: Row) => ComponentChildren) | false | undefined>;
  empty?: ComponentChildren;
}

/** By its id, a row keeps the focus when newer ones come in above it. */
const keyOf = (row: object, index: number): unknown =>
  'id' in row && typeof row.id === 'number' ? row.id : `at ${index}`;

/** On a narrow screen, each row becomes a block whose cells carry their own headings. */
export function Table<Row extends object>({ label, columns, rows, empty }: Props<Row> & { rows: Row[] }) {
  if (!rows.length) return <>{empty}</>;
  const shown = Object.entries(columns).flatMap(([heading, cell]) => (cell ? { heading, cell } : []));
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {shown.map(({ heading }) => (
            <th key={heading} scope="col" data-label={heading}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={keyOf(row, index)}>
            {shown.map(({ heading, cell }) => (
              <td key={heading} data-label={heading}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function PagedTable<Row extends object>({
  pages,
  empty,
  labels,
  ...table
}: Props<Row> & { pages: Pages<Row>; labels?: Labels }) {
  const { items, cursor, busy, error, more, reload } = pages;
  return (
    <>
      {error && <Failure error={error} labels={labels} retry={reload} />}
      <MaybeStale isStale={Boolean(error && items.length)}>
        <Table {...table} rows={items} empty={busy ? <Loading /> : !error && empty} />
      </MaybeStale>
      {cursor && !error && (
        <div class="buttons">
          <button type="button" aria-disabled={busy} onClick={more}>
            Show more
          </button>
        </div>
      )}
    </>
  );
}
