import { getIfExists, withQuery } from '../client/api.js';
import type { Template } from '../client/types.js';
import { useAnswer } from '../client/use-load.js';
import { links, urls } from '../route.js';

/** A deletion takes a version's number and has no text. It is never the first, and never follows another. */
async function findPrevious({ refnoTemplate, version }: Template, signal: AbortSignal): Promise<number> {
  const url = withQuery(urls.template(refnoTemplate), { version: String(version - 1) });
  const isDeletion = version > 2 && !(await getIfExists(url, { signal }));
  return version - (isDeletion ? 2 : 1);
}

function Link({ template }: { template: Template }) {
  const { data, error } = useAnswer('previous', (signal) => findPrevious(template, signal));
  const previous = error ? template.version - 1 : data;
  // The words are there before the address, so that the buttons beside them do not move.
  return <a href={previous ? links.template(template.refnoTemplate, String(previous)) : undefined}>Previous version</a>;
}

export const PreviousVersion = ({ template }: { template: Template }) =>
  template.version > 1 ? <Link key={template.version} template={template} /> : null;
