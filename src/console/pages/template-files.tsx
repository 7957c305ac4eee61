import { base64Of } from '../client/files.js';
import type { Template } from '../client/types.js';
import { useAction } from '../parts/outcome.js';
import { Table } from '../parts/table.js';

type Files = Template['attachments'];

/** Names in other alphabets can come out the same, and the mail would then show the wrong image. */
function freeCid(filename: string, files: Files): string {
  const plain = filename.replace(/[^\w.-]/g, '_');
  let cid = plain;
  for (let copy = 2; files.some((file) => file.cid === cid); copy++) cid = `${copy}-${plain}`;
  return cid;
}

/** A file that replaces another keeps its `cid`, which the HTML refers to. */
async function read(file: File, files: Files, kept?: string): Promise<Files[number]> {
  const cid = kept ?? (file.type.startsWith('image/') ? freeCid(file.name, files) : undefined);
  return { filename: file.name, cid, content: await base64Of(file) };
}

/** A template's attachments. An image gets a `cid` from its name. Without `onChange`, they can only be seen. */
export function TemplateFiles({ files, onChange }: { files: Files; onChange?(files: Files): void }) {
  const { run } = useAction();
  // Two files may have the same name.
  const without = (one?: Files[number]): Files => files.filter((file) => file !== one);
  async function add(input: HTMLInputElement): Promise<void> {
    const [chosen] = input.files ?? [];
    const replaced = files.find(({ filename }) => filename === chosen?.name);
    if (chosen) onChange?.([...without(replaced), await read(chosen, files, replaced?.cid)]);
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
            ((file) => (
              <button type="button" onClick={() => run(async () => onChange(without(file)))}>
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
