import { useState } from 'preact/hooks';
import { hasStatus, type Query, withQuery } from '../client/api.js';
import { download } from '../client/files.js';
import { describeReach, useMe } from '../client/rights.js';
import type { MessageSummary } from '../client/types.js';
import { useSearch } from '../client/use-pages.js';
import { go } from '../client/visits.js';
import { BulkButton } from '../parts/bulk.js';
import { Dialog, DialogButton } from '../parts/dialog.js';
import { Notice } from '../parts/feedback.js';
import { Input, Select, Submit, ZonedInput } from '../parts/fields.js';
import {
  ChosenFilters,
  type FilterField,
  filterIn,
  isFilterName,
  RARE_FILTERS,
  USUAL_FILTERS,
} from '../parts/filters.js';
import { Form, type Values } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { type Filter, links } from '../route.js';
import { NoMatch } from './no-match.js';
import { SearchResults } from './search-results.js';

const FORMATS = Object.entries({ xlsx: 'Excel', csv: 'CSV' });

const Fields = ({ of, filter }: { of: Record<string, FilterField>; filter: Values }) => (
  <div class="fields">
    {Object.entries(of).map(([name, { label, options, type }]) => {
      const control = { label, name, defaultValue: filter[name] };
      if (options) return <Select key={name} {...control} options={[['', 'Any'], ...options]} />;
      // A date field would show a time from a link as empty.
      const fitsDateField = /^(\d{4}-\d\d-\d\d)?$/.test(filter[name] ?? '');
      return type ? (
        <ZonedInput key={name} {...control} type={fitsDateField ? type : 'text'} />
      ) : (
        <Input key={name} {...control} />
      );
    })}
  </div>
);

function ExportButton({ filter, isRetyped }: { filter: Filter; isRetyped: boolean }) {
  const save = ({ format }: Values) =>
    download(withQuery('v1/messages/export', { ...filter, format }), `messages.${format}`);
  return (
    <DialogButton label="Export">
      <Dialog title="Export messages" confirm="Download" onConfirm={save}>
        <ChosenFilters filter={filter} isRetyped={isRetyped} />
        <Select
          name="format"
          label="Format"
          hint="A row for each recipient, with the reason if it failed."
          options={FORMATS}
        />
      </Dialog>
    </DialogButton>
  );
}

export function Search({ query }: { query: Query }) {
  const filter = filterIn(query);
  const names = Object.keys(filter);
  const unknown = Object.keys(query).filter((name) => !isFilterName(name));
  const search = useSearch<MessageSummary>('v1/messages', filter);
  const [isRetyped, setRetyped] = useState(false);

  const isOnly = (allowed: string): boolean =>
    filter.state?.split(',').every((state) => allowed.includes(state.trim().toUpperCase())) ?? false;
  const order = { filter, isRetyped, onDone: search.reload };
  const actions = search.items.length > 0 && (
    <div class="buttons">
      {isOnly('DFH') && <BulkButton action="requeue" label="Requeue all" {...order} />}
      {isOnly('DFHN') && <BulkButton action="cancel" label="Cancel all" {...order} />}
      <ExportButton filter={filter} isRetyped={isRetyped} />
    </div>
  );
  return (
    <Page title="Messages" lead={describeReach(useMe())}>
      {unknown.length > 0 && (
        <Notice tone="warn">The search ignores these unknown filters in the link: {unknown.join(', ')}.</Notice>
      )}
      <Form
        class="card"
        refusal={hasStatus(search.error, 400) ? search.error : undefined}
        onEdit={(values) => setRetyped(links.search(filterIn(values)) !== links.search(filter))}
        onSubmit={(values) => go(links.search(values))}
      >
        <Fields of={USUAL_FILTERS} filter={filter} />
        <details open={names.some((name) => name in RARE_FILTERS)}>
          <summary>More filters</summary>
          <Fields of={RARE_FILTERS} filter={filter} />
        </details>
        <div class="buttons">
          <Submit>Search</Submit>
          {names.length > 0 && <a href={links.search({})}>Clear</a>}
          {String(names) === 'refno' && search.items.length > 0 && (
            <a href={links.search({ recipient: filter.refno })}>Find {filter.refno} in addresses</a>
          )}
        </div>
      </Form>
      <Card title="Newest first" actions={actions}>
        <SearchResults search={search} empty={<NoMatch filter={filter} />} />
      </Card>
    </Page>
  );
}
