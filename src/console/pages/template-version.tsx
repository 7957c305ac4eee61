import { get, getIfExists, putOver, withQuery } from '../client/api.js';
import { discardDraft, drafts, useDraft } from '../client/drafts.js';
import { useRights } from '../client/rights.js';
import type { Template } from '../client/types.js';
import { useAnswer } from '../client/use-load.js';
import { go } from '../client/visits.js';
import { Dialog, DialogButton } from '../parts/dialog.js';
import { Loaded, Notice } from '../parts/feedback.js';
import { Page } from '../parts/page.js';
import { links, urls } from '../route.js';
import { PreviousVersion } from './previous-version.js';
import { describeVersion, LINK_LABELS } from './template.js';
import { sourceOf, TemplateEditor } from './template-editor.js';

interface Versions {
  shown: Template;
  /** Null if the template has been deleted. */
  newest: Template | null;
}

function Restore({ number, shown, newest, onTried }: Versions & { number: string; onTried(): void }) {
  const editor = links.template(number);
  async function restore(): Promise<string> {
    const saved = await putOver<Template>(newest?.etag, urls.template(number), sourceOf(shown)).finally(onTried);
    discardDraft(editor);
    go(editor);
    return `Version ${shown.version} is restored, and is now version ${saved.version}.`;
  }
  return (
    <DialogButton label="Restore this version" primary>
      <Dialog title={`Restore version ${shown.version}?`} confirm="Restore" onConfirm={restore}>
        <p>New messages will use this text{newest && ` in place of version ${newest.version}, which is kept`}.</p>
        {drafts.get().has(editor) && <Notice tone="warn">Your unsaved changes to this template will be lost.</Notice>}
      </Dialog>
    </DialogButton>
  );
}

/** An earlier version cannot be edited, so it never has a draft that could be taken for it. */
export function TemplateVersionPage({ number, version }: { number: string; version: string }) {
  const url = urls.template(number);
  const load = useAnswer<Versions>(url, async (signal) => ({
    shown: await get(withQuery(url, { version }), { signal }),
    newest: await getIfExists(url, { signal }),
  }));
  const { data } = load;
  const unedited = useDraft(links.template(number, version), sourceOf(data?.shown ?? null));
  const canRestore = useRights().managesService && data && data.shown.version !== data.newest?.version;
  const actions = (
    <div class="buttons">
      {data && <PreviousVersion template={data.shown} />}
      <a href={links.template(number)}>Newest version</a>
      {canRestore && <Restore number={number} {...data} onTried={load.reload} />}
    </div>
  );
  return (
    <Page title={`Template ${number}`} lead={data && describeVersion(data.shown)} actions={actions}>
      <Loaded load={load} labels={LINK_LABELS}>
        {() => <TemplateEditor number={number} draft={unedited} />}
      </Loaded>
    </Page>
  );
}
