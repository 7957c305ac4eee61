import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';

export type Values = Record<string, string | undefined>;

interface FormProps {
  onSubmit(values: Values): void;
  class?: string;
  children: ComponentChildren;
}

/** The browser keeps and checks what is typed, so a refresh of the page's data never overwrites it. */
export const Form = ({ onSubmit, ...rest }: FormProps) => (
  <form
    {...rest}
    onSubmit={(event) => {
      event.preventDefault();
      onSubmit(Object.fromEntries(new FormData(event.currentTarget)) as Values);
    }}
  />
);

interface Labels {
  label: string;
  hint?: string;
}

interface ControlProps extends Labels {
  name: string;
  defaultValue?: string;
  required?: boolean;
}

type Wiring = { id: string; 'aria-describedby'?: string };

function Field({ label, hint, children }: Labels & { children: (wiring: Wiring) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, 'aria-describedby': hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface InputProps extends ControlProps {
  type?: 'text' | 'password' | 'date' | 'number';
  pattern?: string;
  title?: string;
  autofocus?: boolean;
}

export const Input = ({ label, hint, type = 'text', ...rest }: InputProps) => (
  <Field label={label} hint={hint}>
    {(wiring) => (
      // Preact types each kind of input apart, for the sake of roles that are not used here.
      <input {...wiring} {...rest} type={type as 'text'} step="any" autocomplete="off" spellcheck={false} />
    )}
  </Field>
);

interface CodeProps extends ControlProps {
  rows: number;
  value?: string;
  onEdit?(text: string): void;
}

export const Code = ({ label, hint, onEdit, ...rest }: CodeProps) => (
  <Field label={label} hint={hint}>
    {(wiring) => (
      <textarea {...wiring} {...rest} spellcheck={false} onInput={(event) => onEdit?.(event.currentTarget.value)} />
    )}
  </Field>
);

interface SelectProps extends ControlProps {
  options: [value: string, text: string][];
}

export const Select = ({ label, hint, options, defaultValue, ...rest }: SelectProps) => (
  <Field label={label} hint={hint}>
    {(wiring) => (
      <select {...wiring} {...rest}>
        {options.map(([value, text]) => (
          <option key={value} value={value} {...{ defaultSelected: value === defaultValue }}>
            {text}
          </option>
        ))}
      </select>
    )}
  </Field>
);

export const Check = ({ label, ...rest }: { label: string; name: string; defaultChecked: boolean }) => (
  <label class="check">
    <input type="checkbox" {...rest} /> {label}
  </label>
);

/** Not `disabled` while busy, which would drop the keyboard's focus. */
export const Submit = ({ busy, children }: { busy?: boolean; children: ComponentChildren }) => (
  <button type="submit" class="primary" aria-disabled={busy}>
    {children}
  </button>
);

/** Reads a field that holds a JSON object, and throws what is wrong with it in the field's name. */
export function readObject(label: string, text: string): Record<string, unknown> {
  const exact = (_: string, value: unknown): unknown => {
    if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new Error('put long numbers in quotes');
    return value;
  };
  try {
    const value = JSON.parse(text, exact);
    if (typeof value !== 'object' || !value || Array.isArray(value)) throw new Error('must be an object, in { }');
    return value;
  } catch (error) {
    throw new Error(`${label}: ${(error as Error).message}`);
  }
}
