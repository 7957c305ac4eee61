import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { type Visit, visit } from '../client/visits.js';

interface Props {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** Goes back to where a page was left. Its data may come later, so this goes on until the operator takes over. */
function returnTo({ scrollY: top, link }: NonNullable<Visit['left']>): () => void {
  const listening = new AbortController();
  const growth = new ResizeObserver(() => {
    scrollTo(0, top);
    if (link) document.querySelector<HTMLElement>(`main a[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
    if (Math.abs(scrollY - top) < 1) stop();
  });
  function stop(): void {
    growth.disconnect();
    listening.abort();
  }
  growth.observe(document.body);
  for (const type of ['wheel', 'pointerdown', 'keydown']) addEventListener(type, stop, { signal: listening.signal });
  return stop;
}

/** Takes the focus when it opens, as a newly loaded page would, so a screen reader says where it is. */
export function Page({ title, lead, actions, children }: Props & { lead?: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
    const { left } = visit.get();
    return left && returnTo(left);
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
