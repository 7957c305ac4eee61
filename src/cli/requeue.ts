import { SetupError } from '../errors.js';
import { plural } from '../text.js';
import { call } from './client.js';
import { type FilterOptions, filterOf } from './filters.js';
import { print, printJson } from './output.js';

export interface RequeueOptions extends FilterOptions {
  json?: boolean;
  dryRun?: boolean;
  to?: string;
  cc?: string;
  bcc?: string;
  account?: string;
}

export async function requeue(
  id: string | undefined,
  { json, dryRun, to, cc, bcc, account, ...rest }: RequeueOptions,
): Promise<number> {
  const filter = filterOf(rest);
  if (id) {
    if (dryRun || Object.keys(filter).length)
      throw new SetupError('Filters and --dry-run are for many messages; leave out the id.');
    const answer = await call(`/v1/messages/${encodeURIComponent(id)}/requeue`, {
      method: 'POST',
      body: { to, cc, bcc, account },
    });
    if (json) printJson(answer);
    else print(`Requeued message ${id}.`);
    return 0;
  }
  if (!filter.state) throw new SetupError('Give a message id, or --state and any other filters.');
  if (to || cc || bcc) throw new SetupError('--to, --cc and --bcc correct one message; give its id.');
  const answer = await call<{ count: number }>('/v1/messages/requeue', {
    method: 'POST',
    body: { filter, account, dryRun },
  });
  if (json) printJson(answer);
  else print(`${dryRun ? 'Would requeue' : 'Requeued'} ${plural(answer.count, 'message')}.`);
  return 0;
}
