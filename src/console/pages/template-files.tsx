import type { Template } from '../client/types.js';
import { Table } from '../parts/table.js';

type Files = Template['attachments'];

function read(file: File): Promise<Files[number]> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const cid = file.type.startsWith('image/') ? file.name.replace(/[^\w.-]/g, '_') : undefined;
    reader.onload = () => resolve({ filename: file.name, cid, content: String(reader.result).split(',')[1] ?? '' });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** A template's attachments. An image gets a `cid` from its name. */
export function TemplateFiles({ files, onChange }: { files: Files; onChange(files: Files): void }) {
  const without = (filename: string): Files => files.filter((file) => file.filename !== filename);
  async function add(input: HTMLInputElement): Promise<void> {
    const [chosen] = input.files ?? [];
    if (chosen) onChange([...without(chosen.name), await read(chosen)]);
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
          Actions: ({ filename }) => (
            <button type="button" onClick={() => onChange(without(filename))}>
              Remove
            </button>
          ),
        }}
      />
      <label class="field">
        Add an attachment
        <input type="file" onChange={(event) => add(event.currentTarget)} />
      </label>
    </>
  );
}
