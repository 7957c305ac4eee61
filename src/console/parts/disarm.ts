// Mail is anyone's HTML. Three things keep it harmless: the sandbox runs no script and submits no form, the page's
// content security policy (which the frame inherits) loads nothing, and `disarm` removes what neither of those
// governs, such as a preconnect hint or the connection that a browser opens ahead of a click.

/** The attached images as `data:` URLs, by their `cid`. */
export type Images = ReadonlyMap<string, string>;

/** `template`, `svg` and `math` can hide other elements from this pass, which a second parse would bring out. */
const REMOVED = 'script, link, meta, base, iframe, frame, object, embed, template, svg, math';

/** Each use of an image is a copy of it, so a short mail could otherwise fill the tab's memory. */
const MAX_IMAGE_CHARACTERS = 50_000_000;

const DEFAULT_STYLE = `
  body { font: 15px/1.5 system-ui, sans-serif; margin: 16px }
  a[title] { color: #1a4fbf; text-decoration: underline }
  a[title]:focus-visible::after { content: " (" attr(title) ")" }
  body:focus-visible { outline: none }
  body:focus-visible::after { content: ""; position: fixed; inset: 0; border: 2px solid #2457c5; pointer-events: none }`;

/** Browsers recognise an image by its content, except an SVG, which as an image runs and loads nothing. */
export function imageUrl(file: { filename: string; contentType?: string | null }, base64: string): string {
  const isSvg = file.contentType ? file.contentType.includes('svg') : /\.svg$/i.test(file.filename);
  return `data:image/${isSvg ? 'svg+xml' : 'png'};base64,${base64.replace(/[^\w+/=]/g, '')}`;
}

function embedImages(mail: HTMLElement, images: Images): void {
  // In a URL, a cid may be written with percent signs.
  const spellings = new Map([...images].flatMap(([cid, url]) => [[cid, url] as const, [encodeURIComponent(cid), url]]));
  let room = MAX_IMAGE_CHARACTERS;
  const embed = (text: string): string =>
    text.replace(/cid:([^\s"'()]+)/gi, (reference, cid: string) => {
      const url = spellings.get(cid) ?? reference;
      room -= url.length;
      return room > 0 ? url : reference;
    });
  for (const name of ['src', 'background', 'style'])
    for (const element of mail.querySelectorAll(`[${name}*="cid:" i]:not(form)`))
      element.setAttribute(name, embed(element.getAttribute(name) ?? ''));
  for (const style of mail.querySelectorAll('style')) style.textContent = embed(style.textContent ?? '');
}

export function disarm(html: string, images: Images): string {
  const parsed = new DOMParser().parseFromString(html, 'text/html');
  // Through the prototype, because a named image hides the document's own member of that name.
  const mail = Reflect.get(Document.prototype, 'documentElement', parsed);
  for (const element of mail.querySelectorAll(REMOVED)) element.remove();
  for (const link of mail.querySelectorAll('a[href], area[href]')) {
    link.setAttribute('title', link.getAttribute('href') ?? '');
    link.setAttribute('tabindex', '0');
    link.removeAttribute('href');
  }
  embedImages(mail, images);
  // Tab passes over a frame that has nothing to focus, and then no key can scroll it.
  mail.querySelector('body')?.setAttribute('tabindex', '0');
  return `<!doctype html><style>${DEFAULT_STYLE}</style>${mail.outerHTML}`;
}
