import { SetupError } from '../errors.js';
import { plural } from '../text.js';
import { call } from './client.js';
import { print, printJson } from './output.js';

export interface RequeueOptions {
  json?: boolean;
  dryRun?: boolean;
  to?: string;
  account?: string;
  onAccount?: string;
  state?: string;
}

export async function requeue(
  id: string | undefined,
  { json, dryRun, to, account, onAccount, ...rest }: RequeueOptions,
): Promise<number> {
  const filter = { ...rest, ...(onAccount !== undefined && { account: onAccount }) };
  if (id) {
    if (dryRun || Object.keys(filter).length)
      throw new SetupError('Filters and --dry-run are for many messages; leave out the id.');
    const answer = await call(`/v1/messages/${encodeURIComponent(id)}/requeue`, {
      method: 'POST',
      body: { to, account },
    });
    if (json) printJson(answer);
    else print(`Requeued message ${id}.`);
    return 0;
  }
  if (!filter.state) throw new SetupError('Give a message id, or --state and any other filters.');
  if (to) throw new SetupError('--to corrects one message; give its id.');
  const answer = await call<{ count: number }>('/v1/messages/requeue', {
    method: 'POST',
    body: { filter, account, dryRun },
  });
  if (json) printJson(answer);
  else print(`${dryRun ? 'Would requeue' : 'Requeued'} ${plural(answer.count, 'message')}.`);
  return 0;
}
