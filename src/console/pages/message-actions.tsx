import { useState } from 'preact/hooks';
import { download, post } from '../client/api.js';
import type { Message } from '../client/types.js';
import { useAction } from '../client/use-action.js';
import { AccountField } from '../parts/bulk.js';
import { Dialog } from '../parts/dialog.js';
import { Outcome } from '../parts/feedback.js';
import { Input, type Values } from '../parts/form.js';
import { missedSomeone } from '../parts/values.js';

/** Offers what the message's state allows. */
export function MessageActions({ message, onChanged }: { message: Message; onChanged(): void }) {
  const { id, state, archived, acknowledged } = message;
  const [open, setOpen] = useState<'requeue' | 'cancel'>();
  const action = useAction();
  const onClose = () => setOpen(undefined);
  const operate = (verb: string, body = {}) => post(`v1/messages/${id}/${verb}`, { body }).then(onChanged);

  const needsOperator = !archived && (state === 'D' || state === 'H' || missedSomeone(message));
  const canCancel = !archived && 'NFDH'.includes(state);
  // A one-line field would drop the line breaks that may set addresses apart.
  const addressed = (message.to ?? '').replace(/\s*[\r\n]\s*/g, '; ');
  const requeue = ({ to, account }: Values) =>
    operate('requeue', { to: to === addressed ? undefined : to, account: account || undefined });

  return (
    <>
      <div class="buttons">
        {(needsOperator || state === 'F') && (
          <button type="button" class="primary" onClick={() => setOpen('requeue')}>
            Correct and requeue…
          </button>
        )}
        {needsOperator && !acknowledged && (
          <button type="button" onClick={() => action.run(() => operate('acknowledge'))}>
            Acknowledge
          </button>
        )}
        {canCancel && (
          <button type="button" onClick={() => setOpen('cancel')}>
            Cancel message…
          </button>
        )}
        <button type="button" onClick={() => action.run(() => download(`v1/messages/${id}/raw`, `${id}.eml`))}>
          Download .eml
        </button>
      </div>
      <Outcome of={action} />
      {open === 'requeue' && (
        <Dialog title="Correct and requeue" confirm="Requeue" onConfirm={requeue} onClose={onClose}>
          <Input
            name="to"
            label="To"
            defaultValue={addressed}
            required={Boolean(addressed)}
            hint="Set addresses apart with semicolons. Whoever has the message already gets no second copy."
          />
          <AccountField />
        </Dialog>
      )}
      {open === 'cancel' && (
        <Dialog
          title="Cancel this message?"
          confirm="Cancel message"
          onConfirm={() => operate('cancel')}
          onClose={onClose}
        >
          <p>It will never be sent. This cannot be undone.</p>
        </Dialog>
      )}
    </>
  );
}
