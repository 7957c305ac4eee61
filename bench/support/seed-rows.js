// Fills a database by set-based SQL, with rows as the service would have left them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { ROOT, runOutbox } from '../../test/support/process.js';
import { tempFolder } from './cleanup.js';
import { LANGUAGES } from './mail.js';
import { progress } from './measure.js';

export const GROUP_SIZE = 100;
export const TEMPLATE_SIZE = 500;
/** Every fifth row has this template, so its rows grow with the table. */
export const COMMON_TEMPLATE = 1;
export const FIRST_RARE_TEMPLATE = 1000;
export const recipientOf = (id) => `person${id}@example.test`;
export const messageIdOf = (id) => `<${id}.000000000000@example.test>`;

const HOUR = 3_600_000;
const ROWS_A_STEP = 50_000;

/** `state` is SQL over a row's `id`, and `span` is how far back the rows go. */
export const HISTORY = { state: `case when id % 10 = 0 then 'D' else 'Y' end`, span: 30 * 24 * HOUR };
export const BACKLOG = { state: `'N'`, span: HOUR / 6 };

const WORDS = `case id % 3 ${LANGUAGES.map((words, index) => `when ${index} then '${words.join(' ')}'`).join(' ')} end`;

const source = ({ state, span }, { from, to, rows, now }) => `
  with recursive ids (id) as (select ${from} union all select id + 1 from ids where id < ${to}),
  timed as (select id, ${now} - (${rows} - id) * ${span} / ${rows} as at, ${state} as state from ids),
  source as (select *, ${WORDS} as words, '${recipientOf("' || id || '")}' as address, state <> 'N' as tried,
    iif(state = 'Y', '1', '0') as ach,
    iif(state = 'D', '550 5.1.' || (id / 10 % 7) || ' The mailbox is unavailable', '250 2.0.0 Ok') as reply,
    strftime('%Y-%m-%d %H:%M:%f', at / 1000.0, 'unixepoch', 'localtime') as kiedy from timed)`;

const ROWS = `insert into _send (ID_SEND, ACH, REPEAT, KIEDY, DDOWOD, LOGIN, REFNO, REFNO_GROUP, REFNO_TEMPLATE, PRX, FIRMA,
    KONTO_MAIL, EMAIL, SUBJECT, MAIL_CONTENT)
  select id, ach, tried, kiedy, substr(kiedy, 1, 10), 'user' || (id % 50), id, 1 + (id - 1) / ${GROUP_SIZE},
    iif(id % 5 = 0, ${COMMON_TEMPLATE}, ${FIRST_RARE_TEMPLATE} + (id - 1) / ${TEMPLATE_SIZE}), 'P' || (id % 7), 'ACME',
    'SYS', address, substr(words, 1, 30), '<p>' || replace(printf('%.*c', 1 + id % 8, '.'), '.', words || ' ') || '</p>'
  from source`;

/** `more` has the columns in which the versions of the schema differ, with their values. */
const records = (
  more,
) => `insert into outbox_message (id, kiedy, state, ach, owed, account, priority, dueAt, sinceAt, createdAt,
    attempts, failures, events, messageId, firstTriedAt, sentAt, lastError, recipients, partial, bounced,
    possibleDuplicate, acknowledged, exempt, format, parts, archived, ${Object.keys(more)})
  select id, kiedy, state, ach, 0, 'SYS', 1, at, at, at, tried, 0, 0, '${messageIdOf("' || id || '")}',
    iif(tried, at, null), iif(state = 'Y', at, null), iif(state = 'D', reply, null),
    iif(tried, json_array(json_object('address', address, 'status', iif(state = 'Y', 'sent', 'refused'), 'reply', reply)), null),
    0, 0, 0, 0, 0, 'html', 0, 0, ${Object.values(more)}
  from source`;

const INSERTS = [
  ROWS,
  records({ marks: `''`, cause: `iif(state = 'D', reply, null)` }),
  'insert into outbox_recipient select id, address from source',
  `insert into outbox_feed select id, iif(state = 'Y', 'message.sent', 'message.dead'), at, id, 'SYS', null, '',
    json_object('state', state, 'refno', id || '', 'refnoGroup', '1', 'refnoTemplate', '1', 'prx', 'P', 'firma', 'ACME'),
    json_array(json_object('address', address, 'status', iif(state = 'Y', 'sent', 'refused'), 'reply', reply)) from source where tried`,
];

async function fill(database, inserts, shape, rows) {
  const now = Date.now();
  database.pragma('journal_mode = memory');
  database.pragma('cache_size = -200000');
  for (let from = 1; from <= rows; from += ROWS_A_STEP) {
    const step = source(shape, { from, to: Math.min(rows, from + ROWS_A_STEP - 1), rows, now });
    for (const insert of inserts) database.exec(`${step} ${insert}`);
    // Lets Ctrl+C be heard.
    await nextTurn();
  }
  progress(`seeded ${rows} rows in ${Math.round((Date.now() - now) / 1000)} s`);
}

export async function migrate(folder) {
  const { code, stderr } = await runOutbox(['migrate'], { OUTBOX_DATA_DIR: folder });
  if (code) throw new Error(`outbox migrate failed: ${stderr}`);
}

/** Resolves with a data folder whose database has this many rows. */
export async function seededFolder(shape, rows) {
  const folder = tempFolder();
  await migrate(folder);
  const database = new Database(join(folder, 'outbox.db'));
  await fill(database, INSERTS, shape, rows);
  database.exec(`update outbox_counter set value = (select count(*) from outbox_feed) where name = 'feed'`).close();
  return folder;
}

/** The same, in schema version 1. */
export async function seededOldFolder(shape, rows) {
  const folder = tempFolder();
  const database = new Database(join(folder, 'outbox.db'));
  database.exec(readFileSync(join(ROOT, 'sql/sqlite/001-outbox.sql'), 'utf8'));
  await fill(database, [ROWS, records({ fingerprint: 0 })], shape, rows);
  database.close();
  return folder;
}
