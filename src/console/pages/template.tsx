import { putOver } from '../client/api.js';
import { useDraft } from '../client/drafts.js';
import { useRights } from '../client/rights.js';
import type { Template } from '../client/types.js';
import { useLoadIfExists } from '../client/use-load.js';
import { DeleteButton } from '../parts/delete-button.js';
import { Empty, Loaded } from '../parts/feedback.js';
import { Page } from '../parts/page.js';
import { time } from '../parts/values.js';
import { links, urls } from '../route.js';
import { PreviousVersion } from './previous-version.js';
import { sourceOf, TemplateEditor } from './template-editor.js';

/** What a mistyped link can have wrong. */
export const LINK_LABELS = { refnoTemplate: 'Template number', version: 'Version' };

export const describeVersion = ({ version, createdBy, createdAt }: Template) => (
  <>
    Version {version}, saved by {createdBy} at {time(createdAt)}.
  </>
);

export function TemplatePage({ number }: { number: string }) {
  const url = urls.template(number);
  const load = useLoadIfExists<Template>(url);
  const { data: template } = load;
  const { managesService } = useRights();
  const draft = useDraft(links.template(number), sourceOf(template ?? null), template?.etag);

  async function save(): Promise<string> {
    const saved = await draft.save((etag) => putOver<Template>(etag, url, draft.content)).finally(load.reload);
    load.replace(saved);
    return `Saved template ${number} as version ${saved.version}. Messages already queued keep their text.`;
  }

  const actions = template && (
    <div class="buttons">
      <PreviousVersion template={template} />
      {managesService && (
        <DeleteButton what={`template ${number}`} url={url} etag={template.etag} editor={links.template(number)}>
          New messages that need it will be refused. Mail that is queued already still goes.
        </DeleteButton>
      )}
    </div>
  );
  const lead = template ? describeVersion(template) : template === null && managesService && 'Not saved yet.';
  return (
    <Page title={`Template ${number}`} lead={lead} actions={actions}>
      <Loaded load={load} labels={LINK_LABELS}>
        {(saved) =>
          saved || managesService ? (
            <TemplateEditor number={number} draft={draft} onSave={save} />
          ) : (
            <Empty title="There is no such template" />
          )
        }
      </Loaded>
    </Page>
  );
}
