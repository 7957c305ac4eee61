import { useMemo, useState } from 'preact/hooks';
import { post } from '../client/api.js';
import type { Draft } from '../client/drafts.js';
import { useRights } from '../client/rights.js';
import type { Rendered, Sample, Template } from '../client/types.js';
import { useAnswer } from '../client/use-load.js';
import { imageUrl } from '../parts/disarm.js';
import { Editor } from '../parts/editor.js';
import { Loaded } from '../parts/feedback.js';
import { Code } from '../parts/fields.js';
import { readObject } from '../parts/form.js';
import type { Work } from '../parts/outcome.js';
import { Card } from '../parts/page.js';
import { Preview } from '../parts/preview.js';
import { Facts } from '../parts/values.js';
import { urls } from '../route.js';
import { linksIn, readLinkedFiles } from './linked-files.js';
import { TemplateFiles } from './template-files.js';

const LABELS = {
  name: 'Name',
  locale: 'Locale',
  subject: 'Subject',
  html: 'HTML body',
  text: 'Plain body',
  data: 'Sample data',
};

type Source = Record<keyof Rendered | 'name' | 'locale', string> & Pick<Template, 'attachments'>;

export const sourceOf = (template: Template | null): Source => ({
  name: template?.name ?? '',
  locale: template?.locale ?? '',
  attachments: template?.attachments ?? [],
  subject: template?.subject ?? '',
  html: template?.html ?? '',
  text: template?.text ?? '',
});

function LivePreview({ url, source: { subject, html, text, locale, attachments } }: { url: string; source: Source }) {
  const [typed, setTyped] = useState<string>();
  const [sample, setSample] = useState('');
  const parts = { subject, html, text };

  async function render(signal: AbortSignal): Promise<Rendered> {
    const ask = <Answer,>(what: string, body: object) =>
      post<Answer>(`${url}/${what}`, { body, signal, changesNothing: true });
    const { data } =
      typed === undefined ? await ask<Sample>('sample', parts) : { data: readObject('data', typed.trim() || '{}') };
    if (typed === undefined) setSample(JSON.stringify(data, null, 2));
    return ask('preview', { template: { ...parts, locale }, data });
  }

  const preview = useAnswer(JSON.stringify([parts, locale, typed]), render, { delayMs: 250 });
  const used = linksIn(html);
  const linked = useAnswer(String(used), (signal) => readLinkedFiles(used, signal), { delayMs: 250 }).data;
  const images = useMemo(() => {
    const files = [...(linked ?? []), ...attachments];
    return new Map(files.flatMap((file) => (file.cid ? [[file.cid, imageUrl(file, file.content)]] : [])));
  }, [linked, attachments]);
  const hint = `JSON. ${typed === undefined ? 'Made up from the template, until you edit it. ' : ''}It is not saved, and nothing is sent.`;
  return (
    <Card title="Preview">
      <Loaded load={preview} labels={LABELS}>
        {(rendered) => (
          <>
            <Facts of={{ Subject: rendered.subject }} />
            <Preview html={rendered.html} text={rendered.text} images={images} />
          </>
        )}
      </Loaded>
      <Code name="data" label={LABELS.data} hint={hint} rows={6} value={typed ?? sample} onEdit={setTyped} />
    </Card>
  );
}

interface Props {
  number: string;
  draft: Draft<Source>;
  /** Without it, the text can only be read. */
  onSave?: Work;
}

export function TemplateEditor({ number, draft, onSave }: Props) {
  const { managesService } = useRights();
  const part = (name: keyof typeof LABELS, rows: number) => <Code name={name} label={LABELS[name]} rows={rows} />;
  const changeFiles = (attachments: Source['attachments']) => draft.change({ attachments });
  return (
    <div class={managesService ? 'columns even' : 'stack'}>
      <Editor title="Source" draft={draft} onSave={onSave}>
        <div class="fields wide">
          {part('name', 1)}
          {part('locale', 1)}
        </div>
        {part('subject', 1)}
        {part('html', 16)}
        {part('text', 6)}
        <TemplateFiles
          files={draft.content.attachments}
          onChange={managesService && onSave ? changeFiles : undefined}
        />
      </Editor>
      {managesService && <LivePreview url={urls.template(number)} source={draft.content} />}
    </div>
  );
}
