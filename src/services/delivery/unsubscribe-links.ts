// RFC 8058. A link holds all that unsubscribing needs, so it works for years, also after its message is deleted.

import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import type { Recipient } from '../../domain/recipients.js';
import type { Mail } from '../../mail/mime.js';
import { readMeta, writeMeta } from '../../store/meta.js';
import { escapeHtml } from '../../text.js';
import type { Needs } from '../core.js';
import { onlyRecipient, UNSUBSCRIBE_URL } from '../intake/lists.js';

export interface Subscription {
  id: number;
  list: string;
  address: string;
}

const CIPHER = 'aes-256-gcm';
const NONCE_LENGTH = 12;
const TAG_LENGTH = 16;

/** Makes the key at the first start. All instances share it. */
export async function readLinkKey({ config, store }: Needs<'config' | 'store'>): Promise<Buffer | undefined> {
  if (!config.publicUrl) return undefined;
  return store.change(async (batch) => {
    const stored = await readMeta(batch, 'linkKey');
    const key = stored ?? randomBytes(32).toString('hex');
    if (!stored) writeMeta(batch, 'linkKey', key, { value: undefined });
    return Buffer.from(hkdfSync('sha512', key, '', 'unsubscribe', 64));
  });
}

/** Encrypted, since links end up in logs. The nonce comes from the content, so that a retry has the same bytes. */
function seal(key: Buffer, { id, list, address }: Subscription): string {
  const content = `${id} ${address} ${list}`;
  const nonce = createHmac('sha256', key.subarray(32)).update(content).digest().subarray(0, NONCE_LENGTH);
  const cipher = createCipheriv(CIPHER, key.subarray(0, 32), nonce);
  return Buffer.concat([nonce, cipher.update(content), cipher.final(), cipher.getAuthTag()]).toString('base64url');
}

/** Nothing, if the service did not make this token. */
export function readToken({ linkKey }: Needs<'linkKey'>, token: string): Subscription | undefined {
  if (!linkKey) return undefined;
  const bytes = Buffer.from(token, 'base64url');
  try {
    const decipher = createDecipheriv(CIPHER, linkKey.subarray(0, 32), bytes.subarray(0, NONCE_LENGTH), {
      authTagLength: TAG_LENGTH,
    });
    decipher.setAuthTag(bytes.subarray(-TAG_LENGTH));
    const content = Buffer.concat([decipher.update(bytes.subarray(NONCE_LENGTH, -TAG_LENGTH)), decipher.final()]);
    const [id, address = '', ...list] = content.toString().split(' ');
    return { id: Number(id), address, list: list.join(' ') };
  } catch {
    return undefined;
  }
}

/** Gives a message of a list its link, in the headers and wherever its bodies ask for it. */
export function withUnsubscribeLink(
  { config, linkKey }: Needs<'config' | 'linkKey'>,
  mail: Mail,
  id: number,
  list: string,
  recipients: Recipient[],
): Mail {
  const { address } = onlyRecipient(config, recipients);
  const url = `${config.publicUrl}/unsubscribe/${seal(linkKey as Buffer, { id, list, address })}`;
  const filled = (body: string | undefined, written: string): string | undefined =>
    body
      ?.replace(UNSUBSCRIBE_URL.pattern, () => written)
      .replaceAll(UNSUBSCRIBE_URL.encoded, () => encodeURIComponent(url));
  return {
    ...mail,
    html: filled(mail.html, escapeHtml(url)),
    text: filled(mail.text, url),
    headers: { ...mail.headers, 'List-Unsubscribe': `<${url}>`, 'List-Unsubscribe-Post': 'List-Unsubscribe=One-Click' },
  };
}
