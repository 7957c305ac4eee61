import { hash } from 'node:crypto';

export const sha256 = (content: string | Buffer): string => hash('sha256', content);

/** What comes from another thread is a plain Uint8Array. */
export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

/** Cuts by characters, so that an emoji is never halved. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : [...text.slice(0, length * 2)].slice(0, length).join('');
}

export const quote = (text: string): string => `"${shorten(text, 200)}"`;

export const oneLine = (text: string): string => text.replace(/[\r\n\u2028\u2029]+/g, ' ');

/** Servers quote addresses in their replies; health, logs and webhooks must not. */
export const withoutAddresses = (text: string): string =>
  text.replace(/\S+/g, (word) => (word.includes('@') ? '[address]' : word));

const HTML_ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

export const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (found) => HTML_ESCAPES[found] ?? found);

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
