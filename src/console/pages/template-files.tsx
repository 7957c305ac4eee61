import { base64Of } from '../client/files.js';
import type { Template } from '../client/types.js';
import { useAction } from '../parts/outcome.js';
import { Table } from '../parts/table.js';

type Files = Template['attachments'];

async function read(file: File): Promise<Files[number]> {
  const cid = file.type.startsWith('image/') ? file.name.replace(/[^\w.-]/g, '_') : undefined;
  return { filename: file.name, cid, content: await base64Of(file) };
}

/** A template's attachments. An image gets a `cid` from its name. Without `onChange`, they can only be seen. */
export function TemplateFiles({ files, onChange }: { files: Files; onChange?(files: Files): void }) {
  const { run } = useAction();
  const without = (filename: string): Files => files.filter((file) => file.filename !== filename);
  async function add(input: HTMLInputElement): Promise<void> {
    const [chosen] = input.files ?? [];
    if (chosen) onChange?.([...without(chosen.name), await read(chosen)]);
    input.value = '';
  }
  return (
    <>
      <Table
        label="Attachments"
        rows={files}
        columns={{
          Attachment: ({ filename }) => filename,
          'Shown with': ({ cid }) => cid && <samp>{`<img src="cid:${cid}">`}</samp>,
          Actions:
            onChange &&
            (({ filename }) => (
              <button type="button" onClick={() => run(async () => onChange(without(filename)))}>
                Remove
              </button>
            )),
        }}
      />
      {onChange && (
        <label class="field">
          Add an attachment
          <input type="file" onChange={({ currentTarget }) => run(() => add(currentTarget))} />
        </label>
      )}
    </>
  );
}
