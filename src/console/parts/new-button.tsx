import { useState } from 'preact/hooks';
import { go } from '../route.js';
import { Dialog } from './dialog.js';
import { Input } from './form.js';

interface Props {
  title: string;
  label: string;
  linkTo(name: string): string;
}

/** Asks for the name and opens its editor, so a name in use shows what is there and overwrites nothing. */
export function NewButton({ title, label, linkTo }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="primary" onClick={() => setOpen(true)}>
        {title}…
      </button>
      {isOpen && (
        <Dialog
          title={title}
          confirm="Continue"
          onConfirm={async ({ name = '' }) => go(linkTo(name.trim()))}
          onClose={() => setOpen(false)}
        >
          <Input name="name" label={label} pattern=".*\S.*" required />
        </Dialog>
      )}
    </>
  );
}
