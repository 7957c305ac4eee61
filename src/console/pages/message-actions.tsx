import { useRef, useState } from 'preact/hooks';
import { get, isUnanswered, post } from '../client/api.js';
import { download } from '../client/files.js';
import { maySendAs, useMayCancelAndResend, useMe, useRights } from '../client/rights.js';
import type { Message } from '../client/types.js';
import { addressLine } from '../format.js';
import { AccountField } from '../parts/account-field.js';
import { Dialog, DialogButton } from '../parts/dialog.js';
import { Notice } from '../parts/feedback.js';
import { Input } from '../parts/fields.js';
import { MailOutcome } from '../parts/followers.js';
import type { Values } from '../parts/form.js';
import { ActionButton } from '../parts/outcome.js';
import { diversionIn, isOnItsWay, missedSomeone, wasDiverted } from '../parts/values.js';

const ADDRESS_FIELDS = { to: 'To', cc: 'Cc', bcc: 'Bcc' } as const;
const ADDRESS_NAMES = Object.keys(ADDRESS_FIELDS) as (keyof typeof ADDRESS_FIELDS)[];

interface Props {
  message: Message;
  onChanged(): void;
}

export const whoHasIt = ({ recipients }: Message): string =>
  recipients
    .filter(({ status, reply }) => (status === 'sent' || status === 'delivered') && !diversionIn(reply))
    .map(({ address }) => address)
    .join(', ');

const CopiesWarning = ({ message: { resentAs } }: { message: Message }) =>
  resentAs.length ? (
    <Notice tone="warn">It has already been sent again, as message {resentAs.join(', ')}.</Notice>
  ) : null;

const AddressFields = ({ message }: { message: Message }) => (
  <>
    {ADDRESS_NAMES.map((name) => (
      <Input
        key={name}
        name={name}
        label={ADDRESS_FIELDS[name]}
        defaultValue={addressLine(message[name])}
        required={name === 'to' && Boolean(message.to?.trim())}
        hint={name === 'to' ? 'One address, or several separated by semicolons.' : undefined}
      />
    ))}
  </>
);

/** Only the fields that were changed. An emptied one is an empty list, since the API takes empty text for no change. */
const changedAddresses = (message: Message, values: Values) =>
  Object.fromEntries(
    ADDRESS_NAMES.filter((name) => values[name] !== addressLine(message[name])).map((name) => [
      name,
      values[name]?.trim() || [],
    ]),
  );

/** A field that is left alone is not sent, so the service would use an address that the dialog never showed. */
async function refuseIfChanged({ message, onChanged }: Props): Promise<void> {
  const current = await get<Message>(`v1/messages/${message.id}`);
  const isReaddressed = ADDRESS_NAMES.some((name) => current[name] !== message[name]);
  if (!isReaddressed && current.resentAs.length === message.resentAs.length) return;
  onChanged();
  const change = isReaddressed ? 'has other recipients now' : 'has been sent again meanwhile';
  throw new Error(`Nothing was done, because this message ${change}. Close this and look at the message again.`);
}

function RequeueDialog({ message, onChanged }: Props) {
  const { accounts } = useMe();
  async function requeue(values: Values): Promise<void> {
    await refuseIfChanged({ message, onChanged });
    const body = { ...changedAddresses(message, values), account: values.account || undefined };
    await post(`v1/messages/${message.id}/requeue`, { body }).finally(onChanged);
  }
  return (
    <Dialog title="Correct and requeue" confirm="Requeue" onConfirm={requeue}>
      <p>Whoever has the message already gets no second copy.</p>
      <CopiesWarning message={message} />
      <AddressFields message={message} />
      <AccountField required={Boolean(accounts && !accounts.includes(message.account))} />
    </Dialog>
  );
}

function ResendDialog({ message, onChanged }: Props) {
  // One key for the dialog, so that confirming again after a lost answer makes no second copy.
  const [key] = useState(() => `console-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`);
  // After a lost answer, a new copy may be this dialog's own.
  const mayBeDone = useRef(false);
  function noteFailure(error: Error): never {
    if (isUnanswered(error)) mayBeDone.current = true;
    throw error;
  }
  async function resend(values: Values) {
    if (!mayBeDone.current) await refuseIfChanged({ message, onChanged });
    const options = { body: changedAddresses(message, values), headers: { 'idempotency-key': key } };
    const { id } = await post<{ id: number }>(`v1/messages/${message.id}/resend`, options)
      .catch(noteFailure)
      .finally(onChanged);
    return <MailOutcome id={id}>A new message was made.</MailOutcome>;
  }
  return (
    <Dialog title="Send this message again?" confirm="Send again" onConfirm={resend}>
      <p>This makes a new message with the same content. Everyone below gets it, even those who have the first one.</p>
      <CopiesWarning message={message} />
      <AddressFields message={message} />
    </Dialog>
  );
}

/** Offers what the message's state and the key allow. */
export function MessageActions(props: Props) {
  const { message, onChanged } = props;
  const { id, state, archived, acknowledged, erased, purged } = message;
  const { operatesMail } = useRights();
  const cancelsAndResends = useMayCancelAndResend(message);
  const me = useMe();
  const operate = (verb: string) => async (): Promise<void> => {
    await post(`v1/messages/${id}/${verb}`, { body: {} }).finally(onChanged);
  };

  const needsOperator = operatesMail && !archived && (state === 'D' || state === 'H' || missedSomeone(message));
  const canRequeue =
    !erased && (needsOperator || (operatesMail && !archived && (state === 'F' || wasDiverted(message))));
  const canResend = cancelsAndResends && !erased && !purged && !isOnItsWay(message) && maySendAs(me, message);
  const canCancel = cancelsAndResends && !archived && 'NFDH'.includes(state);
  const served = whoHasIt(message);

  return (
    <div class="buttons">
      {canRequeue && (
        <DialogButton label="Correct and requeue" primary>
          <RequeueDialog {...props} />
        </DialogButton>
      )}
      {canResend && (
        <DialogButton label="Send again">
          <ResendDialog {...props} />
        </DialogButton>
      )}
      {needsOperator && !acknowledged && <ActionButton label="Acknowledge" work={operate('acknowledge')} />}
      {canCancel && (
        <DialogButton label="Cancel message">
          <Dialog title="Cancel this message?" confirm="Cancel message" onConfirm={operate('cancel')}>
            <p>
              {served ? `It has already gone to ${served}. Nobody else will get it.` : 'It will not be sent.'} This
              cannot be undone.
            </p>
          </Dialog>
        </DialogButton>
      )}
      {!erased && !purged && (
        <ActionButton label="Download .eml" work={() => download(`v1/messages/${id}/raw`, `${id}.eml`)} />
      )}
    </div>
  );
}
