// New recipients for a message that is requeued or sent again.

import type { Config } from '../../config/config.js';
import { invalid } from '../../errors.js';
import type { Needs } from '../core.js';
import type { AddressCorrection } from '../erp-table/insert.js';
import { addressedTo, addressesOf } from '../erp-table/rows.js';
import { checkAsStored } from '../intake/draft.js';
import { ADDRESS_COLUMNS, readAddressField } from '../intake/fields.js';
import { onlyRecipient } from '../intake/lists.js';
import type { NewMessage } from '../intake/message.js';

export type Readdressing = Pick<NewMessage, 'to' | 'cc' | 'bcc'>;

const FIELDS = ['to', 'cc', 'bcc'] as const;

/** The columns to replace. An empty list clears one. */
export async function readCorrection({ store }: Needs<'store'>, given: Readdressing): Promise<AddressCorrection> {
  const correction: AddressCorrection = {};
  for (const field of FIELDS) {
    const value = given[field];
    if (value === undefined) continue;
    const column = ADDRESS_COLUMNS[field];
    const typed = readAddressField(field, column, value);
    // Passing over it would send to the old address again.
    if (!typed && !Array.isArray(value))
      throw invalid(field, 'holds no address. Leave it out to keep the present one, or give [] for none');
    if (typed) checkAsStored(field, column, typed, await store.asStored(typed));
    correction[column] = typed;
  }
  return correction;
}

export const describeCorrection = (correction: AddressCorrection): string =>
  FIELDS.flatMap((field) => {
    const typed = correction[ADDRESS_COLUMNS[field]];
    return typed === undefined ? [] : `${field} ${typed ?? 'nobody'}`;
  }).join(', ');

export function checkRecipients(config: Config, row: Required<AddressCorrection>, list: string | null): void {
  const recipients = addressedTo(row);
  if (!addressesOf(recipients).length) throw invalid('to', 'the message would have no recipient');
  if (list) onlyRecipient(config, recipients);
}
