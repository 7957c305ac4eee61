import type { ComponentChildren } from 'preact';
import { remove } from '../client/api.js';
import { discardDraft } from '../client/drafts.js';
import { go } from '../client/visits.js';
import { readRoute } from '../route.js';
import { Dialog, DialogButton } from './dialog.js';

interface Props {
  what: string;
  url: string;
  /** Of the version on the page, so that a newer one is not deleted unseen. */
  etag: string;
  /** The link to its editor. */
  editor: string;
  /** What follows from it. */
  children: ComponentChildren;
}

/** Deletes a thing with its draft, and goes back to the list. */
export function DeleteButton({ what, url, etag, editor, children }: Props) {
  async function carryOut(): Promise<string> {
    await remove(url, { headers: { 'if-match': etag } });
    discardDraft(editor);
    go(`#/${readRoute(editor).section}`);
    return `Deleted ${what}.`;
  }
  return (
    <DialogButton label="Delete">
      <Dialog title={`Delete ${what}?`} confirm="Delete" onConfirm={carryOut}>
        <p>{children}</p>
      </Dialog>
    </DialogButton>
  );
}
