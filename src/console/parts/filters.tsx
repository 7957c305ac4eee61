// The filters of the message list: how each is asked for, and how it is named afterwards.
import type { Query } from '../client/api.js';
import { describeReach, useMe } from '../client/rights.js';
import type { FilterName } from '../client/types.js';
import type { Filter } from '../route.js';
import { Notice } from './feedback.js';
import type { Options } from './fields.js';
import { Facts, STATES } from './values.js';

export interface FilterField {
  label: string;
  type?: 'date';
  options?: Options;
}

export const USUAL_FILTERS = {
  refno: { label: 'REFNO' },
  recipient: { label: 'Recipient' },
  firma: { label: 'Company' },
  state: {
    label: 'State',
    options: [
      ...Object.entries(STATES).map(([state, { label }]): [string, string] => [state, label]),
      ['D,F', 'Dead or retrying'],
    ],
  },
  since: { label: 'From', type: 'date' },
  until: { label: 'Until', type: 'date' },
  undelivered: { label: 'Delivery', options: [['true', 'Someone did not get it']] },
} satisfies Partial<Record<FilterName, FilterField>>;

export const RARE_FILTERS: Record<Exclude<FilterName, keyof typeof USUAL_FILTERS>, FilterField> = {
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
  lastError: { label: 'Last error or cause' },
};

const FILTERS: Record<string, FilterField> = { ...USUAL_FILTERS, ...RARE_FILTERS };

export const isFilterName = (name: string): boolean => Object.hasOwn(FILTERS, name);

/** Always in the same order, so that equal filters give equal links. */
export const filterIn = (query: Query): Filter =>
  Object.fromEntries(Object.keys(FILTERS).flatMap((name) => (query[name]?.trim() ? [[name, query[name]]] : [])));

/** Each filter's label, and its value in words. */
const describeFilter = (filter: Filter): Record<string, string> =>
  Object.fromEntries(
    Object.entries(filter).map(([name, value]) => {
      const { label = name, options = [] } = FILTERS[name] ?? {};
      return [label, options.find(([option]) => option === value)?.[1] ?? value];
    }),
  );

/** Says in a dialog what it will act on. `isRetyped` is set if the search form holds other filters than these. */
export const ChosenFilters = ({ filter, isRetyped }: { filter: Filter; isRetyped?: boolean }) => (
  <>
    {isRetyped && (
      <Notice tone="warn">You changed the filters but did not search. Those changes do not count here.</Notice>
    )}
    <p>
      This applies to all messages{Object.keys(filter).length > 0 && ' that match these filters'}.{' '}
      {describeReach(useMe())}
    </p>
    <Facts of={describeFilter(filter)} />
  </>
);
