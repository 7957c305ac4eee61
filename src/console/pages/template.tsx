import { useState } from 'preact/hooks';
import { path, post, put, request, withQuery } from '../client/api.js';
import type { Rendered, Template } from '../client/types.js';
import { useAction } from '../client/use-action.js';
import { useAnswer, useLoadIfExists } from '../client/use-load.js';
import { Dialog } from '../parts/dialog.js';
import { Loaded, Outcome } from '../parts/feedback.js';
import { Code, Form, readObject, Submit } from '../parts/form.js';
import { Card, Page } from '../parts/page.js';
import { Preview } from '../parts/preview.js';
import { Facts, time } from '../parts/values.js';
import { go, links } from '../route.js';
import { sampleData } from './sample-data.js';
import { TemplateFiles } from './template-files.js';

type Texts = Record<keyof Rendered | 'name' | 'locale', string>;
type Source = Texts & Pick<Template, 'attachments'>;

/** Unsaved work by the editor's address, so that a look at another page does not lose it. */
const drafts = new Map<string, Source>();
addEventListener('beforeunload', (event) => drafts.size && event.preventDefault());

const sourceOf = (template: Template | null): Source => ({
  name: template?.name ?? '',
  locale: template?.locale ?? '',
  attachments: template?.attachments ?? [],
  subject: template?.subject ?? '',
  html: template?.html ?? '',
  text: template?.text ?? '',
});

function LivePreview({ url, source }: { url: string; source: Source }) {
  const [typed, setTyped] = useState<string>();
  const data = typed ?? JSON.stringify(sampleData([source.subject, source.html, source.text].join('\n')), null, 2);
  const render = async (signal: AbortSignal) => {
    const body = { template: source, data: readObject('Sample data', data.trim() || '{}') };
    return post<Rendered>(`${url}/preview`, { body, signal });
  };
  const preview = useAnswer(JSON.stringify([source, data]), render, { delayMs: 250 });
  return (
    <Card title="Preview">
      <Loaded load={preview}>
        {({ subject, html, text }) => (
          <>
            <Facts of={{ Subject: subject }} />
            <Preview html={html} text={text} />
          </>
        )}
      </Loaded>
      <Code
        name="data"
        label="Sample data"
        hint="JSON. Not saved, and nothing is sent."
        rows={6}
        value={data}
        onEdit={setTyped}
      />
    </Card>
  );
}

function Editor({ url, template, onSaved }: { url: string; template: Template | null; onSaved(): void }) {
  const [place] = useState(location.hash);
  const [source, setSource] = useState(drafts.get(place) ?? sourceOf(template));
  const action = useAction();

  function change(next: Source): void {
    if (JSON.stringify(next) === JSON.stringify(sourceOf(template))) drafts.delete(place);
    else drafts.set(place, next);
    setSource(next);
  }

  async function save() {
    const { version } = await put<Template>(url, { body: source });
    // What was typed while the call was under way is still unsaved.
    if (drafts.get(place) === source) drafts.delete(place);
    onSaved();
    return `Saved as version ${version}. Messages already queued keep their text.`;
  }

  const part = (name: keyof Texts, label: string, rows: number) => (
    <Code
      name={name}
      label={label}
      rows={rows}
      value={source[name]}
      onEdit={(text) => change({ ...source, [name]: text })}
    />
  );
  const isEdited = drafts.has(place);
  return (
    <div class="columns even">
      <Card title="Source" actions={isEdited && <small>Unsaved changes</small>}>
        <Form class="stack" onSubmit={() => action.run(save)}>
          <div class="fields wide">
            {part('name', 'Name', 1)}
            {part('locale', 'Locale', 1)}
          </div>
          {part('subject', 'Subject', 1)}
          {part('html', 'HTML body', 16)}
          {part('text', 'Plain body', 6)}
          <TemplateFiles files={source.attachments} onChange={(attachments) => change({ ...source, attachments })} />
          <Outcome of={{ error: action.error, result: !isEdited && action.result }} />
          <div class="buttons">
            <Submit busy={action.busy}>Save</Submit>
            {isEdited && (
              <button type="button" onClick={() => change(sourceOf(template))}>
                Discard changes
              </button>
            )}
          </div>
        </Form>
      </Card>
      <LivePreview url={url} source={source} />
    </div>
  );
}

export function TemplatePage({ number, version }: { number: string; version?: string }) {
  const url = path`v1/templates/${number}`;
  const load = useLoadIfExists<Template>(withQuery(url, { version }));
  const { data: template } = load;
  const [isDeleting, setDeleting] = useState(false);
  const remove = () => request('DELETE', url).then(() => go('#/templates'));
  const lead = template && (
    <>
      Version {template.version}, saved by {template.createdBy} at {time(template.createdAt)}.
      {version && ' Saving makes it the newest.'}
    </>
  );
  const actions = template && (
    <div class="buttons">
      {template.version > 1 && <a href={links.template(number, String(template.version - 1))}>Previous version</a>}
      {version && <a href={links.template(number)}>Newest version</a>}
      {!version && (
        <button type="button" onClick={() => setDeleting(true)}>
          Delete…
        </button>
      )}
    </div>
  );
  const onSaved = () => (version ? go(links.template(number)) : load.reload());
  return (
    <Page title={`Template ${number}`} lead={template === null ? 'Not saved yet.' : lead} actions={actions}>
      <Loaded load={load}>{(saved) => <Editor url={url} template={saved} onSaved={onSaved} />}</Loaded>
      {isDeleting && (
        <Dialog title="Delete this template?" confirm="Delete" onConfirm={remove} onClose={() => setDeleting(false)}>
          <p>New messages that need template {number} will be refused. Mail that is queued already still goes.</p>
        </Dialog>
      )}
    </Page>
  );
}
