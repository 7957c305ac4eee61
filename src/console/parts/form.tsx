import { type ComponentChildren, createContext } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ApiError } from '../client/api.js';
import { type Labels, REQUIRED, readRefusal } from '../client/refusals.js';
import { Failure } from './feedback.js';
import { showFailure, useAction, type Work } from './outcome.js';

export type Values = Record<string, string | undefined>;

/** An editor's values, which are kept outside its form. */
export interface Binding {
  content: object;
  change(changes: Values): void;
  discard(): void;
}

interface FormState {
  /** A sentence for each field that was refused. */
  problems: Values;
  busy?: boolean;
  binding?: Binding;
  readOnly?: boolean;
}

export const FormContext = createContext<FormState>({ problems: {} });

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

const controlsOf = (form: HTMLFormElement | null): Control[] => [...(form?.querySelectorAll<Control>('[name]') ?? [])];

const labelsOf = (form: HTMLFormElement | null): Labels =>
  Object.fromEntries(controlsOf(form).map(({ name, labels }) => [name, labels?.[0]?.textContent?.trim() ?? name]));

/** The browser's own check takes a space for a value, and speaks the browser's language. */
function problemOf({ required, value, validity, type, title }: Control): string | undefined {
  if (validity.badInput) return type === 'date' ? 'Enter a whole date.' : 'Enter a number.';
  if (required && !value.trim()) return REQUIRED;
  return validity.patternMismatch ? title : undefined;
}

interface Props extends Pick<FormState, 'binding' | 'readOnly'> {
  /** If it throws, each cause is shown at its field. */
  onSubmit: ((values: Values) => ReturnType<Work>) | ((values: Values) => void);
  onEdit?(values: Values): void;
  /** A refusal of the values that the form was opened with. */
  refusal?: Error;
  class?: string;
  children: ComponentChildren;
}

export function Form({ onSubmit, onEdit, refusal, binding, readOnly, children, ...rest }: Props) {
  const form = useRef<HTMLFormElement>(null);
  const [problems, setProblems] = useState<Values>({});
  const [failure, setFailure] = useState<Error>();
  const readValues = () => Object.fromEntries(new FormData(form.current ?? undefined)) as Values;

  function showProblems(found: Values): boolean {
    setProblems(found);
    const first = controlsOf(form.current).find(({ name }) => found[name]);
    first?.closest('details')?.setAttribute('open', '');
    first?.focus();
    return Boolean(first);
  }

  function showRefusal(error: Error): void {
    // The operator may have closed the dialog or left the page, and must still hear of it.
    if (!form.current?.checkVisibility()) return void showFailure(error);
    const { byField, rest: others } = readRefusal(error.message, labelsOf(form.current));
    showProblems(byField);
    if (others.length) setFailure(new ApiError(error instanceof ApiError ? error.status : 0, others.join(' ')));
  }

  const { busy, run } = useAction(showRefusal);
  useLayoutEffect(() => refusal && showRefusal(refusal), [refusal?.message]);

  function submit(event: Event): void {
    event.preventDefault();
    setFailure(undefined);
    const found = Object.fromEntries(controlsOf(form.current).map((control) => [control.name, problemOf(control)]));
    if (!readOnly && !showProblems(found)) run(async () => (await onSubmit(readValues())) ?? undefined);
  }

  function edited({ target }: Event): void {
    const { name } = target as Control;
    if (problems[name]) setProblems({ ...problems, [name]: undefined });
    onEdit?.(readValues());
  }

  function reset(event: Event): void {
    event.preventDefault();
    binding?.discard();
    setProblems({});
    setFailure(undefined);
  }

  return (
    <form {...rest} ref={form} noValidate onSubmit={submit} onInput={edited} onReset={reset}>
      <FormContext.Provider value={{ problems, busy, binding, readOnly }}>{children}</FormContext.Provider>
      {/* Below the buttons, which so stay where they are. */}
      {failure && <Failure error={failure} />}
    </form>
  );
}

/** Reads a field that holds a JSON object, and throws what is wrong with it as the API would. */
export function readObject(name: string, text: string): Record<string, unknown> {
  const refuse = (cause: string) => new Error(`${name}: ${cause}`);
  const exact = (_: string, value: unknown): unknown => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw refuse('put long numbers in quotation marks');
    return value;
  };
  try {
    const value = JSON.parse(text, exact);
    if (typeof value !== 'object' || !value || Array.isArray(value)) throw refuse('must be an object, in { }');
    return value;
  } catch (error) {
    throw error instanceof SyntaxError ? refuse(`is not valid JSON (${error.message})`) : error;
  }
}
