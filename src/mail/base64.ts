const LINE = 76;
const BYTES_A_LINE = 57;
const BYTES_A_STEP = BYTES_A_LINE * 1024;

export const encodedLength = (bytes: number): number =>
  Math.ceil(bytes / 3) * 4 + Math.max(Math.ceil(bytes / BYTES_A_LINE) - 1, 0) * 2;

/** Encodes in steps and folds in place, so that a large file is never held as a string. */
export function writeBase64(content: Buffer, target: Buffer, start: number): number {
  let at = start;
  for (let from = 0; from < content.length; from += BYTES_A_STEP) {
    const step = Math.min(BYTES_A_STEP, content.length - from);
    if (from) at += target.write('\r\n', at, 'latin1');
    const length = target.write(content.toString('base64', from, from + step), at, 'latin1');
    for (let line = Math.ceil(length / LINE) - 1; line > 0; line--) {
      const to = at + line * (LINE + 2);
      target.copyWithin(to, at + line * LINE, at + Math.min((line + 1) * LINE, length));
      target[to - 2] = 13;
      target[to - 1] = 10;
    }
    at += encodedLength(step);
  }
  return at;
}
