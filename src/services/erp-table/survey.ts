// What a DBA wants to know about a `_send` before the service takes it over.
import { accountCode } from '../../config/accounts.js';
import { namesOf, SEND_COLUMNS } from '../../store/columns.js';
import type { SendTableShape } from '../../store/store.js';
import { countByAch, oldestWaiting, recentUses } from '../../store/survey.js';
import { COLUMN_LENGTHS } from '../../store/tables.js';
import { readUser } from '../../store/users.js';
import type { Needs } from '../core.js';
import { readCurrentTemplate } from '../templates/stored.js';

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
export async function survey({ config, store }: Needs<'config' | 'store'>): Promise<Survey> {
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
    unknownTemplates: await unresolved('template', (number) => readCurrentTemplate(store.internal, BigInt(number))),
    unknownLogins: await unresolved('login', (login) => readUser(store.internal, login)),
  };
}
