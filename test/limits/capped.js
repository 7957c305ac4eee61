import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { prepare } from '../support/harness.js';
import { KEY } from '../support/process.js';

export const MB = 1024 * 1024;
/** Peak memory is read from /proc. */
export const isLinux = process.platform === 'linux';

/** A process of its own that dies if its heap passes 512 MB. Buffers lie outside the heap, and show in `peakMb`. */
export async function startCapped({ role = 'api', ...options } = {}) {
  const world = await prepare('sqlite', options);
  const service = await world.spawn(role, { NODE_OPTIONS: '--max-old-space-size=512' });
  return {
    ...world,
    api: service.api,
    peakMb: () => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${service.child.pid}/status`, 'utf8'))[1] / 1024,
    stored: async () => (await world.database.query('select count(*) as n from _send'))[0].n,
  };
}

/** Opens a POST for the caller to write. Without a `length` it is chunked. `answer` holds the error if it is cut off. */
export function openUpload({ url }, { path = '/v1/messages', length } = {}) {
  const headers = {
    authorization: `Bearer ${KEY}`,
    connection: 'keep-alive',
    ...(length && { 'content-length': length }),
  };
  const upload = request(url + path, { method: 'POST', headers, agent: false });
  const answer = new Promise((resolve, reject) => upload.on('response', resolve).on('error', reject))
    .then(async (response) => ({ status: response.statusCode, headers: response.headers, body: await json(response) }))
    .catch((error) => ({ error }));
  return Object.assign(upload, { answer });
}

/** Posts a body given in pieces, which may be one buffer many times over. */
export async function postPieces(api, pieces, { path, chunked } = {}) {
  const length = chunked ? undefined : pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
  const upload = openUpload(api, { path, length });
  for (const piece of pieces) upload.write(piece);
  return upload.end().answer.finally(() => upload.destroy());
}

const filled = (filler, bytes) => {
  const block = Buffer.alloc(MB, filler);
  return [...Array(Math.floor(bytes / MB)).fill(block), block.subarray(0, bytes % MB)];
};

const HEAD = '{"to":"a@example.test","text":"';

/** A message whose text has this many bytes. */
export const textOf = (bytes) => [HEAD, ...filled('x', bytes), '"}'];

/** A request of exactly this many bytes, which holds a short message and white space. */
export const paddedTo = (bytes) => [`${HEAD}x"}`, ...filled(' ', bytes - HEAD.length - 3)];

/** Makes messages with an attachment of about this many bytes, each different from the others. */
export function attachmentsOf(bytes) {
  const rest = filled('QUJD', Math.floor(bytes / 3) * 4 - 4);
  return (number) => [
    `{"to":"n${number}@example.test","text":"x","attachments":[{"filename":"a.bin","content":"`,
    String(number).padStart(4, '0'),
    ...rest,
    '"}]}',
  ];
}
