// On SQL Server, no trigger sees a TRUNCATE. Instead, whatever is written beside a row comes with a note of that row, so
// that a later row with the same id does not inherit it. The view outbox_row_note writes what is read here.

import type { SendRow } from '../../store/send-rows.js';
import type { StagedFile, StagedText } from '../../store/staged.js';
import { type Identity, identityOf, marksOf } from './identity.js';

/** The procedure's texts have a note without a file name. */
function readNote({ content }: StagedText, row: SendRow): { filename: string; identity: Identity } {
  const [filename = '', kiedy = '', REFNO = '', REFNO_GROUP = '', PRX = '', FIRMA = '', ...rest] =
    content.split('\x1f');
  const [EMAIL = '', DW = '', UDW = '', SUBJECT = '', MAIL_CONTENT = ''] = rest;
  const marks = marksOf({ REFNO, REFNO_GROUP, PRX, FIRMA, EMAIL, DW, UDW, SUBJECT, MAIL_CONTENT });
  return { filename, identity: identityOf({ kiedy, marks, archived: 0, attempts: 0 }, row) };
}

/** Leaves out what was written for another row. With `isUnsure`, some of the files may have been too. */
export function writtenFor(
  row: SendRow,
  files: StagedFile[],
  texts: StagedText[],
): { files: StagedFile[]; texts: StagedText[]; isUnsure: boolean } {
  const notes = texts.filter(({ kind }) => kind === 'row').map((note) => readNote(note, row));
  const identitiesOf = (name: string): Identity[] =>
    notes.flatMap(({ filename, identity }) => (filename === name ? identity : []));
  const isAnothers = (name: string): boolean =>
    identitiesOf(name).length > 0 && identitiesOf(name).every((identity) => identity === 'other');
  const kept = files.filter(({ filename }) => !isAnothers(filename));
  return {
    files: kept,
    texts: isAnothers('') ? [] : texts.filter(({ kind }) => kind !== 'row'),
    isUnsure: kept.some(({ filename }) => identitiesOf(filename).some((identity) => identity !== 'same')),
  };
}
