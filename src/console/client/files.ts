import { getFile } from './api.js';

/** A plain link could not carry the key. */
export async function download(url: string, filename: string): Promise<void> {
  // Without its own type, the file can only be saved, and never opened as a page of the console.
  const href = URL.createObjectURL(new Blob([await getFile(url)], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

export function base64Of(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(';base64,')[1] ?? '');
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
