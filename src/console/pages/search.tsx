import { useState } from 'preact/hooks';
import type { FilterName, MessageSummary } from '../client/types.js';
import { type Pages, usePages } from '../client/use-pages.js';
import { count } from '../format.js';
import { useBulk } from '../parts/bulk.js';
import { Empty, Failure, Outcome } from '../parts/feedback.js';
import { Form, Input, Select, Submit, type Values } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { STATES, StateBadge, time } from '../parts/values.js';
import { type Filter, go, links } from '../route.js';

interface FilterField {
  label: string;
  type?: 'date';
  options?: [string, string][];
}

const USUAL = {
  refno: { label: 'REFNO' },
  recipient: { label: 'Recipient' },
  firma: { label: 'Company' },
  state: {
    label: 'State',
    options: Object.entries(STATES).map(([state, { label }]): [string, string] => [state, label]),
  },
  since: { label: 'From', type: 'date' },
  until: { label: 'Until', type: 'date' },
} satisfies Partial<Record<FilterName, FilterField>>;

const RARE: Record<Exclude<FilterName, keyof typeof USUAL>, FilterField> = {
  refnoGroup: { label: 'Mailing' },
  refnoTemplate: { label: 'Template' },
  address: { label: 'Exact address' },
  account: { label: 'Account' },
  login: { label: 'Login' },
  prx: { label: 'PRX' },
  acknowledged: {
    label: 'Acknowledged',
    options: [
      ['true', 'Yes'],
      ['false', 'No'],
    ],
  },
  lastError: { label: 'Exact last error' },
};

const Fields = ({ of, filter }: { of: Record<string, FilterField>; filter: Values }) => (
  <div class="fields">
    {Object.entries(of).map(([name, { options, ...field }]) => {
      const control = { label: field.label, name, defaultValue: filter[name] };
      return options ? (
        <Select key={name} {...control} options={[['', 'Any'], ...options]} />
      ) : (
        <Input key={name} {...control} type={field.type} />
      );
    })}
  </div>
);

/** Ids fall as the search goes back, so the cursor says roughly how far it has come. */
function Progress({ pages }: { pages: Pages<MessageSummary> }) {
  const { items, cursor, firstCursor, busy, wanted, error, stop, more } = pages;
  if (error) return <Failure error={error} retry={more} />;
  const found = `${count(items.length, 'message')} found`;
  if (cursor === null) return items.length > 0 && <small role="status">{found}.</small>;
  const share = 1 - Number(cursor) / Number(firstCursor);
  const reached = cursor ? `${found}, back to message ${cursor}.` : '';
  return (
    <div class="progress">
      <small role="status">
        {busy ? 'Searching… ' : !wanted && 'Stopped. '}
        {reached}
      </small>
      {busy && <progress aria-label="Search progress" {...(share > 0 && { value: share })} />}
      <button type="button" onClick={busy ? stop : more}>
        {busy ? 'Stop' : 'Search further back'}
      </button>
    </div>
  );
}

function Results({ filter }: { filter: Filter }) {
  const pages = usePages<MessageSummary>('v1/messages', filter);
  const empty = Object.keys(filter).length ? (
    <Empty title="No message matches">
      If the reference is right, the message was never written: look at the ERP event or job that should have made it.
    </Empty>
  ) : (
    <Empty title="No messages yet">They appear here as soon as the ERP writes one.</Empty>
  );
  return (
    <>
      <Table
        label="Messages"
        rows={pages.items}
        empty={pages.cursor === null && empty}
        columns={{
          State: (message) => <StateBadge message={message} />,
          Subject: ({ id, subject, state, lastError }) => (
            <>
              <a href={links.message(id)}>{subject || '(no subject)'}</a>
              {state !== 'Y' && lastError && <small class="clipped">{lastError}</small>}
            </>
          ),
          To: ({ to, cc, bcc }) => <span class="clipped">{to || cc || bcc}</span>,
          REFNO: ({ refno }) => refno !== '0' && <span class="whole">{refno}</span>,
          Company: ({ firma }) => firma,
          Written: ({ createdAt }) => time(createdAt),
        }}
      />
      <Progress pages={pages} />
    </>
  );
}

export function Search({ query }: { query: Values }) {
  const known = Object.keys({ ...USUAL, ...RARE }).filter((name) => query[name]?.trim());
  const filter: Filter = Object.fromEntries(known.map((name) => [name, query[name]]));
  const link = links.search(filter);
  const [round, setRound] = useState(0);
  const searchAgain = () => setRound((count) => count + 1);
  const bulk = useBulk(searchAgain);
  const submit = (values: Values) => (links.search(values) === link ? searchAgain() : go(links.search(values)));
  const isStuck = ['D', 'F', 'H'].includes(filter.state ?? '');
  return (
    <Page title="Messages">
      <Form class="card" onSubmit={submit}>
        <Fields of={USUAL} filter={filter} />
        <details open={known.some((name) => name in RARE)}>
          <summary>More filters</summary>
          <Fields of={RARE} filter={filter} />
        </details>
        <div class="buttons">
          <Submit>Search</Submit>
          {known.length > 0 && <a href={links.search({})}>Clear</a>}
        </div>
      </Form>
      <Outcome of={bulk} />
      <Card
        title="Newest first"
        actions={
          <div class="buttons">
            {isStuck && bulk.button('requeue', filter, 'Requeue all')}
            {(isStuck || filter.state === 'N') && bulk.button('cancel', filter, 'Cancel all')}
          </div>
        }
      >
        <Results key={round} filter={filter} />
      </Card>
      {bulk.dialog}
    </Page>
  );
}
