// A message as a request gives it.
import type { PRIORITIES } from '../../domain/message.js';
import { overlay } from '../../mail/attachments.js';
import { type Headers, type Importance, mergeHeaders } from '../../mail/headers.js';
import type { NewAttachment } from './files.js';

export type Addresses = string | string[];
type Reference = string | number;

export interface NewMessage {
  to?: Addresses;
  cc?: Addresses;
  bcc?: Addresses;
  replyTo?: Addresses;
  subject?: string;
  html?: string;
  text?: string;
  headers?: Headers;
  importance?: Importance;
  refno?: Reference;
  refnoGroup?: Reference;
  refnoTemplate?: Reference;
  data?: Record<string, unknown>;
  list?: string;
  account?: string;
  sendAsUser?: boolean;
  login?: string;
  prx?: string;
  firma?: string;
  oddzial?: string;
  mpk?: string;
  rolasys?: string;
  ddowod?: string;
  attachments?: NewAttachment[];
  priority?: (typeof PRIORITIES)[number];
  sendAt?: string;
  expiresAt?: string;
  idempotencyKey?: string;
}

/** An item of a batch, with what it takes from `defaults`. */
export function overDefaults(defaults: NewMessage, item: NewMessage): NewMessage {
  const message = { ...defaults, ...item };
  if (defaults.data && item.data) message.data = { ...defaults.data, ...item.data };
  if (defaults.headers && item.headers) message.headers = mergeHeaders(defaults.headers, item.headers);
  if (defaults.attachments && item.attachments?.length)
    message.attachments = overlay(defaults.attachments, item.attachments, (file) => file);
  return message;
}
