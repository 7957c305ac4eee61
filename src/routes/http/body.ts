import type { IncomingMessage } from 'node:http';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { Problem } from '../../errors.js';
import { parseJson } from '../../json.js';
import { Gate } from '../../services/gate.js';
import { MEGABYTE } from '../../services/intake/draft.js';

export const MAX_REQUEST_SIZE = 40 * MEGABYTE;
/** A request takes several times its size while it is decoded and stored. */
const LARGE_REQUESTS_TOGETHER = 64 * MEGABYTE;
const LARGE = MEGABYTE;

declare module 'fastify' {
  interface FastifyRequest {
    /** Gives back the room that a large body took. */
    leaveGate: (() => void) | null;
  }
}

/** A large body is left in the socket until there is room for it. */
function readBytes(request: FastifyRequest, stream: IncomingMessage, gate: Gate): Promise<Buffer> {
  const limit = request.routeOptions.bodyLimit;
  const declared = Number(request.headers['content-length'] ?? 0);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let isLarge = false;
    // The rest is read and dropped, so that a client that is still writing gets to read the answer.
    const refuse = (problem: unknown): void => {
      chunks.length = 0;
      stream.off('data', take).resume();
      reject(problem);
    };
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (Math.max(size, declared) > limit)
        refuse(new Problem(413, `The request is larger than the limit of ${limit / MEGABYTE} MB`));
      else if (Math.max(size, declared) > LARGE && !isLarge) {
        isLarge = true;
        stream.pause();
        gate.enter(declared || limit).then((leave) => {
          if (stream.destroyed) return leave();
          request.leaveGate = leave;
          stream.resume();
        }, refuse);
      }
    };
    stream.on('data', take);
    stream.on('end', () => resolve(chunks.length === 1 ? (chunks.pop() as Buffer) : Buffer.concat(chunks.splice(0))));
    stream.on('error', () => reject(new Problem(400, 'The request was cut off')));
  });
}

/** Every body is JSON, whatever it is declared as: curl and PowerShell call it a form unless told otherwise. */
export function readJsonBodies(server: FastifyInstance): void {
  const gate = new Gate(LARGE_REQUESTS_TOGETHER);
  server.decorateRequest('leaveGate', null);
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', async (request: FastifyRequest, stream: IncomingMessage) =>
    parseJson(await readBytes(request, stream, gate), request.headers['content-type']),
  );
  server.addHook('onSend', (request, _reply, _payload, done) => {
    request.leaveGate?.();
    request.leaveGate = null;
    done();
  });
}
