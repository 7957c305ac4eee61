import { useLayoutEffect, useRef } from 'preact/hooks';
import { signOut } from '../client/session.js';
import { go, links } from '../route.js';
import { Form, type Values } from './form.js';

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
    input.current?.form?.reset();
    go(links.search(/^-?\d+$/.test(wanted) ? { refno: wanted } : { recipient: wanted }));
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
    <QuickFind />
    <button type="button" onClick={signOut}>
      Sign out
    </button>
  </header>
);
