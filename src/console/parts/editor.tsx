// What the editors of monitors, schedules and templates share.
import type { ComponentChildren } from 'preact';
import { type Draft, drafts } from '../client/drafts.js';
import { useRights } from '../client/rights.js';
import { useStore } from '../client/store.js';
import { readRoute } from '../route.js';
import { Dialog, DialogButton } from './dialog.js';
import { Notice } from './feedback.js';
import { Submit } from './fields.js';
import { Form } from './form.js';
import { ActionButton, clearOutcome, type Work } from './outcome.js';
import { Card } from './page.js';
import { Badge } from './values.js';

interface Props<Content> {
  title: string;
  draft: Draft<Content>;
  /** Without it, the values can only be read. */
  onSave?: Work;
  children: ComponentChildren;
}

export function Editor<Content extends object>({ title, draft, onSave, children }: Props<Content>) {
  const canSave = useRights().managesService && Boolean(onSave);
  function change(changes: object): void {
    // "Saved" is no longer true.
    clearOutcome();
    draft.change(changes);
  }
  const keepMine = (
    <button type="button" onClick={draft.keepMine}>
      Keep my changes
    </button>
  );
  return (
    <Card title={title} actions={draft.isEdited && <Badge tone="warn">Unsaved changes</Badge>}>
      <Form class="stack" binding={{ ...draft, change }} readOnly={!canSave} onSubmit={() => onSave?.()}>
        {children}
        {canSave && (
          <div class="buttons">
            <Submit>Save</Submit>
            {draft.isEdited && <button type="reset">Discard changes</button>}
          </div>
        )}
        {draft.isOutdated && (
          <Notice tone="warn" action={keepMine}>
            Someone else saved or deleted this after you began. Discard your changes to see theirs, or keep yours and
            save again.
          </Notice>
        )}
      </Form>
    </Card>
  );
}

interface RunProps {
  label: string;
  /** The link to the editor whose settings the work uses. */
  editor: string;
  /** Who gets mail by the saved settings. */
  recipients: string;
  work: Work;
}

/** For work that uses the saved settings. It warns first if the form shows other ones. */
export function RunButton({ label, editor, recipients, work }: RunProps) {
  if (!useStore(drafts).has(editor)) return <ActionButton label={label} work={work} />;
  return (
    <DialogButton label={label}>
      <Dialog title="Your changes are not saved" confirm="Use the saved settings" onConfirm={work}>
        <p>
          "{label}" uses the saved settings.{' '}
          {recipients ? `Mail will go to ${recipients}.` : 'They name no recipients.'}
        </p>
        <p>To use your changes, close this and save them first.</p>
      </Dialog>
    </DialogButton>
  );
}

/** Leads back to a section's drafts, also to those of things that are not in its list yet. */
export function UnsavedDrafts({ section }: { section: string }) {
  const links = [...useStore(drafts).keys()].filter((link) => readRoute(link).section === section);
  if (!links.length) return null;
  return (
    <Notice tone="warn">
      Unsaved changes:
      {links.map((link, index) => (
        <span key={link}>
          {index ? ', ' : ' '}
          <a href={link}>{readRoute(link).item}</a>
        </span>
      ))}
    </Notice>
  );
}
