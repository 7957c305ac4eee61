import { useMemo, useState } from 'preact/hooks';
import type { Rendered } from '../client/types.js';
import { disarm, type Images } from './disarm.js';
import { Empty } from './feedback.js';

function HtmlBody({ html, images }: { html: string; images?: Images }) {
  const safe = useMemo(() => disarm(html, images ?? new Map()), [html, images]);
  return (
    <>
      {/* A new frame each time, since a change of srcdoc would add a step to the Back button's history. */}
      <iframe key={safe} class="preview" title="HTML body" sandbox="" srcdoc={safe} />
      <small>
        Remote images, links and scripts are switched off. To see a link's address, point at it or go to it with Tab.
      </small>
    </>
  );
}

export function Preview({ html, text, images }: Omit<Rendered, 'subject'> & { images?: Images }) {
  const [prefersText, setPrefersText] = useState(false);
  if (!html && !text) return <Empty title="No body to show">It is empty, or is no longer stored.</Empty>;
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
      {html && !(text && prefersText) ? <HtmlBody html={html} images={images} /> : <pre class="preview">{text}</pre>}
    </>
  );
}
