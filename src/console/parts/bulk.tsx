import { post } from '../client/api.js';
import { useMe, useRights } from '../client/rights.js';
import { useAnswer } from '../client/use-load.js';
import { count, words } from '../format.js';
import type { Filter } from '../route.js';
import { AccountField } from './account-field.js';
import { Dialog, DialogButton } from './dialog.js';
import { Loaded, Notice } from './feedback.js';
import { ChosenFilters } from './filters.js';
import type { Values } from './form.js';

const ACTIONS = {
  requeue: ['Requeued', 'will be tried again, with fresh retries. Acknowledged and expired ones are left out.'],
  acknowledge: ['Acknowledged', 'will stay unsent, and leave the monitors and the dead letters.'],
  cancel: ['Cancelled', 'will not be sent to anyone who is still waiting. This cannot be undone.'],
} as const;

interface Order {
  action: keyof typeof ACTIONS;
  filter: Filter;
  isRetyped?: boolean;
  onDone(): void;
}

const flag = (text?: string): boolean | undefined => (text ? ['true', 'yes'].includes(text.toLowerCase()) : undefined);

/** Names the filter, asks the service how many messages the order would change, and offers it only with that count. */
function BulkDialog({ action, filter, isRetyped, onDone }: Order) {
  const [done, effect] = ACTIONS[action];
  const me = useMe();
  const typed = { ...filter, acknowledged: flag(filter.acknowledged), undelivered: flag(filter.undelivered) };
  const call = (options: { dryRun?: boolean; account?: string }) =>
    post<{ count: number }>(`v1/messages/${action}`, {
      body: { filter: typed, ...options },
      changesNothing: options.dryRun,
    });
  // A key that is limited to some accounts must name one, even to count. Which one does not change the count.
  const mustNameAccount = action === 'requeue' && me.accounts && !me.accounts.includes(filter.account ?? '');
  const dryRun = useAnswer(action, () =>
    call({ dryRun: true, account: mustNameAccount ? me.accounts?.[0] : undefined }),
  );
  const total = dryRun.data?.count;

  async function carryOut({ account }: Values) {
    const changed = (await call({ account: account || undefined })).count;
    onDone();
    const text = `${done} ${count(changed, 'message')}.`;
    return changed === total ? text : <Notice tone="warn">{text} The queue changed after they were counted.</Notice>;
  }

  return (
    <Dialog
      title={`${words(action)} messages`}
      confirm={total ? `${words(action)} ${count(total, 'message')}` : undefined}
      onConfirm={carryOut}
    >
      <ChosenFilters filter={filter} isRetyped={isRetyped} />
      <div role="status">
        <Loaded load={dryRun}>
          {(found) => (
            <p>
              <strong>{count(found.count, 'message')}</strong> {effect}
            </p>
          )}
        </Loaded>
      </div>
      {action === 'requeue' && Boolean(total) && <AccountField required={Boolean(mustNameAccount)} />}
    </Dialog>
  );
}

export const BulkButton = ({ label, ...order }: Order & { label?: string }) =>
  useRights().operatesMail ? (
    <DialogButton label={label ?? words(order.action)}>
      <BulkDialog {...order} />
    </DialogButton>
  ) : null;
