// What is left of one message's content once a person is erased.
import type { MessageRecord } from '../../domain/message.js';
import { readRaw, splitRaw } from '../../mail/raw.js';
import type { Session } from '../../store/store.js';
import type { PartRow } from '../../store/tables.js';
import { shorten } from '../../text.js';
import type { Texts } from '../erp-table/exact-text.js';
import { type NewFile, type NewPart, newFile, readFile } from '../ledger/content.js';
import type { Person } from './person.js';
import { isOnlyTo, isOnlyToInRaw, rawWithout, textsWithout } from './texts.js';

export interface Remains {
  texts: Texts;
  /** The plain text that goes with HTML. */
  alternative?: string;
  /** Without the copies of exact text, which are made anew. */
  parts: NewPart[];
  files: NewFile[];
  format?: MessageRecord['format'];
  isDropped?: boolean;
}

const nothingBut = (person: Person, row: Texts): Remains => ({
  texts: textsWithout(person, row, () => ''),
  parts: [],
  files: [],
  isDropped: true,
});

async function remainsOfRaw(person: Person, row: Texts, bytes: Buffer, mayStillLeave: boolean): Promise<Remains> {
  const mail = splitRaw(bytes);
  if (isOnlyToInRaw(person, mail, row)) return nothingBut(person, row);
  if (mayStillLeave) {
    const file = newFile('raw', rawWithout(person, mail));
    return { texts: textsWithout(person, row, (text) => text), parts: [file.part], files: [file] };
  }
  // Its text may be encoded in any way, so it is kept as a person would see it.
  const { html, text = '', attachments } = await readRaw(bytes);
  const files = attachments.map(({ content, filename, contentType, cid }) =>
    newFile('attachment', content, {
      filename: person.scrub(shorten(filename, 255)),
      contentType: shorten(contentType ?? '', 255),
      cid: cid && shorten(cid, 255),
    }),
  );
  const texts = textsWithout(person, { ...row, MAIL_CONTENT: html ?? text }, person.scrub);
  return { texts, parts: files.map(({ part }) => part), files, format: html ? 'html' : 'text' };
}

/** `row` has its exact text. */
export async function remainsOf(
  session: Session,
  person: Person,
  { row, alternative }: { row: Texts; alternative?: string },
  parts: PartRow[],
  mayStillLeave: boolean,
): Promise<Remains> {
  const raw = parts.find(({ kind }) => kind === 'raw');
  if (raw) return remainsOfRaw(person, row, await readFile(session, raw), mayStillLeave);
  if (isOnlyTo(person, row)) return nothingBut(person, row);
  const kept = parts.flatMap((part): NewPart[] => {
    if (part.kind === 'attachment') return [{ ...part, filename: person.scrub(part.filename ?? '') }];
    if (part.kind === 'headers') return [{ ...part, content: person.scrubJson(part.content ?? '{}') }];
    return part.kind === 'refusal' ? [{ ...part, content: person.scrub(part.content ?? '') }] : [];
  });
  return {
    texts: textsWithout(person, row, person.scrub),
    alternative: alternative && person.scrub(alternative),
    parts: kept,
    files: [],
  };
}
