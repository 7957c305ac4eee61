// Why a search found nothing. The ERP is blamed only when no filter and no limit of the key can be the cause.
import { withQuery } from '../client/api.js';
import { describeReach, useMe } from '../client/rights.js';
import type { MessageSummary, Page } from '../client/types.js';
import { useLoad } from '../client/use-load.js';
import { useSearch } from '../client/use-pages.js';
import { Empty, Loaded, Notice } from '../parts/feedback.js';
import { type Filter, links } from '../route.js';
import { SearchResults } from './search-results.js';

function Nothing({ reference }: { reference?: boolean }) {
  const reach = describeReach(useMe());
  const advice = reference
    ? 'If the REFNO is right, the ERP has not written the message, or it has been deleted. Look at the ERP event or job that should make it.'
    : 'Check the spelling, or search with fewer filters.';
  return <Empty title="No message matches">{reach ? `${reach} The message may exist outside those.` : advice}</Empty>;
}

/** Digits from the quick search may be part of an address. */
function DigitsInAddresses({ digits }: { digits: string }) {
  const search = useSearch<MessageSummary>('v1/messages', { recipient: digits });
  const isEmpty = search.cursor === null && !search.items.length;
  return (
    <>
      {!isEmpty && (
        <Notice tone="info">
          No message was found with the REFNO {digits}. Below are those with {digits} in an address.{' '}
          {describeReach(useMe())}
        </Notice>
      )}
      <SearchResults search={search} empty={<Nothing reference />} />
    </>
  );
}

function WithoutOtherFilters({ refno }: { refno: string }) {
  const load = useLoad<Page<MessageSummary>>(withQuery('v1/messages', { refno, limit: '1' }));
  return (
    <Loaded load={load}>
      {({ items: [found] }) =>
        found ? (
          <Empty title="No message matches">
            There is a message with this REFNO{found.firma && `, of company ${found.firma}`}, but your other filters
            leave it out. <a href={links.search({ refno })}>Search by the REFNO alone</a>.
          </Empty>
        ) : (
          <Nothing reference />
        )
      }
    </Loaded>
  );
}

export function NoMatch({ filter: { refno, ...others } }: { filter: Filter }) {
  const hasOthers = Object.keys(others).length > 0;
  if (refno) return hasOthers ? <WithoutOtherFilters refno={refno} /> : <DigitsInAddresses digits={refno} />;
  return hasOthers ? (
    <Nothing />
  ) : (
    <Empty title="No messages yet">They appear here as soon as the ERP writes one.</Empty>
  );
}
