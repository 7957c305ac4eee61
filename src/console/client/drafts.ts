// Unsaved changes, by the link to their editor, so that a look at another page does not lose them.
import { hasStatus } from './api.js';
import { createStore, useStore } from './store.js';

interface Unsaved {
  /** Only the fields that were changed. The others go on following what is saved. */
  changes: Record<string, unknown>;
  /** Of the version that the changes were made to. A refresh of the page must not move it on. */
  etag?: string;
}

export const drafts = createStore<ReadonlyMap<string, Unsaved>>(new Map());
addEventListener('beforeunload', (event) => drafts.get().size && event.preventDefault());

/** Keeps those of the changes that differ from `base`. */
function keep(link: string, changes: object, base: object, etag?: string): void {
  const differing = Object.entries(changes).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(Reflect.get(base, name)),
  );
  const next = new Map(drafts.get());
  if (differing.length) next.set(link, { changes: Object.fromEntries(differing), etag });
  else next.delete(link);
  drafts.set(next);
}

export const discardDraft = (link: string): void => keep(link, {}, {});

export interface Draft<Content> {
  content: Content;
  isEdited: boolean;
  /** Someone else has saved or deleted it since these changes were begun. */
  isOutdated: boolean;
  change(changes: Partial<Content>): void;
  discard(): void;
  /** Lets the next save go over what the other person saved. */
  keepMine(): void;
  /** `write` sends the content with the ETag, and gives what is saved then. */
  save<Saved extends { etag: string }>(write: (etag?: string) => Promise<Saved>): Promise<Saved>;
}

/** `etag` is undefined for a thing that does not exist. */
export function useDraft<Content extends object>(link: string, saved: Content, etag?: string): Draft<Content> {
  const unsaved = useStore(drafts).get(link);
  const content = { ...saved, ...unsaved?.changes };
  const basis = unsaved ? unsaved.etag : etag;
  const latestChanges = () => drafts.get().get(link)?.changes ?? {};
  return {
    content,
    isEdited: Boolean(unsaved),
    isOutdated: basis !== etag,
    change: (changes) => keep(link, { ...latestChanges(), ...changes }, saved, basis),
    discard: () => discardDraft(link),
    keepMine: () => keep(link, latestChanges(), saved, etag),
    async save(write) {
      const result = await write(basis).catch((error) => {
        throw hasStatus(error, 412) ? new Error('Not saved, because someone else has changed this.') : error;
      });
      // What was typed while the call was under way is still unsaved.
      keep(link, latestChanges(), content, result.etag);
      return result;
    },
  };
}
