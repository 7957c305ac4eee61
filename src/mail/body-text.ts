// A row's body comes without a type, so its text has to show what it is.

// Names of real elements only: "<jan@example.com>" and "a <b and c> d" are plain text.
const BLOCKS = 'html|head|body|div|p|br|hr|center|table|tr|td|th|ul|ol|li|h[1-6]|pre|style|meta|blockquote';
const ELEMENTS = `${BLOCKS}|span|a|b|i|u|em|strong|font|img|small|sup|sub`;
const CERTAIN_TAG = new RegExp(
  String.raw`<(?:!doctype html|(?:html|body|br)\s*>|/(?:${ELEMENTS})\s*>|(?:${ELEMENTS})(?:\s*/>|\s+[\w:-]+\s*=))`,
  'i',
);
/** In capitals, and never closed, these are more likely codes, as in "Class <B>". */
const UNCLOSED_BLOCK = new RegExp(String.raw`<(?:${BLOCKS})>|<(?:P|LI)>[\p{L}\d]`, 'u');
const ENTITY =
  /&(?:#\d{2,6}|#x[\da-f]{2,5}|nbsp|amp|lt|gt|quot|apos|euro|pound|copy|reg|trade|deg|sect|times|[mn]dash|hellip|bull|middot|[lrb][ads]quo|szlig|[a-z](?:acute|grave|uml|circ|tilde|ogon|strok|caron|cedil|dot));/i;
const FIRST_BLOCK = new RegExp(String.raw`<(?:[!?]|(?:${BLOCKS})[\s/>])`, 'i');

export const isRtf = (body: string): boolean => /^\s*\{\\rtf\d/.test(body);
export const IS_RTF = 'is RTF, which mail programs do not show. Save it as HTML or plain text';

/** Text that was written in lines, with a little markup. A browser would join the lines, and hide `<jan@example.com>`. */
function keepingLines(text: string): string {
  return text.replace(/<[^<>]*>|\r\n?|\n/g, (found) => {
    if (!found.startsWith('<')) return '<br>\n';
    return /^<(https?:\S*|[^\s=@]+@\S*)$/.test(found) ? `&lt;${found.slice(1, -1)}&gt;` : found;
  });
}

/** The body as HTML, or nothing if it is plain text. */
export function asHtml(body: string): string | undefined {
  if (!CERTAIN_TAG.test(body) && !UNCLOSED_BLOCK.test(body) && !ENTITY.test(body)) return undefined;
  const blocksFrom = body.search(FIRST_BLOCK);
  const lines = (blocksFrom < 0 ? body : body.slice(0, blocksFrom)).trimEnd();
  return keepingLines(lines.trimStart()) + body.slice(lines.length);
}
