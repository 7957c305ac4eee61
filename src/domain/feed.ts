// What the ERP is told about its mail: the part of the history that changes what a recipient has.

import { shorten } from '../text.js';
import type { MessageEvent } from './message.js';

export const FEED_TYPES = [
  'message.sent',
  'message.dead',
  'message.cancelled',
  'message.held',
  'message.delivered',
  'message.bounced',
  'recipient.unsubscribed',
] as const;
export type FeedType = (typeof FEED_TYPES)[number];

const TYPES: Partial<Record<MessageEvent['event'], FeedType>> = {
  sent: 'message.sent',
  marked_sent: 'message.sent',
  dead: 'message.dead',
  cancelled: 'message.cancelled',
  held: 'message.held',
  delivered: 'message.delivered',
  bounced: 'message.bounced',
  unsubscribed: 'recipient.unsubscribed',
};

/** Each type once: one report may be about several recipients, and the entry lists them all. */
export const feedTypesOf = (events: MessageEvent[]): FeedType[] => [
  ...new Set(events.flatMap(({ event }) => TYPES[event] ?? [])),
];

export interface References {
  refno: string;
  refnoGroup: string;
  refnoTemplate: string;
  prx: string | null;
  firma: string | null;
}

type Referring = Record<'REFNO' | 'REFNO_GROUP' | 'REFNO_TEMPLATE', bigint | string> &
  Record<'PRX' | 'FIRMA', string | null>;

/** A row's references, as its record keeps them. */
export function refsOf({ REFNO, REFNO_GROUP, REFNO_TEMPLATE, PRX, FIRMA }: Referring): string {
  const codes = [PRX, FIRMA].map((code) => shorten(code?.trim() ?? '', 25) || null);
  return JSON.stringify([String(REFNO), String(REFNO_GROUP), String(REFNO_TEMPLATE), ...codes]);
}

export function referencesIn(refs: string | null): References {
  const [refno = '0', refnoGroup = '0', refnoTemplate = '0', prx = null, firma = null] = JSON.parse(refs ?? '[]');
  return { refno, refnoGroup, refnoTemplate, prx, firma };
}
