import { accountCode } from '../config/accounts.js';
import { SetupError } from '../errors.js';
import { BEFORE_FIRST_ID, unfinishedIds } from '../store/disagreements.js';
import { readMeta, readPlace, writeMeta } from '../store/meta.js';
import { readRecords, saveChanges } from '../store/records.js';
import { disableSchedules } from '../store/schedules.js';
import { readSendRows } from '../store/send-rows.js';
import { namesOf, SEND_COLUMNS } from '../store/sets.js';
import type { SendTableShape } from '../store/store.js';
import { countByAch, oldestWaiting, recentUses } from '../store/survey.js';
import { COLUMN_LENGTHS } from '../store/tables.js';
import { readTemplate } from '../store/templates.js';
import { readUser } from '../store/users.js';
import type { Core } from './core.js';
import { circumstancesOf, ROWS_A_TRANSACTION } from './messages/follow.js';
import { followRow } from './messages/reconcile.js';
import { hold } from './messages/transitions.js';

const RECENT_ROWS = 10_000;
const TYPES: Record<string, string> = {
  ID_SEND: 'int',
  REPEAT: 'int',
  KIEDY: 'datetime',
  DDOWOD: 'date',
  STAMP: 'timestamp',
  SEND_AS_USER: 'bit',
  REFNO: 'bigint',
  REFNO_GROUP: 'bigint',
  REFNO_TEMPLATE: 'bigint',
};
const COLUMNS = ['ID_SEND', 'ACH', 'REPEAT', 'KIEDY', 'STAMP', ...namesOf(SEND_COLUMNS)];
const INDEXES = [
  'ID_SEND',
  'ACH',
  'DDOWOD',
  'KIEDY',
  'LOGIN',
  'PRX',
  'REFNO',
  'REFNO_GROUP',
  'REFNO_GROUP, REFNO_TEMPLATE',
  'REFNO_TEMPLATE',
];

export interface ShapeReport {
  missingColumns: string[];
  differences: string[];
  missingIndexes: string[];
}

const spell = (type: string, length: number | null | undefined): string =>
  type.endsWith('char') ? `${type}(${length && length > 0 ? length : 'max'})` : type;

export function compareShape({ columns, indexes }: SendTableShape): ShapeReport {
  const found = new Map(columns.map((column) => [column.name.toUpperCase(), column]));
  const differences = [...found].flatMap(([name, { type, length }]) => {
    if (!COLUMNS.includes(name)) return [`${name} is an extra column; it needs a default or must allow NULL`];
    const expected = spell(TYPES[name] ?? 'varchar', COLUMN_LENGTHS[name as keyof typeof COLUMN_LENGTHS]);
    return type === 'any' || spell(type, length) === expected
      ? []
      : [`${name} is ${spell(type, length)}, not ${expected}`];
  });
  const keys = indexes.map((index) => `${index.join(', ').toUpperCase()}, `);
  return {
    missingColumns: COLUMNS.filter((name) => !found.has(name)),
    differences,
    missingIndexes: INDEXES.filter((wanted) => !keys.some((key) => key.startsWith(`${wanted}, `))),
  };
}

export interface Survey {
  byAch: Awaited<ReturnType<typeof countByAch>>;
  oldest?: string;
  unknownAccounts: string[];
  unknownTemplates: string[];
  unknownLogins: string[];
}

/** What is in `_send`, and what its recent rows name that the service could not resolve. */
export async function survey({ config, store }: Core): Promise<Survey> {
  const uses = await recentUses(store.reader, RECENT_ROWS);
  const unresolved = async (
    name: 'account' | 'template' | 'login',
    resolve: (value: string) => unknown,
  ): Promise<string[]> => {
    const unknown: string[] = [];
    for (const value of new Set(uses.map((use) => use[name]?.trim())))
      if (value && !(await resolve(value))) unknown.push(value);
    return unknown.sort();
  };
  return {
    byAch: await countByAch(store.reader),
    oldest: await oldestWaiting(store.reader),
    unknownAccounts: await unresolved('account', (code) => config.accounts.has(accountCode(code))),
    unknownTemplates: await unresolved('template', (number) => readTemplate(store.own, BigInt(number))),
    unknownLogins: await unresolved('login', (login) => readUser(store.own, login)),
  };
}

/** Holds what waits, disables schedules, and only then unlocks sending. Sent history is not touched. */
export async function takeOver(core: Core, now: number): Promise<{ held: number; disabled: number }> {
  const { store } = core;
  const circumstances = await circumstancesOf(core, now);
  await store.locked((tx) => writeMeta(tx, 'owner'));
  let held = 0;
  for (let after = BEFORE_FIRST_ID; ; ) {
    const ids = await unfinishedIds(store.reader, after, ROWS_A_TRANSACTION);
    if (!ids.length) break;
    after = ids.at(-1) as number;
    held += await store.locked(async (tx) => {
      const rows = await readSendRows(tx, ids, 'start');
      if (rows.size < ids.length)
        throw new SetupError(
          'Waiting rows are being changed by someone else. Stop the old sender, then take over again.',
        );
      const records = await readRecords(tx, ids);
      const changes = [...rows.values()].map((row) => {
        const change = followRow(records.get(row.ID_SEND), row, circumstances);
        return 'NRF'.includes(change.record.state) ? hold(change, now, 'It was waiting at take-over') : change;
      });
      await saveChanges(tx, changes);
      return changes.filter(({ record }) => record.state === 'H').length;
    });
  }
  const disabled = await store.locked(async (tx) => {
    await writeMeta(tx, 'owner', await readPlace(tx));
    await writeMeta(tx, 'secondSenderAt');
    return disableSchedules(tx);
  });
  return { held, disabled };
}

/** Records that the database under its new name or server is the same system. */
export function confirmMoved({ store }: Core): Promise<void> {
  return store.locked(async (tx) => {
    if (!(await readMeta(tx, 'owner')))
      throw new SetupError('This _send has never been taken over, so --moved does not apply. Use --take-over.');
    await writeMeta(tx, 'owner', await readPlace(tx));
  });
}
