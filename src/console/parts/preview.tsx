// Mail is anyone's HTML. Three things keep it harmless: the sandbox runs no script and submits no form, the page's
// content security policy (which the frame inherits) loads nothing, and `disarm` removes what neither of those
// governs, such as a preconnect hint or the connection that a browser opens ahead of a click.
import { useMemo, useState } from 'preact/hooks';
import type { Rendered } from '../client/types.js';
import { Empty } from './feedback.js';

/** `template`, `svg` and `math` can hide other elements from this pass, which a second parse would bring out. */
const REMOVED = 'script, link, meta, base, iframe, frame, object, embed, template, svg, math';

function disarm(html: string): string {
  const parsed = new DOMParser().parseFromString(html, 'text/html');
  // Through the prototype, because a named image hides the document's own member of that name.
  const mail = Reflect.get(Document.prototype, 'documentElement', parsed);
  for (const element of mail.querySelectorAll(REMOVED)) element.remove();
  for (const link of mail.querySelectorAll('a[href], area[href]')) {
    link.setAttribute('title', link.getAttribute('href') ?? '');
    link.removeAttribute('href');
  }
  const defaults =
    'body { font: 15px/1.5 system-ui, sans-serif; margin: 16px } a[title] { color: #1a4fbf; text-decoration: underline }';
  return `<!doctype html><style>${defaults}</style>${mail.outerHTML}`;
}

function HtmlBody({ html }: { html: string }) {
  const safe = useMemo(() => disarm(html), [html]);
  return (
    <>
      {/* A new frame each time, since a change of srcdoc would add a step to the Back button's history. */}
      <iframe key={safe} class="preview" title="HTML body" sandbox="" srcdoc={safe} />
      <small>Remote images, links and scripts are switched off. Point at a link to see its address.</small>
    </>
  );
}

export function Preview({ html, text }: Omit<Rendered, 'subject'>) {
  const [prefersText, setPrefersText] = useState(false);
  if (!html && !text) return <Empty title="No body" />;
  return (
    <>
      {html && text && (
        <div class="segments">
          <button type="button" aria-pressed={!prefersText} onClick={() => setPrefersText(false)}>
            HTML
          </button>
          <button type="button" aria-pressed={prefersText} onClick={() => setPrefersText(true)}>
            Plain text
          </button>
        </div>
      )}
      {html && !(text && prefersText) ? <HtmlBody html={html} /> : <pre class="preview">{text}</pre>}
    </>
  );
}
