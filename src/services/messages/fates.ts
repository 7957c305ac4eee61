import { distinct, readAddresses } from '../../mail/addresses.js';
import type { SendRow } from '../../store/send-rows.js';
import type { MessageRecord } from '../../store/tables.js';

export const FATES = ['pending', 'sent', 'refused', 'delivered', 'bounced'] as const;

/** What became of one recipient. */
export interface Fate {
  address: string;
  status: (typeof FATES)[number];
  reply: string | null;
}

export const fatesOf = (record: Pick<MessageRecord, 'recipients'> | undefined): Fate[] =>
  record?.recipients ? JSON.parse(record.recipients) : [];

/** Handed over once, whatever was heard of it later. */
export const wasServed = ({ status }: Fate): boolean =>
  status === 'sent' || status === 'delivered' || status === 'bounced';

export const keyOf = ({ address }: { address: string }): string => address.toLowerCase();

/** A row's recipients as it stands now, each pending or, if it is not an address, refused. */
export function addressedTo(row: Pick<SendRow, 'EMAIL' | 'DW' | 'UDW'>): Fate[] {
  const lists = [row.EMAIL, row.DW, row.UDW].map(readAddresses);
  return [
    ...distinct(lists.flatMap((list) => list.good)).map(
      ({ address }): Fate => ({ address, status: 'pending', reply: null }),
    ),
    ...lists
      .flatMap((list) => list.bad)
      .map((address): Fate => ({ address, status: 'refused', reply: 'Not an e-mail address' })),
  ];
}

/** Lays what is known over the present recipients. Whoever was served stays on record, even if since edited out. */
export function withKnown(addressed: Fate[], known: Fate[]): Fate[] {
  if (!known.length) return addressed;
  const byAddress = new Map(known.map((fate) => [keyOf(fate), fate]));
  const present = new Set(addressed.map(keyOf));
  return [
    ...addressed.map((fate) => byAddress.get(keyOf(fate)) ?? fate),
    ...known.filter((fate) => wasServed(fate) && !present.has(keyOf(fate))),
  ];
}
