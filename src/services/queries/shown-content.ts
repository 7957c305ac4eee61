// What a message says, as its recipient would see it.

import type { MessageRecord } from '../../domain/message.js';
import { Problem } from '../../errors.js';
import type { Headers } from '../../mail/headers.js';
import { readRaw } from '../../mail/raw.js';
import type { Found } from '../../store/search.js';
import type { SendRow } from '../../store/send-rows.js';
import { SECOND } from '../../time.js';
import type { Needs } from '../core.js';
import { type Finished, finish } from '../delivery/compose.js';
import { contentFrom, isErased, readContent } from '../erp-table/rows.js';
import { type Content, type NewFile, newFile, readFile, storedFile } from '../ledger/content.js';
import { compileStored } from '../templates/stored.js';

export interface Shown {
  row: SendRow;
  html?: string;
  text?: string;
  headers?: Headers;
  attachments: NewFile[];
}

/** The parts of an unconfirmed message may be another customer's, so they are not shown. */
export const ifConfirmed = (record: MessageRecord | undefined): MessageRecord | undefined =>
  record?.unconfirmed ? undefined : record;

/** Without a record, the service has never rendered the row. A template that fails is in the message's last error. */
async function tryFinish(
  core: Needs<'config' | 'store'>,
  { record, purged }: Found,
  row: SendRow,
  content: Exclude<Content, { kind: 'raw' }>,
  compile?: Parameters<typeof finish>[5],
): Promise<Finished | undefined> {
  if (!record || purged || isErased(record, row)) return undefined;
  return finish(core, core.store.reader, record, row, content, compile).catch((error) =>
    error instanceof Problem ? undefined : Promise.reject(error),
  );
}

export async function readShown(core: Needs<'config' | 'store'>, found: Found): Promise<Shown> {
  const { reader } = core.store;
  const { row, content } = await readContent(reader, ifConfirmed(found.record), found.row);
  if (content.kind === 'raw') {
    const { html, text, attachments } = await readRaw(await readFile(reader, content.message));
    return {
      row,
      html,
      text,
      attachments: attachments.map(({ content: bytes, ...described }) => newFile('attachment', bytes, described)),
    };
  }
  const finished = content.kind === 'template' ? await tryFinish(core, found, row, content) : undefined;
  const { html, text, attachments } = finished ?? { html: undefined, text: undefined, ...content };
  return {
    row: { ...row, SUBJECT: finished?.subject ?? row.SUBJECT },
    html,
    text,
    headers: content.headers,
    attachments: attachments.map(storedFile),
  };
}

/** How long one page may spend on the subjects of rows that are sent from a template. */
const TIME_A_PAGE = 2 * SECOND;

/** Gives each row whose subject comes from its template that subject. Rows that were picked up together share the compiling. */
export async function withRenderedSubjects(core: Needs<'config' | 'store'>, page: Found[]): Promise<Found[]> {
  const compiled = new Map<string, ReturnType<typeof compileStored>>();
  const compile = (refnoTemplate: bigint, at: number) =>
    compiled.getOrInsertComputed(`${refnoTemplate} ${at}`, () =>
      compileStored(core, core.store.reader, refnoTemplate, at),
    );
  const stopAt = performance.now() + TIME_A_PAGE;
  const result: Found[] = [];
  for (const found of page) {
    const { row, record } = found;
    const content = row.SUBJECT.trim() || performance.now() > stopAt ? undefined : contentFrom(record, row, []).content;
    const finished = content?.kind === 'template' ? await tryFinish(core, found, row, content, compile) : undefined;
    result.push(finished ? { ...found, row: { ...row, SUBJECT: finished.subject } } : found);
  }
  return result;
}
