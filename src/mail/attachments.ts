import { isUtf8 } from 'node:buffer';
import { detectMimeType } from 'nodemailer/lib/mime-funcs';

export interface Attachment {
  filename: string;
  content: Buffer;
  contentType?: string | null;
  cid?: string | null;
}

/** UTF-16 and the ISO-2022 charsets can pass for UTF-8, but for their NUL and ESC bytes. */
const isUtf8Text = (content: Buffer): boolean => isUtf8(content) && !content.includes(0) && !content.includes(0x1b);

/** The Content-Type of an attachment. Its bytes are never changed, so the label must fit them. */
export function attachmentType({ contentType, filename, content }: Attachment): string {
  let type = contentType || detectMimeType(filename);
  // MIME forbids base64 for these types, and any other encoding could change the file's bytes.
  if (/^(message|multipart)\//i.test(type)) return 'application/octet-stream';
  if (/^text\//i.test(type) && !/charset=/i.test(type) && isUtf8Text(content)) type += '; charset=utf-8';
  if (!/^text\/calendar/i.test(type) || /method=/i.test(type)) return type;
  // Without it, mail programs show an invitation as a plain file.
  const [, method] = /^METHOD:([\w-]{1,50})/im.exec(content.toString('latin1')) ?? [];
  return method ? `${type}; method=${method.toUpperCase()}` : type;
}

type Named = { filename: string | null; cid?: string | null };

/** `own` after those of `shared` that none of them replaces, by having the same name or the same `cid`. */
export function overlay<File>(shared: File[], own: File[], describe: (file: File) => Named): File[] {
  if (!shared.length || !own.length) return own.length ? own : shared;
  const keysOf = (file: File): string[] => {
    const { filename, cid } = describe(file);
    return [`name ${filename?.trim()}`, ...(cid ? [`cid ${bareCid(cid)}`] : [])];
  };
  const taken = new Set(own.flatMap(keysOf));
  return [...shared.filter((file) => !keysOf(file).some((key) => taken.has(key))), ...own];
}

export const bareCid = (cid: string): string => cid.replace(/^cid:|^<|>$/g, '');
