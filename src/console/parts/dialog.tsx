// A dialog is kept as it was when its button was pressed. So it acts on what it names, however the page behind it
// refreshes, and it stays to give its answer even if that button is gone.
import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { createStore, useStore } from '../client/store.js';
import { visit } from '../client/visits.js';
import { Submit } from './fields.js';
import { Form, type Values } from './form.js';
import type { Outcome, Work } from './outcome.js';

const opened = createStore<{ dialog: VNode; id: number } | undefined>(undefined);
visit.listeners.add(() => opened.set(undefined));

export function OpenDialog() {
  const open = useStore(opened);
  return <Fragment key={open?.id}>{open?.dialog}</Fragment>;
}

interface ButtonProps {
  label: string;
  /** For a screen reader, where the label alone does not say which row is meant. */
  name?: string;
  primary?: boolean;
  children: VNode;
}

export const DialogButton = ({ label, name, primary, children }: ButtonProps) => (
  <button
    type="button"
    class={primary ? 'primary' : undefined}
    aria-label={name}
    onClick={() => opened.set({ dialog: children, id: Math.random() })}
  >
    {label}…
  </button>
);

interface Props {
  title: string;
  /** The button's text. Without it, there is nothing to confirm yet. */
  confirm?: string;
  /** If it throws, the dialog stays open and says why. */
  onConfirm(values: Values): ReturnType<Work>;
  children: ComponentChildren;
}

/** A native modal, which holds the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, confirm, onConfirm, children }: Props) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const own = useRef(opened.get());
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(values: Values): Promise<Outcome> {
    if (!confirm) return undefined;
    const outcome = await onConfirm(values);
    close();
    return outcome ?? undefined;
  }

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={() => opened.get() === own.current && opened.set(undefined)}>
      <Form class="stack" onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        <div class="buttons end">
          <button type="button" onClick={close}>
            Close
          </button>
          {confirm && <Submit>{confirm}</Submit>}
        </div>
      </Form>
    </dialog>
  );
}
