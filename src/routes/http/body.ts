import type { IncomingMessage } from 'node:http';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { Problem } from '../../errors.js';
import { parseJson } from '../../json.js';
import { Gate, type Leave } from '../../services/gate.js';
import { MEGABYTE } from '../../services/ledger/content.js';
import { SECOND } from '../../time.js';

const JSON_TYPE = 'application/json';

export const MAX_REQUEST_SIZE = 40 * MEGABYTE;
/** For each class of size. A request takes several times its size while it is decoded and stored. */
const ROOM = 48 * MEGABYTE;
/** A body up to this size takes no more than its socket's buffers do. */
const SMALL = 64 * 1024;
/** An upload that keeps others waiting must bring a `SMALL` more within this many seconds. */
const STALL_SECONDS = 5;

/** Bodies of like size share a gate, so that an invoice does not wait behind large uploads. */
interface SizeClass {
  upTo: number;
  gate: Gate;
}

declare module 'fastify' {
  interface FastifyRequest {
    /** Gives back the room that the body took. */
    leaveGate: Leave | null;
  }
}

/** Reads one body. It takes room as it grows into a class, and is left in the socket until there is some. */
class Upload {
  private readonly chunks: Buffer[] = [];
  private readonly limit: number;
  private readonly declared: number;
  private size = 0;
  private sizeClass?: SizeClass;
  private watch?: NodeJS.Timeout;
  private isOver = false;

  constructor(
    private readonly request: FastifyRequest,
    private readonly stream: IncomingMessage,
    private readonly classes: SizeClass[],
    private readonly resolve: (body: Buffer) => void,
    private readonly reject: (problem: unknown) => void,
  ) {
    this.limit = request.routeOptions.bodyLimit;
    this.declared = Number(request.headers['content-length'] ?? 0);
  }

  read(): void {
    this.stream.on('data', (chunk) => this.isOver || this.take(chunk));
    this.stream.on('end', () => this.isOver || this.finish());
    this.stream.on('error', () => this.refuse(new Problem(400, 'The request was cut off')));
  }

  private take(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.size += chunk.length;
    const atLeast = Math.max(this.size, this.declared);
    if (atLeast > this.limit)
      this.refuse(new Problem(413, `The request is larger than the limit of ${this.limit / MEGABYTE} MB`));
    else if (this.size > SMALL) {
      const fitting = this.classes.find(({ upTo }) => atLeast <= upTo);
      if (fitting && fitting !== this.sizeClass) this.enter(fitting).catch((problem) => this.refuse(problem));
    }
  }

  private async enter(sizeClass: SizeClass): Promise<void> {
    const { request, stream } = this;
    this.sizeClass = sizeClass;
    stream.pause();
    clearInterval(this.watch);
    request.leaveGate?.();
    const leave = await sizeClass.gate.enter(this.declared || Math.min(sizeClass.upTo, this.limit));
    if (this.isOver) return leave();
    request.leaveGate = leave;
    this.watchForStall(sizeClass.gate);
    stream.resume();
  }

  /** Counts ticks, not time, so that a pause of this process is not laid to the client. */
  private watchForStall(gate: Gate): void {
    let mark = this.size;
    let ticks = 0;
    this.watch = setInterval(() => {
      if (this.size >= mark + SMALL) [mark, ticks] = [this.size, 0];
      else if (++ticks >= STALL_SECONDS && gate.hasLine)
        this.refuse(new Problem(408, 'The upload stalled while others were waiting. Nothing was stored; try again'));
    }, SECOND);
  }

  private end(): Buffer[] {
    this.isOver = true;
    clearInterval(this.watch);
    return this.chunks.splice(0);
  }

  private finish(): void {
    const chunks = this.end();
    // A body of unknown length took room for the most that it might be.
    this.request.leaveGate?.(this.size);
    this.resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));
  }

  /** The rest is read and dropped, so that a client that is still writing gets to read the answer. */
  private refuse(problem: unknown): void {
    this.end();
    this.stream.resume();
    this.reject(problem);
  }
}

/** Every body is JSON, whatever it is declared as: curl and PowerShell call it a form unless told otherwise. */
export function readJsonBodies(server: FastifyInstance): void {
  const classes = [
    { upTo: MEGABYTE, gate: new Gate(ROOM, 256) },
    { upTo: MAX_REQUEST_SIZE, gate: new Gate(ROOM) },
  ];
  server.decorateRequest('leaveGate', null);
  server.removeAllContentTypeParsers();
  // Fastify answers 415 to a type that it cannot read, before any parser is asked.
  server.addHook('onRequest', ({ headers }, _reply, done) => {
    const declared = headers['content-type'];
    if (declared !== undefined && declared !== JSON_TYPE) {
      const [, charset = 'utf-8'] = /charset\s*=\s*["']?([\w.:-]+)/i.exec(declared) ?? [];
      headers['content-type'] = `${JSON_TYPE}; charset="${charset}"`;
    }
    done();
  });
  server.addContentTypeParser('*', async (request: FastifyRequest, stream: IncomingMessage) => {
    const bytes = await new Promise<Buffer>((resolve, reject) =>
      new Upload(request, stream, classes, resolve, reject).read(),
    );
    return parseJson(bytes, request.headers['content-type']);
  });
  server.addHook('onSend', (request, _reply, _payload, done) => {
    request.leaveGate?.();
    done();
  });
}
