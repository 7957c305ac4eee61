// What the varchar columns of `_send` make of text. Known beforehand, a message can be stored in one request.
import { isAscii } from '../../text.js';
import { asStored, textColumnCollations } from './catalog.js';
import type { Run } from './request.js';

const NOT_ASCII = /[^\0-\x7f]/gu;
const PIECE_LENGTH = 64 * 1024;

/** A code page maps each character by itself, so the server is asked only about those that are new. */
export class CodePages {
  private collations?: Map<string, string>;
  /** By collation, and then by character. */
  private readonly known = new Map<string, Map<string, string>>();

  constructor(private readonly run: Run) {}

  private async collationsByColumn(): Promise<Map<string, string>> {
    this.collations ??= await textColumnCollations(this.run);
    return this.collations;
  }

  /** The table's collation decides its code page, and may differ from the database's. */
  async asStored(text: string): Promise<{ text: string; length: number }> {
    const collation = (await this.collationsByColumn()).get('FIRMA');
    return collation ? asStored(this.run, collation, text) : { text, length: text.length };
  }

  async foreseeLosses(texts: string[]): Promise<(column: string, text: string) => string> {
    const characters = new Set<string>();
    for (const text of new Set(texts))
      if (!isAscii(text)) for (const one of text) if (one > '\x7f') characters.add(one);
    if (!characters.size) return (_, text) => text;
    const collations = await this.collationsByColumn();
    for (const collation of new Set(collations.values())) await this.learn(collation, characters);
    return (column, text) => {
      const stored = this.known.get(collations.get(column) ?? '');
      if (!stored || isAscii(text)) return text;
      // In pieces, since one replacement over millions of characters would exhaust the heap.
      const pieces = text.match(new RegExp(`.{1,${PIECE_LENGTH}}`, 'gsu')) ?? [];
      return pieces.map((piece) => piece.replace(NOT_ASCII, (one) => stored.get(one) ?? one)).join('');
    };
  }

  private async learn(collation: string, characters: Set<string>): Promise<void> {
    const known = this.known.get(collation) ?? new Map<string, string>();
    this.known.set(collation, known);
    const unknown = [...characters].filter((one) => !known.has(one));
    if (!unknown.length) return;
    const stored = (await asStored(this.run, collation, unknown.join('\t'))).text.split('\t');
    for (const [index, one] of unknown.entries()) known.set(one, stored[index] ?? '?');
  }
}
