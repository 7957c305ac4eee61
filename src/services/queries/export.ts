// A search as a spreadsheet, with a row for each recipient.

import type { Readable } from 'node:stream';
import { DateTime } from 'luxon';
import type { Recipient } from '../../domain/recipients.js';
import { Problem } from '../../errors.js';
import { countMessages } from '../../store/status-counts.js';
import type { Cell } from '../../store/store.js';
import { audit } from '../audit.js';
import type { Needs } from '../core.js';
import type { Reach } from '../permissions.js';
import { type Format, TIME_FORMAT, writeSheet } from '../spreadsheets.js';
import { type FilterInput, readFilter } from './filter.js';
import { listMessages, type MessageSummary } from './views.js';

const MESSAGES_A_PAGE = 500;
/** What Excel can open, less the heading. */
const MOST_XLSX_ROWS = 1_048_575;

const tooManyRows = (): Problem =>
  new Problem(413, 'format: Excel opens at most 1,048,575 rows. Narrow the filter, or ask for csv');

type Column = [
  name: string,
  cell: (message: MessageSummary, recipient: Recipient | undefined) => Cell,
  format?: string,
];

/** Why the recipient does not have it, or the words with which the server took it. */
const reasonFor = ({ state, lastError, diagnosis }: MessageSummary, recipient: Recipient | undefined): string =>
  recipient?.reply ?? (state === 'D' ? lastError : null) ?? diagnosis.summary;

function columnsIn(zone: string): Column[] {
  const local = (time: string | null): Cell =>
    time && DateTime.fromMillis(Date.parse(time), { zone }).toFormat('yyyy-MM-dd HH:mm:ss');
  return [
    ['id', ({ id }) => id],
    ['createdAt', ({ createdAt }) => local(createdAt), TIME_FORMAT],
    ['state', ({ state }) => state],
    ['status', ({ status }) => status],
    ['recipient', (_, recipient) => recipient?.address ?? null],
    ['recipientStatus', (_, recipient) => recipient?.status ?? null],
    ['reason', reasonFor],
    ['subject', ({ subject }) => subject],
    ...(['refno', 'refnoGroup', 'refnoTemplate'] as const).map(
      (name): Column => [name, (message) => ({ decimal: message[name] }), '0'],
    ),
    ...(['prx', 'firma', 'account', 'list', 'resendOf'] as const).map(
      (name): Column => [name, (message) => message[name]],
    ),
    ['sentAt', ({ sentAt }) => local(sentAt), TIME_FORMAT],
    ['acknowledged', ({ acknowledged }) => Number(acknowledged)],
  ];
}

/** Reads a page only when the last one has been taken, so its memory does not grow with the search. */
export async function exportMessages(
  core: Needs<'config' | 'store'>,
  asked: FilterInput,
  reach: Reach,
  format: Format,
  now: number,
): Promise<Readable> {
  const filter = await readFilter(core, asked, reach);
  const { config, store } = core;
  if (format === 'xlsx') {
    const groups = await countMessages(store.reader, filter, now);
    if (groups.reduce((sum, { total }) => sum + total, 0) > MOST_XLSX_ROWS) throw tooManyRows();
  }
  const columns = columnsIn(config.timezone);
  const read = (before?: number) => listMessages(core, filter, { before, limit: MESSAGES_A_PAGE }, now);
  // Read before the answer begins, so that an unavailable database is an error and not a broken file.
  const first = await read();
  await store.change((batch) =>
    audit(batch, { actor: reach.caller.name, now }, { action: 'messages.export', after: { filter: asked, format } }),
  );

  async function* pages(): AsyncGenerator<Cell[][]> {
    let count = 0;
    for (let page = first; ; page = await read(page.next)) {
      const rows = page.items.flatMap(({ summary, recipients }) => {
        const all = recipients();
        return (all.length ? all : [undefined]).map((recipient) => columns.map(([, cell]) => cell(summary, recipient)));
      });
      count += rows.length;
      if (format === 'xlsx' && count > MOST_XLSX_ROWS) throw tooManyRows();
      yield rows;
      if (page.next === undefined) return;
    }
  }
  return writeSheet(
    { columns: columns.map(([name, , shown]) => ({ name, format: shown })), pages: pages() },
    format,
    config.locale,
  );
}
