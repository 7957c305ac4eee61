// A message that came by SMTP, made ready for the account that sends it.

import type { MessageRecord } from '../../domain/message.js';
import { addressKey } from '../../domain/recipients.js';
import { headerLine } from '../../mail/mime.js';
import { authorOf, fieldOf, joinRaw, splitRaw, underAddress, valuesOf } from '../../mail/raw.js';
import type { Author, Composed } from './compose.js';

export function composeRaw(stored: Buffer, account: Author, record: MessageRecord): Composed {
  const { fields: given, body } = splitRaw(stored);
  const author = authorOf(given);
  const isAccounts = author !== undefined && addressKey(author) === addressKey(account.from);
  const fromUser = author !== undefined && !isAccounts && Boolean(account.sendAs);

  // Exchange would discard a copy that is sent again under the same Message-ID and Date.
  const isSentAgain = !record.clientMessageId && valuesOf(given, 'message-id').some(Boolean);
  const kept = isSentAgain ? given.filter(({ name }) => name !== 'message-id' && name !== 'date') : given;
  const added = [
    headerLine('X-Outbox-Id', record.messageId),
    ...(record.clientMessageId ? [] : [headerLine('Message-ID', record.messageId)]),
    ...(kept.some(({ name }) => name === 'date')
      ? []
      : [headerLine('Date', new Date(record.firstTriedAt ?? record.sinceAt))]),
  ];
  const fields = [...added.map(fieldOf), ...(isAccounts || fromUser ? kept : underAddress(kept, account.from))];

  return {
    from: fromUser ? author.address : account.from.address,
    fromUser,
    write: ({ redirect } = {}) =>
      joinRaw({
        fields: redirect ? [fieldOf(headerLine('X-Original-To', redirect.original.join(', '))), ...fields] : fields,
        body,
      }),
  };
}
