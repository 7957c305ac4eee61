import { useLayoutEffect, useRef } from 'preact/hooks';
import { drafts } from '../client/drafts.js';
import { useRights } from '../client/rights.js';
import { signOut } from '../client/session.js';
import { useStore } from '../client/store.js';
import { go } from '../client/visits.js';
import { count } from '../format.js';
import { links } from '../route.js';
import { Dialog, DialogButton } from './dialog.js';
import { Form, type Values } from './form.js';

/** At most 64 bits, and no zero in front. Other digits can only be part of an address. */
const isReference = (text: string): boolean =>
  /^-?[1-9]\d*$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

/** Answers "the invoice never came" from any page: a number is a REFNO, anything else part of a recipient. */
function QuickFind() {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      if (event.key !== '/' || (event.target as Element).closest('input, textarea, select, dialog')) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener('keydown', focusOnSlash);
    return () => removeEventListener('keydown', focusOnSlash);
  }, []);

  function find({ text = '' }: Values): void {
    const wanted = text.trim();
    if (input.current) input.current.value = '';
    go(links.search(isReference(wanted) ? { refno: wanted } : { recipient: wanted }));
  }

  return (
    <Form class="find" onSubmit={find}>
      <input
        ref={input}
        type="search"
        name="text"
        aria-label="Find a message"
        aria-keyshortcuts="/"
        placeholder="REFNO or recipient"
        autocomplete="off"
      />
    </Form>
  );
}

function SignOut() {
  const { size } = useStore(drafts);
  async function discardAndSignOut(): Promise<void> {
    drafts.set(new Map());
    signOut();
  }
  return size ? (
    <DialogButton label="Sign out">
      <Dialog title="Sign out without saving?" confirm="Discard and sign out" onConfirm={discardAndSignOut}>
        <p>You have unsaved changes on {count(size, 'page')}.</p>
      </Dialog>
    </DialogButton>
  ) : (
    <button type="button" onClick={signOut}>
      Sign out
    </button>
  );
}

export const TopBar = ({ sections, current }: { sections: [path: string, label: string][]; current: string }) => (
  <header class="top">
    <span class="brand">ERP Outbox</span>
    <nav aria-label="Pages">
      {sections.map(([path, label]) => (
        <a key={path} href={`#/${path}`} aria-current={path === current ? 'page' : undefined}>
          {label}
        </a>
      ))}
    </nav>
    {useRights().seesMail && <QuickFind />}
    <SignOut />
  </header>
);
