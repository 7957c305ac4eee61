import { SetupError } from '../errors.js';
import type { MessageSummary } from '../services/queries/views.js';
import { call, readClock } from './client.js';
import { type FilterOptions, filterOf } from './filters.js';
import { print, printJson, table } from './output.js';

export async function list({
  json,
  limit: typed,
  ...filters
}: FilterOptions & { json?: boolean; limit: string }): Promise<number> {
  const limit = Number(typed);
  if (!Number.isInteger(limit) || limit < 1) throw new SetupError('--limit must be a whole number above 0.');
  const items: MessageSummary[] = [];
  let cursor: string | undefined;
  // A page may be short, or empty, while the search goes on.
  do {
    const query = { ...filterOf(filters), cursor, limit: String(Math.min(limit - items.length, 500)) };
    const page = await call<{ items: MessageSummary[]; nextCursor: string | null }>('/v1/messages', { query });
    items.push(...page.items);
    cursor = page.nextCursor ?? undefined;
  } while (cursor && items.length < limit);

  if (json) printJson({ items, nextCursor: cursor ?? null });
  else if (!items.length) print('No message matches.');
  else {
    const clock = await readClock();
    const rows = items.map(({ id, createdAt, status, refno, to, cc, bcc, subject, lastError }) => [
      id,
      clock(createdAt),
      status,
      refno,
      to || cc || bcc,
      subject,
      lastError,
    ]);
    print(table([['Id', 'Created', 'State', 'REFNO', 'To', 'Subject', 'Last error'], ...rows]));
    if (cursor) print(`These are the newest ${limit}. Raise --limit to look further back.`);
  }
  return 0;
}
