// What a message needs in order to belong to a mailing list.

import type { Config } from '../../config/config.js';
import type { Recipient } from '../../domain/recipients.js';
import { invalid } from '../../errors.js';
import { oneLine } from '../../text.js';

/** The link depends on the id and the recipient, so this stands in for it until the message is sent. */
export const UNSUBSCRIBE_URL = {
  placeholder: '{{ unsubscribeUrl }}',
  pattern: /\{\{\s{0,9}unsubscribeUrl\s{0,9}\}\}/g,
  encoded: '%7B%7B+unsubscribeUrl+%7D%7D',
};

export const readList = (typed: string | undefined): string | null =>
  oneLine(typed ?? '')
    .trim()
    .normalize() || null;

/** With two recipients, either could unsubscribe the other. */
export function onlyRecipient({ publicUrl }: Config, recipients: Recipient[]): Recipient {
  const [first, second] = recipients;
  if (!publicUrl) throw invalid('list', 'needs the setting publicUrl, for the link that unsubscribes');
  if (!first || second)
    throw invalid('list', 'a message of a list has exactly one recipient, in to, cc and bcc together');
  return first;
}
