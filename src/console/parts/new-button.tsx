import { getIfExists } from '../client/api.js';
import { go } from '../client/visits.js';
import { Dialog, DialogButton } from './dialog.js';
import { Input, type InputProps } from './fields.js';
import type { Values } from './form.js';

interface Props {
  title: string;
  field: InputProps;
  urlOf(name: string): string;
  linkTo(name: string): string;
}

/** Asks for the name and opens its editor, so a name in use shows what is there and overwrites nothing. */
export function NewButton({ title, field, urlOf, linkTo }: Props) {
  async function open(values: Values): Promise<void> {
    const name = values[field.name]?.trim() ?? '';
    // The service refuses a bad name here, while it can still be corrected.
    await getIfExists(urlOf(name));
    go(linkTo(name));
  }
  return (
    <DialogButton label={title} primary>
      <Dialog title={title} confirm="Continue" onConfirm={open}>
        <Input {...field} required />
      </Dialog>
    </DialogButton>
  );
}
