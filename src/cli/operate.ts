import { SetupError } from '../errors.js';
import { plural } from '../text.js';
import { call } from './client.js';
import { type FilterOptions, filterOf } from './filters.js';
import { print, printJson } from './output.js';

export interface OperateOptions extends FilterOptions {
  json?: boolean;
  dryRun?: boolean;
  to?: string;
  cc?: string;
  bcc?: string;
  account?: string;
}

const DONE = { requeue: 'Requeued', cancel: 'Cancelled' };

export async function operate(
  action: keyof typeof DONE,
  id: string | undefined,
  { json, dryRun, to, cc, bcc, account, ...rest }: OperateOptions,
): Promise<number> {
  const filter = filterOf(rest);
  const hasFilter = Object.keys(filter).length > 0;
  if (id) {
    if (dryRun || hasFilter) throw new SetupError('Filters and --dry-run are for many messages; leave out the id.');
    const answer = await call(`/v1/messages/${encodeURIComponent(id)}/${action}`, {
      method: 'POST',
      body: { to, cc, bcc, account },
    });
    if (json) printJson(answer);
    else print(`${DONE[action]} message ${id}.`);
    return 0;
  }
  if (action === 'requeue' && !filter.state)
    throw new SetupError('Give a message id, or --state and any other filters.');
  if (!hasFilter) throw new SetupError('Give a message id, or a filter such as --refno-group.');
  if (to || cc || bcc) throw new SetupError('--to, --cc and --bcc correct one message; give its id.');
  const answer = await call<{ count: number }>(`/v1/messages/${action}`, {
    method: 'POST',
    body: { filter, account, dryRun },
  });
  if (json) printJson(answer);
  else print(`${dryRun ? `Would ${action}` : DONE[action]} ${plural(answer.count, 'message')}.`);
  return 0;
}
