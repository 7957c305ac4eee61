import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../client/use-action.js';
import { Failure } from './feedback.js';
import { Form, Submit, type Values } from './form.js';

interface Props {
  title: string;
  /** The button's text. Without it, there is nothing to confirm yet. */
  confirm?: string;
  /** If it throws, the dialog stays open and says why. */
  onConfirm(values: Values): Promise<void>;
  onClose(): void;
  children: ComponentChildren;
}

/** A native modal, which holds the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, confirm, onConfirm, onClose, children }: Props) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = (values: Values) => confirm && action.run(() => onConfirm(values).then(close));
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <Form class="stack" onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        {action.error && <Failure error={action.error} />}
        <div class="buttons end">
          <button type="button" onClick={close}>
            Close
          </button>
          {confirm && <Submit busy={action.busy}>{confirm}</Submit>}
        </div>
      </Form>
    </dialog>
  );
}
