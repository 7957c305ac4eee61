// Reads the content of a submission, within a bound on the memory that all of them take together.

import type { Readable } from 'node:stream';
import { Problem } from '../../errors.js';
import { Gate, type Leave } from '../../services/gate.js';
import { MAX_MESSAGE_SIZE, MEGABYTE } from '../../services/ledger/content.js';

/** A message up to this size takes no room. */
const SMALL = 256 * 1024;

export class DataReader {
  /** Messages of like size share a gate, so that an invoice does not wait behind large scans. */
  private readonly classes = [
    { from: SMALL, upTo: 2 * MEGABYTE, gate: new Gate(48 * MEGABYTE, 256) },
    { from: 2 * MEGABYTE, upTo: MAX_MESSAGE_SIZE, gate: new Gate(3 * MAX_MESSAGE_SIZE) },
  ];

  /** The room is kept until `use` has ended. */
  async read<T>(stream: Readable, use: (bytes: Buffer) => Promise<T>): Promise<T> {
    const chunks: Buffer[] = [];
    let size = 0;
    let room: { from: number; leave: Leave } | undefined;
    try {
      for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
        size += chunk.length;
        if (size > MAX_MESSAGE_SIZE) throw new Problem(413, 'The message is larger than the limit of 25 MB');
        chunks.push(chunk);
        const fitting = this.classes.findLast(({ from }) => size > from);
        if (!fitting || fitting.from === room?.from) continue;
        const leave = await fitting.gate.enter(fitting.upTo);
        room?.leave();
        room = { from: fitting.from, leave };
      }
      return await use(Buffer.concat(chunks.splice(0)));
    } finally {
      room?.leave();
      // After a refusal the rest is read and dropped, since the reply can come only after the final dot.
      stream.resume();
    }
  }
}
