import type { ComponentChildren } from 'preact';
import { hasStatus } from '../client/api.js';
import { asLastSeen } from '../client/seen-messages.js';
import type { MessageSummary } from '../client/types.js';
import type { Search } from '../client/use-pages.js';
import { count } from '../format.js';
import { Failure } from '../parts/feedback.js';
import { Table } from '../parts/table.js';
import { StateBadge, time } from '../parts/values.js';
import { links } from '../route.js';

/** Ids fall as the search goes back, so the cursor says roughly how far it has come. */
function Progress({ search }: { search: Search<MessageSummary> }) {
  const { items, cursor, firstCursor, busy, wanted, startedAt, error, stop, more } = search;
  // The form says what is wrong with a filter, at its field.
  if (hasStatus(error, 400)) return <p class="placeholder">Nothing was searched. Correct the filters above.</p>;
  if (error) return <Failure error={error} labels={{ firma: 'Company' }} retry={more} />;
  const found = `${count(items.length, 'message')} found`;
  const searchedAt = <>Searched at {time(new Date(startedAt).toISOString())}.</>;
  if (cursor === null)
    return (
      items.length > 0 && (
        <small role="status">
          {found}. {searchedAt}
        </small>
      )
    );
  const share = 1 - Number(cursor) / Number(firstCursor);
  const reached = cursor ? `${found}, back to message ${cursor}.` : '';
  return (
    <div class="progress">
      <small role="status">
        {busy ? 'Searching… ' : !wanted && 'Stopped. '}
        {reached} {!busy && searchedAt}
      </small>
      {busy && <progress aria-label="Search progress" {...(share > 0 && { value: share })} />}
      <button type="button" onClick={busy ? stop : more}>
        {busy ? 'Stop' : 'Search further back'}
      </button>
    </div>
  );
}

export const SearchResults = ({ search, empty }: { search: Search<MessageSummary>; empty: ComponentChildren }) => (
  <>
    <Table
      label="Messages"
      rows={search.items.map((found) => asLastSeen(found, search.startedAt))}
      empty={search.cursor === null && empty}
      columns={{
        State: (message) => <StateBadge message={message} />,
        Subject: ({ id, subject, state, lastError, erased }) => (
          <>
            <a href={links.message(id)}>{subject || (erased ? '(erased)' : `Message ${id}`)}</a>
            {state !== 'Y' && lastError && <small class="clipped">{lastError}</small>}
          </>
        ),
        To: ({ to, cc, bcc }) => <span class="clipped">{to || cc || bcc}</span>,
        REFNO: ({ refno }) => refno !== '0' && <span class="whole">{refno}</span>,
        Company: ({ firma }) => firma,
        Written: ({ createdAt }) => time(createdAt),
      }}
    />
    <Progress search={search} />
  </>
);
