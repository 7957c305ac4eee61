import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** Takes the focus when it opens, as a newly loaded page would, so a screen reader says where it is. */
export function Page({ title, lead, actions, children }: Props & { lead?: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, []);
  useLayoutEffect(() => {
    document.title = `${title} · ERP Outbox`;
  }, [title]);
  return (
    <main>
      <header class="heading">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {lead && <p class="muted">{lead}</p>}
        </div>
        {actions}
      </header>
      {children}
    </main>
  );
}

export function Card({ title, actions, children }: Props) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header class="heading">
        <h2 id={id}>{title}</h2>
        {actions}
      </header>
      {children}
    </section>
  );
}
