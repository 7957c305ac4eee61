import { useState } from 'preact/hooks';
import { post } from '../client/api.js';
import { useAnswer } from '../client/use-load.js';
import { count, words } from '../format.js';
import type { Filter } from '../route.js';
import { Dialog } from './dialog.js';
import { Loaded } from './feedback.js';
import { Input, type Values } from './form.js';
import { reply } from './values.js';

const ACTIONS = {
  requeue: ['Requeued', 'will be sent again, with fresh retries. Acknowledged and expired ones are left out.'],
  acknowledge: ['Acknowledged', 'will stay unsent, and leave the monitors and the dead letters.'],
  cancel: ['Cancelled', 'will never be sent. This cannot be undone.'],
} as const;

interface Order {
  action: keyof typeof ACTIONS;
  filter: Filter;
}

interface Props extends Order {
  onDone(result: string): void;
  onClose(): void;
}

export const AccountField = () => (
  <Input name="account" label="Send from another account" hint="An account's code. Leave empty to change nothing." />
);

/** Asks the service how many messages the order would change, and offers it only with that count. */
function BulkDialog({ action, filter, onDone, onClose }: Props) {
  const [done, effect] = ACTIONS[action];
  const acknowledged = filter.acknowledged ? filter.acknowledged === 'true' : undefined;
  const call = (options: object) =>
    post<{ count: number }>(`v1/messages/${action}`, { body: { filter: { ...filter, acknowledged }, ...options } });
  const dryRun = useAnswer(action, () => call({ dryRun: true }));
  const total = dryRun.data?.count;

  async function carryOut({ account }: Values): Promise<void> {
    const changed = await call({ account: account || undefined });
    onDone(`${done} ${count(changed.count, 'message')}.`);
  }

  return (
    <Dialog
      title={`${words(action)} messages`}
      confirm={total ? `${words(action)} ${count(total, 'message')}` : undefined}
      onConfirm={carryOut}
      onClose={onClose}
    >
      {reply(filter.lastError)}
      <div role="status">
        <Loaded load={dryRun}>
          {(found) => (
            <p>
              <strong>{count(found.count, 'message')}</strong> {effect}
            </p>
          )}
        </Loaded>
      </div>
      {action === 'requeue' && Boolean(total) && <AccountField />}
    </Dialog>
  );
}

/** Gives a page its bulk buttons, the dialog that they open, and the last result. */
export function useBulk(onChanged: () => void) {
  const [order, setOrder] = useState<Order>();
  const [result, setResult] = useState<string>();
  const onDone = (text: string): void => {
    setResult(text);
    onChanged();
  };
  return {
    result,
    dialog: order && <BulkDialog {...order} onDone={onDone} onClose={() => setOrder(undefined)} />,
    button: (action: Order['action'], filter: Filter, label = words(action)) => (
      <button type="button" onClick={() => setOrder({ action, filter })}>
        {label}…
      </button>
    ),
  };
}
