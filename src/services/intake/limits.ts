// How large a message may be, for the service and for its account.

import type { Account } from '../../config/accounts.js';
import { fitForMail } from '../../mail/html.js';
import { estimateSize } from '../../mail/mime.js';
import type { Draft } from '../erp-table/insert.js';
import { refuseOverAccountLimit, refuseOverLimits, sizeOfFiles } from '../ledger/content.js';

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
  // The text of a finished message is only a readable copy of a part of it.
  const size = sizeOfFiles(draft.files) + (draft.values.format === 'raw' ? 0 : draft.textSize);
  refuseOverLimits(draft.files.length, size);
  if (account.maxMegabytes) refuseOverAccountLimit(account, draft.values.format === 'raw' ? size : encodedSize(draft));
}
