// A control's name is the API's name of its field, which is how a refusal finds it.
import type { ComponentChildren } from 'preact';
import { useContext, useId } from 'preact/hooks';
import { useMe } from '../client/rights.js';
import { FormContext } from './form.js';

interface ControlProps {
  name: string;
  label: string;
  hint?: string;
  defaultValue?: string;
  required?: boolean;
}

/** In an editor the value comes from the draft. Elsewhere the browser keeps it. */
function useBinding(name: string) {
  const { binding, readOnly } = useContext(FormContext);
  const value: string | undefined = binding && (Reflect.get(binding.content, name) ?? '');
  const set = (text: string) => binding?.change({ [name]: text });
  const onInput = (event: { currentTarget: { value: string } }) => set(event.currentTarget.value);
  return { value, set, readOnly, bound: binding && { value, onInput } };
}

type Wiring = { id: string; name: string; 'aria-describedby'?: string; 'aria-invalid'?: boolean };

function Field({ name, label, hint, children }: ControlProps & { children: (wiring: Wiring) => ComponentChildren }) {
  const id = useId();
  const problem = useContext(FormContext).problems[name];
  const notes = [problem && `${id}-problem`, hint && `${id}-hint`].filter(Boolean).join(' ');
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, name, 'aria-describedby': notes || undefined, 'aria-invalid': problem ? true : undefined })}
      {problem && (
        <small id={`${id}-problem`} class="problem" role="alert">
          {problem}
        </small>
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export interface InputProps extends ControlProps {
  type?: 'text' | 'password' | 'date' | 'number';
  pattern?: string;
  /** What to say if the pattern does not match. */
  title?: string;
  autofocus?: boolean;
}

export function Input({ name, label, hint, type = 'text', ...rest }: InputProps) {
  const { bound, readOnly } = useBinding(name);
  return (
    <Field {...{ name, label, hint }}>
      {(wiring) => (
        // Preact types each kind of input apart, for the sake of roles that are not used here.
        <input
          {...wiring}
          {...rest}
          {...bound}
          type={type as 'text'}
          readOnly={readOnly}
          step="any"
          autocomplete="off"
          spellcheck={false}
        />
      )}
    </Field>
  );
}

/** For a date or a cron expression, which the service reads in its own time zone and not in the browser's. */
export function ZonedInput({ hint, ...input }: InputProps) {
  return <Input {...input} hint={`${hint ?? ''} Time zone: ${useMe().timezone}.`.trim()} />;
}

interface CodeProps extends ControlProps {
  rows: number;
  value?: string;
  onEdit?(text: string): void;
}

export function Code({ name, label, hint, onEdit, ...rest }: CodeProps) {
  const { bound, readOnly } = useBinding(name);
  return (
    <Field {...{ name, label, hint }}>
      {(wiring) => (
        <textarea
          {...wiring}
          {...rest}
          readOnly={readOnly}
          spellcheck={false}
          onInput={(event) => onEdit?.(event.currentTarget.value)}
          {...bound}
        />
      )}
    </Field>
  );
}

export type Options = [value: string, text: string][];

export function Select({ name, label, hint, options, defaultValue, ...rest }: ControlProps & { options: Options }) {
  const { bound, readOnly, value: chosen = defaultValue } = useBinding(name);
  // A value that is not on offer must still show, or the form would say one thing and mean another.
  const all: Options =
    chosen && !options.some(([value]) => value === chosen) ? [...options, [chosen, chosen]] : options;
  return (
    <Field {...{ name, label, hint }}>
      {(wiring) => (
        <select {...wiring} {...rest} {...bound} disabled={readOnly}>
          {all.map(([value, text]) => (
            <option key={value} value={value} {...{ defaultSelected: value === defaultValue }}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** Its value is "true" or empty. */
export function Check({ name, label }: Pick<ControlProps, 'name' | 'label'>) {
  const { value, set, readOnly } = useBinding(name);
  return (
    <label class="check">
      <input
        type="checkbox"
        name={name}
        checked={Boolean(value)}
        disabled={readOnly}
        onInput={(event) => set(event.currentTarget.checked ? 'true' : '')}
      />{' '}
      {label}
    </label>
  );
}

/** Not `disabled` while busy, which would drop the keyboard's focus. */
export const Submit = ({ children }: { children: ComponentChildren }) => (
  <button type="submit" class="primary" aria-disabled={useContext(FormContext).busy}>
    {children}
  </button>
);
