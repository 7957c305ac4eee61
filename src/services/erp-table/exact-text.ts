// A varchar column loses what its code page lacks. The exact text is kept beside it, and counts until the column is edited.
import type { SendRow } from '../../store/send-rows.js';
import { sha256 } from '../../text.js';
import { EMPTY_PART, type NewPart } from '../ledger/content.js';

export const TEXT_COLUMNS = ['EMAIL', 'DW', 'UDW', 'REPLY_TO', 'SUBJECT', 'MAIL_CONTENT'] as const;
export type Texts = Pick<SendRow, (typeof TEXT_COLUMNS)[number]>;

export const textPart = (kind: string, content: string, column: string | null): NewPart => ({
  ...EMPTY_PART,
  kind,
  content,
  columnHash: sha256(column ?? ''),
});

/** A copy of each text that the table did not keep as it was given. */
export function exactCopies(given: Texts, stored: Texts): NewPart[] {
  return TEXT_COLUMNS.filter((column) => given[column] !== stored[column]).map((column) =>
    textPart(column, given[column] ?? '', stored[column]),
  );
}

/** The row as it was meant, and the plain text that goes with its HTML. */
export function withExactText<Row extends Texts>(row: Row, parts: NewPart[]): { row: Row; alternative?: string } {
  if (!parts.length) return { row };
  const copyOf = (kind: string, column: string | null): string | undefined => {
    const part = parts.find((candidate) => candidate.kind === kind);
    return part && part.columnHash === sha256(column ?? '') ? (part.content ?? undefined) : undefined;
  };
  const exact = Object.fromEntries(TEXT_COLUMNS.map((column) => [column, copyOf(column, row[column]) ?? row[column]]));
  return { row: { ...row, ...exact }, alternative: copyOf('alternative', row.MAIL_CONTENT) };
}
