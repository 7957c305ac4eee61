import { getFile } from '../client/api.js';
import { base64Of, download } from '../client/files.js';
import type { Message } from '../client/types.js';
import { useAnswer } from '../client/use-load.js';
import { size } from '../format.js';
import { type Images, imageUrl } from '../parts/disarm.js';
import { Empty, Failure } from '../parts/feedback.js';
import { ActionButton } from '../parts/outcome.js';
import { Card } from '../parts/page.js';
import { Preview } from '../parts/preview.js';
import { Facts } from '../parts/values.js';

const attachmentUrl = (id: number, index: number): string => `v1/messages/${id}/attachments/${index}`;

/** The frame may load nothing, so the console fetches the images for it. */
async function readImages({ id, attachments }: Message, signal: AbortSignal): Promise<Images> {
  const images = new Map<string, string>();
  for (const [index, file] of attachments.entries())
    if (file.cid)
      images.set(file.cid, imageUrl(file, await base64Of(await getFile(attachmentUrl(id, index), { signal }))));
  return images;
}

export function MessageContent({ message }: { message: Message }) {
  const { id, to, cc, bcc, replyTo, attachments, html, text, erased } = message;
  const images = useAnswer(JSON.stringify(attachments), (signal) => readImages(message, signal));
  const files = attachments.length > 0 && (
    <div class="buttons files">
      {attachments.map(({ filename, size: bytes }, index) => (
        <ActionButton
          key={index}
          label={`${filename} (${size(bytes)})`}
          work={() => download(attachmentUrl(id, index), filename)}
        />
      ))}
    </div>
  );
  return (
    <Card title="Content">
      <Facts of={{ To: to, Cc: cc, Bcc: bcc, 'Reply to': replyTo, Attachments: files }} />
      {images.error && (
        <Failure
          error={new Error(`The attached images cannot be shown. ${images.error.message}`)}
          retry={images.reload}
        />
      )}
      {erased ? (
        <Empty title="The text was erased">Someone asked for their personal data to be removed.</Empty>
      ) : (
        <Preview html={html} text={text} images={images.data} />
      )}
    </Card>
  );
}
