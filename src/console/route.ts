// The place is kept after the #, so the server needs no route for a page.
import { path, type Query, withQuery } from './client/api.js';
import type { FilterName } from './client/types.js';

export interface Route {
  section: string;
  /** The one message, rule, schedule or template that is open. */
  item?: string;
  query: Query;
}

export type Filter = Partial<Record<FilterName, string>>;

export const links = {
  search: (filter: Filter) => withQuery('#/messages', filter),
  message: (id: number | string) => path`#/messages/${id}`,
  monitor: (code: string) => path`#/monitors/${code}`,
  schedule: (name: string) => path`#/schedules/${name}`,
  suppressions: (filter: Query) => withQuery('#/suppressions', filter),
  audit: (filter: Query) => withQuery('#/audit', filter),
  runs: (filter: Query) => withQuery('#/runs', filter),
  template: (number: string, version?: string) => withQuery(path`#/templates/${number}`, { version }),
};

/** Where the API has the things that the console edits. */
export const urls = {
  monitor: (code: string) => path`v1/monitors/${code}`,
  schedule: (name: string) => path`v1/schedules/${name}`,
  template: (number: string) => path`v1/templates/${number}`,
};

export function readRoute(hash: string): Route {
  const [, section = '', item, query] = /^#\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  try {
    return { section, item: decodeURIComponent(item ?? ''), query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return { section: 'malformed', query: {} };
  }
}
