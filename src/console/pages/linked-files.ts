import { getIfExists } from '../client/api.js';
import type { Template } from '../client/types.js';
import { urls } from '../route.js';

const LINK = /(?:\{%-?|^)\s*(?:layout|render)\s+["']?(-?\d+)/gm;

/** The numbers of the templates that a text uses, as its layout or as a part. */
export const linksIn = (html: string | null): string[] => [
  ...new Set([...(html ?? '').matchAll(LINK)].map(([, number = '']) => number)),
];

/**
 * The files of these templates and of those that they use. Of two with the same `cid`, the later one counts.
 * Undefined if there are none, so that the preview is not drawn again for nothing.
 */
export async function readLinkedFiles(
  numbers: string[],
  signal: AbortSignal,
): Promise<Template['attachments'] | undefined> {
  const files: Template['attachments'] = [];
  const wanted = new Set(numbers);
  for (const number of wanted) {
    const template = await getIfExists<Template>(urls.template(number), { signal });
    files.unshift(...(template?.attachments ?? []));
    for (const next of linksIn(template?.html ?? null)) wanted.add(next);
  }
  return files.length ? files : undefined;
}
