import type { ComponentChildren } from 'preact';
import type { Pages } from '../client/use-pages.js';
import { Failure, Loading } from './feedback.js';

interface Props<Row> {
  label: string;
  /** Each column's heading, and how to fill its cell. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  empty?: ComponentChildren;
}

/** On a narrow screen, each row becomes a block whose cells carry their own headings. */
export function Table<Row>({ label, columns, rows, empty }: Props<Row> & { rows: Row[] }) {
  if (!rows.length) return <>{empty}</>;
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th key={heading} scope="col" data-label={heading}>
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {Object.entries(columns).map(([heading, cell]) => (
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

export function PagedTable<Row>({ pages, empty, ...table }: Props<Row> & { pages: Pages<Row> }) {
  const { items, cursor, busy, error, more } = pages;
  return (
    <>
      <Table {...table} rows={items} empty={busy ? <Loading /> : !error && empty} />
      {error && <Failure error={error} retry={more} />}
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
