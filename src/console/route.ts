// The place is kept after the #, so the server needs no route for a page.
import { useLayoutEffect, useState } from 'preact/hooks';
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
  runs: (filter: Query) => withQuery('#/runs', filter),
  template: (number: string, version?: string) => withQuery(path`#/templates/${number}`, { version }),
};

export const go = (link: string): void => location.assign(link);

function readRoute(): Route {
  const [, section = '', item, query] = /^#\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  try {
    return { section, item: decodeURIComponent(item ?? ''), query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return { section: 'malformed', query: {} };
  }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(readRoute());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
