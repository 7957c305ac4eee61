// How large a message may be, for the service and for its account.
import type { Account } from '../../config/accounts.js';
import { invalid, Problem } from '../../errors.js';
import { fitForMail } from '../../mail/html.js';
import { estimateSize } from '../../mail/mime.js';
import type { Draft } from '../erp-table/insert.js';
import { MAX_ATTACHMENTS, MAX_MESSAGE_SIZE, refuseOverAccountLimit, sizeOfFiles } from '../ledger/content.js';

function encodedSize({ row, values, alternative, headers, files }: Draft): number {
  const { html, images } =
    values.format === 'html' ? fitForMail(row.MAIL_CONTENT) : { html: row.MAIL_CONTENT, images: [] };
  const sizes = [...files.map(({ part }) => part.bytes ?? 0), ...images.map(({ content }) => content.length)];
  // A file's name stands in two headers.
  const names = files.flatMap(({ part }) => [part.filename, part.filename]);
  return estimateSize(
    [html, alternative],
    sizes,
    [row.EMAIL, row.DW, row.REPLY_TO, row.SUBJECT, JSON.stringify(headers), ...names].join(),
  );
}

export function checkLimits(draft: Draft, account: Account): void {
  if (draft.files.length > MAX_ATTACHMENTS)
    throw invalid('attachments', `are ${draft.files.length} in all, and the limit is ${MAX_ATTACHMENTS}`);
  if (draft.textSize + sizeOfFiles(draft.files) > MAX_MESSAGE_SIZE)
    throw new Problem(413, 'The message, with its attachments, is larger than the limit of 25 MB');
  if (account.maxMegabytes) refuseOverAccountLimit(account, encodedSize(draft));
}
